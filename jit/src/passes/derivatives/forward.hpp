#pragma once

#include "jit/src/passes/derivatives/activity.hpp"

namespace lambent::jit::derivatives {

/// Forward mode: works out each active value's change beside the value. `kernel` is a copy of the activity's.
void push_forward(Kernel& kernel, const Activity& activity);

} // namespace lambent::jit::derivatives
