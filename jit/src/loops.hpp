#pragma once

// What a loop counts, and how often it goes round. This is worked out when it is asked for, and not kept in the IR,
// where each pass that changed a bound would have to keep it true.

#include "jit/src/ranges.hpp"
#include "jit/src/regions.hpp"

#include <optional>

namespace lambent::jit {

/// An integer phi of a loop, which each round changes by one operation with a fixed step.
struct Counter {
    Value phi, start, step, next;
};

/// A loop that compares a counter with a fixed bound.
struct CountedLoop : Counter {
    Value test, bound;
    Value guard = no_value;   ///< The `if (test) leave` that every round has, if there is one.
    bool rises = false;       ///< The counter climbs towards the bound by sums.
    bool goes_on_if = false;  ///< What the test gives until the counter gets there.
    bool never_wraps = false; ///< Not even in the sum of the last round.
    /// With a guard: the fewest and the most rounds that can pass the test.
    std::optional<std::pair<std::int64_t, std::int64_t>> passes{};

    bool is_exact() const { return passes && passes->first == passes->second; }
};

/// An integer phi that no round lowers, unless it wraps, and that ends its loop on reaching a fixed bound.
struct Cursor {
    Value phi, start, bound;
    Value guard;               ///< The `if` that every round has, past which it is below the bound.
    std::int64_t longest_step; ///< A round may add anything from 0 to this.
};

class Loops {
public:
    /// Without what find_ranges gave, it knows only constants.
    explicit Loops(const Kernel& kernel, std::span<const Range> ranges = {});

    std::optional<Counter> counter(Value phi) const;
    /// By the first test that ends the loop, or else the first towards which a counter rises.
    std::optional<CountedLoop> counted(Value loop) const;
    std::vector<Cursor> cursors(Value loop) const;
    /// How much an integer grows in each round of a loop, if that is a small constant. It may wrap.
    std::optional<std::int64_t> step_of(Value loop, Value value, int depth = 8) const;
    /// Whether an access moves on to the next element, or the one before, in each round of a loop.
    bool walks(Value loop, const Instruction& access) const;

    const Regions regions;
    const Slots slots;

private:
    Range range_of(Value value) const;
    std::optional<CountedLoop> as_test(Value loop, Value test) const;
    bool is_guard(Value loop, Value branch) const;
    std::optional<std::int64_t> most_added(Value phi, Value value, int depth) const;
    void count_passes(CountedLoop& counted) const;

    const Kernel& kernel_;
    std::span<const Range> ranges_;
};

} // namespace lambent::jit
