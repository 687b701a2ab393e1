#pragma once

#include "backends/src/gpu/compiler/gpu.hpp"
#include "backends/src/opencl/quirks.hpp"
#include "backends/src/opencl/target.hpp"
#include "jit/src/ir.hpp"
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
    jit::Geometry geometry{};
};

/// Runs the passes that a target needs. Throws DeviceError if the kernel needs something that none can supply, and
/// LaunchError if it passes a limit.
Prepared prepare(const jit::Kernel& kernel, const jit::Schedule& schedule, const Target& target);

/// Whether any instruction makes a value of that type.
bool uses(const jit::Kernel& kernel, jit::Type type);

/// Whether any atomic operation works on 64 bits.
bool uses_wide_atomics(const jit::Kernel& kernel);

/// For each buffer, whether its argument may be declared `restrict`.
std::vector<bool> restricted_buffers(const jit::Kernel& kernel);

/// Throws jit::EndlessWait unless every wait of one thread for another in `source` is sure to end on the target.
/// `prepared` is that kernel, with all the barriers that the target needs; it is changed so that the driver adds no
/// more.
void admit_waits(const jit::Kernel& source, jit::Kernel& prepared, const Target& target);

// Passes that keep one driver's compiler from a fault of its own. Each adds a u32 parameter, which must be zero, unless
// it finds nothing to do.

/// Mixes the zero into each result that may take some bits from one number and the rest from another. On AVX-512, LLVM
/// up to 22.1 gives that instruction the wrong truth table if it also puts a mask on it.
void hide_bit_merges(jit::Kernel& kernel);

/// Leaves nothing that LLVM would turn into its `fneg`, short of fast math. Across a barrier, Intel's CPU runtime takes
/// the result of that instruction to be the same in all threads.
void hide_negations(jit::Kernel& kernel);

} // namespace lambent::backends::opencl
