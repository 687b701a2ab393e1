#pragma once

// Values and effect-free operations as OpenCL C expressions.

#include "backends/src/opencl/target.hpp"
#include "jit/src/ir.hpp"

namespace lambent::backends::opencl {

struct Expression {
    std::string text;
    bool is_compound = false; ///< It needs parentheses to be the operand of an operator.

    std::string wrapped() const { return is_compound ? "(" + text + ")" : text; }
};

std::string_view c_type(jit::Type type);

/// A number with exactly these bits and, from 32 bits up, exactly this type.
Expression c_literal(jit::Type type, std::uint64_t bits);

/// The built-in function that c_arithmetic calls for an instruction, or an empty string.
std::string c_function(const jit::Kernel& kernel, const jit::Instruction& instruction);

/// Whether c_arithmetic writes out an operand of this operation more than once.
bool repeats_operands(const jit::Kernel& kernel, const jit::Instruction& instruction);

/// An effect-free operation that has operands, with the meaning that the IR gives it.
Expression c_arithmetic(const jit::Kernel& kernel, const jit::Instruction& instruction,
                        std::span<const Expression> operands, const Target& target);

} // namespace lambent::backends::opencl
