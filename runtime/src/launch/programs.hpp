#pragma once

#include "dsl/src/build.hpp"
#include "runtime/src/launch/promotion.hpp"
#include "runtime/src/queue/submit.hpp"

namespace lambent::detail {

/// All that a kernel was built from.
struct Ingredients {
    DeviceState& device;
    const dsl::Tape& tape;
    const Promotion& promotion;
    const dsl::LaunchFacts& facts;
    const dsl::BuildOptions& options;
    const void* body; ///< Particular to the user's lambda.
};

/// The loaded program for a kernel that is ready for the device's compiler: from memory, from the disk cache, or newly
/// compiled. That happens once, however many threads ask, for as long as any of them keeps the program.
std::shared_ptr<const backends::Program> program_for(const Ingredients& ingredients, const dsl::Built& built);

} // namespace lambent::detail
