#pragma once

// Visits the rounds of a loop from the last to the first, in memory that does not grow with their number.
//
// The states of a window of neighbouring rounds are all kept. A window is reached from the nearest checkpoint before
// it, and checkpoints are placed on the way by the binomial rule of Griewank and Walther. With c of them, each window
// of C(c + t, t) is passed at most t times.

#include "jit/src/passes/derivatives/emit.hpp"

namespace lambent::jit::derivatives {

/// What a round needs of the rounds before it.
struct LoopState {
    std::vector<std::pair<Variable, Type>> values;
    std::vector<Words> buffers;
};

/// `state` is that of the first round. `advance(round)` takes it on to the next, and `visit(round)` finds it as that
/// round began, and may spoil it. The rounds are counted in i64.
void visit_backwards(Builder& out, const LoopState& state, Value rounds, const std::function<void(Value)>& advance,
                     const std::function<void(Value)>& visit);

} // namespace lambent::jit::derivatives
