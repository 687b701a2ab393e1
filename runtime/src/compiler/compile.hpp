#pragma once

#include "runtime/src/launch/programs.hpp"

namespace lambent::detail {

/// Compiles IR that no trace of this process stands behind, with every index checked. The caches never see it. `who`
/// starts its errors.
jit::Executable compile_checked(dsl::Built built, DeviceState& device, const dsl::LaunchFacts& facts,
                                const std::string& who);

} // namespace lambent::detail
