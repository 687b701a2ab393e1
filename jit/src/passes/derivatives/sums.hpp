#pragma once

#include "jit/src/passes/derivatives/activity.hpp"

namespace lambent::jit::derivatives {

/// The rounds of a loop can be reversed in any order if all that they pass on is sums. Then this gives, for each active
/// phi at its head, the phi after its end that the sum goes to; or no_value for a sum that goes nowhere.
std::optional<std::map<Value, Value>> find_sums(const Activity& activity, Value loop);

} // namespace lambent::jit::derivatives
