#pragma once

// Where all items load the same elements, such as weights, the gradient adds to those from all of them at once. Here
// and in join.hpp are the means to thin that crowd out.

#include "jit/src/builder.hpp"
#include "jit/src/lanes.hpp"
#include "jit/src/passes/derivatives/derivatives.hpp"

namespace lambent::jit::derivatives {

bool is_global_access(const Kernel& kernel, const Instruction& instruction);
/// Whether it is an atomic sum to an element that all items, or all threads of a block, agree on.
bool is_common_sum(const Kernel& kernel, const Lanes& divergence, const Instruction& instruction);

/// Emits common sums of one type, which differ only in their offsets and terms, as one atomic operation for a whole
/// warp. All of its lanes must be there. There are from 2 to 32 sums.
void add_as_warp(Builder& out, std::span<const Instruction> sums);

/// Sends the sums of each small array that has common ones to its Part::columns, where neighbouring items have
/// neighbouring places.
void spread_sums(Kernel& kernel, const Givens& givens);

} // namespace lambent::jit::derivatives
