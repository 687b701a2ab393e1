#pragma once

// Visits the rounds of a loop from the last to the first, in memory that does not grow with their number.
//
// The states of a window of neighbouring rounds are all kept. A window is reached from the nearest checkpoint before
// it, and checkpoints are placed on the way by the binomial rule of Griewank and Walther. With c of them, each window
// of C(c + t, t) is passed at most t times.

#include "jit/src/passes/derivatives/emit.hpp"

#include <optional>

namespace lambent::jit::derivatives {

/// What a round needs of the rounds before it.
struct LoopState {
    std::vector<std::pair<Variable, Type>> values;
    std::vector<Words> buffers;
};

/// Room for a number of states.
class Shelf {
public:
    Shelf(Builder& out, LoopState state, std::int64_t count);

    /// The places are i32s.
    void put(Value place) const;
    void take(Value place) const;

private:
    Builder& out_;
    LoopState state_;
    std::vector<Words> values_, buffers_;
};

/// The rounds are counted in i64.
class Rewinder {
public:
    using Round = std::function<void(Value)>;

    /// A loop that is known to be short gets a window for all its rounds, and no checkpoints.
    Rewinder(Builder& out, const LoopState& state, std::optional<std::int64_t> most_rounds);

    /// Keeps the state with which a round begins. If the loop's own run does so for each, the last window need not be
    /// reached again.
    void note(Value round);

    /// The state is that of the first round. `advance(round)` takes it on to the next, and `visit(round)` finds it as
    /// that round began, and may spoil it.
    void visit_backwards(Value rounds, const Round& advance, const Round& visit) const;

private:
    Value place_of(Value round) const;
    void fill_window(Value first, Value end, const Round& advance) const;
    void empty_window(Value first, Value end, const Round& visit) const;
    void visit_from_checkpoints(Value rounds, const Round& advance, const Round& visit) const;

    Builder& out_;
    LoopState state_;
    std::int64_t bytes_; ///< Of the state.
    bool holds_all_;
    std::int64_t width_;
    Shelf window_;
    bool is_noted_ = false;
};

} // namespace lambent::jit::derivatives
