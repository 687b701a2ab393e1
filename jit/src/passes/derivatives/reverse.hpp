#pragma once

#include "jit/src/passes/derivatives/recall.hpp"

namespace lambent::jit::derivatives {

/// Reverse mode: runs the span, and then goes back through it with the gradient by each active value. No wanted read
/// may be lost. `kernel` is a copy of the activity's, and is left with Variables in it. Gives
/// Mirrors::only_reads_results.
bool pull_through(Kernel& kernel, const Activity& activity, const Wanted& wanted);

} // namespace lambent::jit::derivatives
