#pragma once

// The derivative of each operation on reals. A number is its own transpose, so one rule serves both modes.

#include "jit/src/builder.hpp"

namespace lambent::jit::derivatives {

/// Whether a change of that operand changes the result, and smoothly. It is false for memory and control.
bool passes_change(const Kernel& kernel, const Instruction& instruction, int operand);

/// The values that `add_change` looks at, which may include that of the instruction itself.
std::vector<Value> values_for_rule(const Kernel& kernel, Value value, int operand);

/// `sum + change * d result / d operand`, in the type of `sum`. A change of zero adds nothing, even where that
/// derivative is infinite or NaN. `instruction` has its new operands, and `result` is its new value.
Value add_change(Builder& out, const Instruction& instruction, Value result, int operand, Value change, Value sum);

/// What a sum of changes starts from: -0.0, which the optimiser may drop from a sum.
Value no_change(Builder& out, Type type);

} // namespace lambent::jit::derivatives
