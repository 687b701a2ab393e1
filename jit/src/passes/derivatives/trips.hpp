#pragma once

// How often a loop goes round, where that follows from its bounds.

#include "jit/src/builder.hpp"
#include "jit/src/loops.hpp"

namespace lambent::jit::derivatives {

/// A loop whose counter moves towards its bound by a known stride, and cannot wrap on the way.
struct Trip : Counter {
    Value guard = no_value,
          bound = no_value;     ///< The `if (test) leave` that every round has, and what that compares with.
    bool is_flipped = false;    ///< It compares the counter's complement, as a `range` that counts down does.
    bool reaches_bound = false; ///< A counter that equals the bound still passes the guard.
    bool has_one_exit = false;  ///< Only the guard ends the loop, and goes on directly after it.
    std::int64_t stride = 0;
    std::int64_t fewest = 0, most = 0;         ///< Of the rounds that pass the guard.
    std::optional<std::int64_t> model_start{}; ///< Threads start apart, and all pass as often as they would from here.

    /// How far past the bound the counter may get.
    std::int64_t overshoot() const { return std::abs(stride) - (reaches_bound ? 0 : 1); }
};

/// `ranges` are those that `loops` was given.
std::optional<Trip> find_trip(const Kernel& kernel, const Loops& loops, std::span<const Range> ranges, Value loop);

/// The i64 number of rounds that pass the guard, if nothing else ends the loop. It is emitted outside of that.
Value count_passes(Rewriter& out, const Trip& trip);

/// What the counter holds as a round begins. The rounds are counted in i64.
Value position_in(Rewriter& out, const Trip& trip, Value round);

/// A loop's step or bound, which may be a constant inside it, for code that stands outside.
Value invariant(Rewriter& out, Value old_value);

} // namespace lambent::jit::derivatives
