#pragma once

#include "backends/src/compiler.hpp"
#include "jit/src/passes/checks.hpp"
#include "runtime/src/launch/programs.hpp"

namespace lambent::detail {

/// What lowering needs to know of a device, which need not be there.
struct Recipient {
    const DeviceInfo& info;
    const std::string& name;
    bool is_referee = false;
};

/// The IR that a compiler is given.
struct Lowered : dsl::Built {
    jit::Safety safety{};
};

/// `who` starts its errors.
Lowered lower_trace(const dsl::Tape& tape, const std::vector<bool>& is_parameter, const dsl::LaunchFacts& facts,
                    const dsl::BuildOptions& options, const Recipient& device, const std::string& who);

/// `schedule` is as `schedule_number`.
jit::Executable executable_of(const backends::Compiler& compiler, const std::string& device_name, const Lowered& built,
                              std::uint64_t schedule);

/// Compiles IR that no trace of this process stands behind, with every index checked. The caches never see it. `who`
/// starts its errors.
jit::Executable compile_checked(dsl::Built built, DeviceState& device, const dsl::LaunchFacts& facts,
                                const std::string& who);

} // namespace lambent::detail
