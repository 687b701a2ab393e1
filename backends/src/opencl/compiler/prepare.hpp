#pragma once

#include "backends/src/opencl/quirks.hpp"
#include "jit/src/passes/expand.hpp"

namespace lambent::backends::opencl {

using jit::Argument;

/// A kernel that uses only what its target has, and how to call it.
struct Prepared {
    jit::Kernel kernel;
    std::vector<Argument> arguments;
    /// The numbers, if they are too many to be arguments. They are then in the kernel's last buffer.
    std::vector<Argument> words;
    std::int64_t local_bytes = 0; ///< Of each thread's own arrays, without the variables that the passes add.
    bool uses_sub_groups = false;
    jit::Cover cover = jit::Cover::exact;
};

/// Runs the passes that a target needs. Throws DeviceError if the kernel needs something that none can supply, and
/// LaunchError if it passes a limit.
Prepared prepare(const jit::Kernel& kernel, const Target& target);

/// Whether any instruction makes a value of that type.
bool uses(const jit::Kernel& kernel, jit::Type type);

/// Whether any atomic operation works on 64 bits.
bool uses_wide_atomics(const jit::Kernel& kernel);

/// For each buffer, whether its argument may be declared `restrict`.
std::vector<bool> restricted_buffers(const jit::Kernel& kernel);

/// The type that a memory operation reads or writes.
jit::Type accessed_type(const jit::Kernel& kernel, const jit::Instruction& access);

} // namespace lambent::backends::opencl
