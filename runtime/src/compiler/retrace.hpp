#pragma once

#include "dsl/src/build.hpp"
#include "runtime/src/launch/derivation.hpp"

namespace lambent::detail {

/// Where a derived kernel comes from.
struct Descent {
    const KeptTrace& trace;
    const dsl::Built& built;
    std::string_view role; ///< It goes into the name.
    int log_word = 0;
    bool prints = false; ///< Otherwise its prints are left out, since the launch has made them.
};

/// The opposite of dsl::build: a trace that builds to a kernel whose subscripts have not been lowered.
DerivedTrace retrace(const jit::Kernel& kernel, const Descent& descent);

} // namespace lambent::detail
