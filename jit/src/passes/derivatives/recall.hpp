#pragma once

// The values that the reverse sweep needs, and where it gets each from. It computes them again, so that only reads
// are a problem.

#include "jit/src/passes/derivatives/activity.hpp"

namespace lambent::jit::derivatives {

/// By Value: the instructions to run again. They are well-formed code by themselves.
using Wanted = std::vector<bool>;

enum class Origin : std::uint8_t {
    memory, ///< The memory still holds it.
    kept,   ///< It is read once, as the first sweep passes, and stays in a variable.
    rolled, ///< From a working copy of its local buffer, which is wound back with the loops.
    lost,   ///< From none of those.
};

Origin origin_of(const Activity& activity, Value read);

/// For the whole span. The first sweep runs the writes among them, to shared and local memory.
Wanted wanted_for_all(const Activity& activity);

/// For the rounds of one loop, which often need less: a sum need not be computed to be reversed.
Wanted wanted_for_rounds(const Activity& activity, Value loop);

/// The wanted reads in a span that have this origin.
std::vector<Value> reads_of(const Activity& activity, const Wanted& wanted, Span span, Origin origin);

/// Whether an instruction is an exit, or leaves a region that begins before the span.
bool escapes(const Instruction& instruction, Span span);

} // namespace lambent::jit::derivatives
