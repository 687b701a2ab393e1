#pragma once

// Passes that rewrite what a target lacks into what it has. They keep every bit of a kernel's results, and the
// numbers of its parameters and buffers: what they add goes at the end of those lists.

#include "jit/src/executable.hpp"

namespace lambent::jit {

/// Lets a kernel over an extent run on a range of at most padded_rank axes, in which the slowest axes become one. Adds
/// a parameter for each true extent, slowest first.
void expand_extent(Kernel& kernel, Cover cover = Cover::padded);

/// Takes the last axis, which has this length, out of a kernel's extent. Each item loops over it instead.
void fold_last_axis(Kernel& kernel, int length);

/// Adds an i64 parameter for each axis of an extent, slowest first, from which a launch counts that axis.
void offset_items(Kernel& kernel);

/// Puts all of a block's threads along x, in the order in which they form warps.
void flatten_block(Kernel& kernel);

/// How much unify_control_flow does. Each includes `exits`, and the last two include `barriers`.
enum class Unify : std::uint8_t {
    exits,    ///< Every thread of a block reaches each barrier, even a thread that has exited.
    barriers, ///< They all take the same way through each region that holds one.
    warps,    ///< The same goes for warp operations, even in a branch or loop that only some warps run.
    straight, ///< No barrier is in a branch or can be jumped over, even by the whole block. Only loops hold any.
};

void unify_control_flow(Kernel& kernel, Unify extent);

/// Adds barriers until each stretch of code in which threads may part has one way in and one way out, for a compiler
/// that turns each stretch into a loop over the threads. It needs Unify::barriers first.
void isolate_branches(Kernel& kernel);

/// Leaves `shuffle` as the only kind of shuffle.
void expand_relative_shuffles(Kernel& kernel);

/// Replaces every warp operation with shared memory and barriers. It runs unify_control_flow itself.
void expand_warp_operations(Kernel& kernel);

/// Replaces votes and shuffles with shared memory and `warp_barrier`, for lanes that run one after another.
void separate_lanes(Kernel& kernel);

/// Replaces each `result` with an operation of its own.
void expand_results(Kernel& kernel);

/// Leaves atomic operations only on integers, and only in global and shared memory.
void expand_atomics(Kernel& kernel);

/// Replaces `from_half`, `to_half` and `to_bfloat16` with operations on their bits.
void expand_half_conversions(Kernel& kernel);

/// Takes f32 quotients and square roots in f64, for a target that rounds only those correctly.
void expand_single_rounding(Kernel& kernel);

/// Replaces `rint`, `floor`, `ceil`, `trunc` and `round` with sums, which Math::fast would let a compiler cancel.
void expand_whole_numbers(Kernel& kernel);

/// Adds a u32 parameter, which must be zero, and mixes it into each operand of an inexact operation that another
/// compiler might work out. That compiler can then neither fold the operation nor rewrite it. With `hides_nans`, it
/// also cannot tell that such an operand, or one of `fmod` or `remainder`, is a NaN or an infinity. A kernel with none
/// of these operations is left alone.
void hide_inexact_operands(Kernel& kernel, bool hides_nans = false);

/// Adds a u32 parameter, which must be zero, and with it makes the values among which threads choose seem to differ
/// between them. This is for a compiler that overlooks a choice whose ways hold loops or other choices, and so gives
/// all its vector lanes the value of one. A kernel with no such choice is left alone.
void vary_merges(Kernel& kernel);

/// In a kernel with a barrier, does the same, and also to what only some threads store in their local memory. This is
/// for a compiler that would keep one copy of such a value for the whole block.
void vary_across_barriers(Kernel& kernel);

/// Does the same to the tests in each loop that holds no barrier. This is for a compiler that adds barriers to a loop
/// which all threads go round alike.
void vary_loop_tests(Kernel& kernel);

/// Adds such a parameter too, and with it makes each turn of a loop seem to depend on the one before. A compiler then
/// cannot make a copy that never ends, for the case that the second turn is not the last.
void vary_turns(Kernel& kernel);

/// Replaces all parameters with a global buffer, which holds the bits of parameter `i` in its `i`th u64.
void expand_parameters(Kernel& kernel);

} // namespace lambent::jit
