#pragma once

// Passes that keep one driver's compiler from a fault of its own. Each adds a u32 parameter, which must be zero, unless
// it finds nothing to do.

#include "jit/src/ir.hpp"

namespace lambent::backends::opencl {

/// Mixes the zero into each result that may take some bits from one number and the rest from another. On AVX-512, LLVM
/// up to 22.1 gives that instruction the wrong truth table if it also puts a mask on it.
void hide_bit_merges(jit::Kernel& kernel);

/// Leaves nothing that LLVM would turn into its `fneg`, short of fast math. Across a barrier, Intel's CPU runtime takes
/// the result of that instruction to be the same in all threads.
void hide_negations(jit::Kernel& kernel);

} // namespace lambent::backends::opencl
