#pragma once

// A check leaves a loop in one of two ways.
//
// An index that stays the same, or that walks along with a cursor, is tested at its two ends before the loop.
//
// Where the rounds of a loop do not depend on what it reads, any other index is forced into its axis, and the loop
// notes whether that changed one. There is then no branch between its loads. If one was changed, a copy of the loop
// that keeps its checks takes over. For a loop that only reads, the copy starts again from the first round. A loop that
// writes must make all its checks before its first write in a round: it writes nothing once the note is set, and the
// copy starts from the round that set it.

#include "jit/src/loops.hpp"

#include <map>
#include <set>

namespace lambent::jit {

/// Indices into one axis that lie at fixed distances from the first of them, as in interpolation.
struct Cluster {
    Value first = no_value; ///< Its check.
    std::int64_t lowest = 0, highest = 0;
};

/// What is done with the checks of one loop.
struct LoopChecks {
    Value loop = no_value, end = no_value;
    std::set<Value> before{};          ///< Checks that are made before the loop.
    std::map<Value, Cursor> walking{}; ///< Those of them whose indices move, and with what.
    /// Checks whose indices are forced, each with its cluster and its distance.
    std::map<Value, std::pair<std::size_t, std::int64_t>> forced{};
    std::vector<Cluster> clusters{};
    bool has_local_memory = false;
    bool writes = false;
};

/// Nothing if no check can leave the loop.
std::optional<LoopChecks> plan_loop_checks(const Kernel& kernel, const Loops& loops, std::span<const Range> ranges,
                                           Value loop, bool may_force);

} // namespace lambent::jit
