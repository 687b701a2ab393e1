#pragma once

#include "jit/src/ir.hpp"

#include <cfenv>

namespace lambent::jit {

/// Rounds to nearest, keeps denormals and masks traps on this thread, and restores the caller's mode afterwards.
class StandardFloatMode {
public:
    StandardFloatMode() {
        fegetmode(&saved_);
        fesetmode(FE_DFL_MODE);
    }
    ~StandardFloatMode() { fesetmode(&saved_); }
    StandardFloatMode(const StandardFloatMode&) = delete;
    StandardFloatMode& operator=(const StandardFloatMode&) = delete;

private:
    femode_t saved_{};
};

/// The meaning of an operation on bits that are zero-extended to 64. It needs a StandardFloatMode.
using Evaluator = std::uint64_t (*)(std::uint64_t, std::uint64_t, std::uint64_t);

/// The meaning of an effect-free operation with one to three operands, given the types of its result and of its first
/// operand; null for any other. The interpreter and constant folding share it.
Evaluator evaluator(Op op, Type result, Type operand);

} // namespace lambent::jit
