#pragma once

// Each pass is one function in one file of this folder. pipeline.cpp puts them in order.

#include "jit/src/passes/checks.hpp"

namespace lambent::jit {

/// Gives freshly traced code the meaning that the language promises, and leaves only operations that back ends know.
Safety lower(Kernel& kernel, Source& source, const Checking& checking);

/// Makes lowered code faster without changing a bit of its results. `check` runs kernels without it.
void optimize(Kernel& kernel);
/// The same, but its parameters and buffers keep their numbers.
void optimize_code(Kernel& kernel);

/// Folds constants, applies identities, merges equal instructions, decides branches, and dissolves the regions that
/// nothing leaves or repeats. Where one arm of an `if` escapes, the result is `if (c) { escape }` and then the other.
void simplify(Kernel& kernel);

/// Bypasses the phis that can give only one value, such as that of a variable which a loop never changes.
void remove_trivial_phis(Kernel& kernel);

/// Turns an `if` that only computes a little into selects.
void flatten_branches(Kernel& kernel);

/// Writes out the rounds of short innermost loops whose bounds are constants. Returns whether there were any.
bool unroll_loops(Kernel& kernel);
/// The same, with another limit for all copies of one loop's body, in cost_of's units.
bool unroll_loops_within(Kernel& kernel, int budget);

/// Replaces the local buffers that are Variables, of expand_support.hpp, with values and phis.
void promote_variables(Kernel& kernel);

/// Uses find_ranges to decide comparisons, drop clamps, divide without signs, and prove alignment and no overflow.
void apply_ranges(Kernel& kernel);

/// Moves the constant terms of indices into Access::offset, so that neighbouring accesses share one index. What is
/// left of an index may point outside the buffer.
void split_offsets(Kernel& kernel);

/// Does the same once indices have 32 bits, so that the rounds of an unrolled loop share one address. Their sums may
/// wrap on the way, because a valid index lies far from the ends of its type.
void split_narrow_offsets(Kernel& kernel);

/// Computes in 32 bits wherever that changes nothing. Every index into a small buffer becomes an i32.
void narrow_integers(Kernel& kernel);

/// Moves effect-free instructions out of the loops that do not change their operands, and those without operands to
/// the start of the kernel.
void hoist_invariants(Kernel& kernel);

/// Replaces a load with the value that an earlier load or store showed to be there.
void reuse_loads(Kernel& kernel);

/// Drops a store that another replaces before anything could read it, or whose local buffer nothing reads.
void remove_dead_stores(Kernel& kernel);

/// Drops instructions, slots and regions that nothing needs.
void remove_dead_code(Kernel& kernel);

/// Drops the parameters and buffers that no instruction names, and renumbers the rest.
void remove_unused_arguments(Kernel& kernel);

// The passes of jit::lower, in its order, apart from those of checks.hpp.

/// Puts each load that feeds only one arm of a `select` under that arm's condition, if no store, barrier or region
/// lies between the two.
void guard_loads(Kernel& kernel);

/// Gives `pow` with an exponent of integer type its products, for where that is small.
void lower_powers(Kernel& kernel);

/// Turns each `all_live` into a constant.
void lower_liveness(Kernel& kernel);

/// Turns reports into writes to the buffer of reports.hpp.
void lower_reports(Kernel& kernel, const Source& source);

/// Roughly how many machine instructions an operation becomes, on any target.
constexpr int cost_of(Op op) {
    switch (op) {
    case Op::constant:
    case Op::parameter:
    case Op::item_index:
    case Op::thread_index:
    case Op::block_index:
    case Op::grid_size:
    case Op::bit_cast:
    case Op::feed:
    case Op::phi:
    case Op::begin_else:
    case Op::end: return 0;
    case Op::divide:
    case Op::modulo:
    case Op::sqrt: return 10;
    case Op::fmod:
    case Op::remainder: return 30;
    default: return info(op).typing == Typing::inexact ? 30 : 1;
    }
}

} // namespace lambent::jit
