#pragma once

#include "jit/src/ir.hpp"

#include <llvm/IR/IRBuilder.h>

namespace lambent::jit {

/// The scalar LLVM type of a value; i1 for a boolean.
llvm::Type* llvm_type(llvm::LLVMContext& context, Type type);

llvm::Constant* llvm_constant(llvm::LLVMContext& context, Type type, std::uint64_t bits);

/// Whether each target must get the operation from its own math library: the inexact ones, `fmod` and `remainder`.
constexpr bool needs_math_library(Op op) {
    return info(op).typing == Typing::inexact || op == Op::fmod || op == Op::remainder;
}

/// Emits any other effect-free operation that has operands, with exactly the meaning of the table in op.hpp and no
/// poison but that of `no_overflow`. The operands are all scalars, or all vectors of one length; only the condition of
/// a `select` may be a scalar among vectors. `operand_type` is the type of the first. Floating-point instructions take
/// the builder's fast-math flags.
llvm::Value* emit_arithmetic(llvm::IRBuilderBase& builder, const Instruction& instruction, Type operand_type,
                             std::span<llvm::Value* const> operands);

/// The flags that a mode allows: none, unless it is `Math::fast`. Infinities and NaNs are kept even then.
llvm::FastMathFlags fast_math_flags(Math math);

} // namespace lambent::jit
