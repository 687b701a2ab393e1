#include "backends/src/opencl/compiler/prepare.hpp"

#include "jit/src/passes/expand_support.hpp"

#include <algorithm>
#include <bit>

namespace lambent::backends::opencl {
namespace {

using namespace jit;

/// Whether LLVM may come to see an integer as another with some fixed bits cleared.
bool may_be_masked(const Kernel& kernel, Value value) {
    const Instruction& instruction = kernel[value];
    const auto is_constant = [&](Value operand) { return kernel[operand].op == Op::constant; };
    const auto follows = [&](Op first, Op second) {
        return std::ranges::any_of(instruction.inputs(), is_constant) &&
               std::ranges::any_of(instruction.inputs(), [&](Value operand) {
                   return kernel[operand].op == first || kernel[operand].op == second;
               });
    };
    switch (instruction.op) {
    case Op::bit_and:
    case Op::modulo: return std::ranges::any_of(instruction.inputs(), is_constant);
    case Op::shift_left:
    case Op::multiply: return follows(Op::shift_right, Op::divide);
    case Op::shift_right:
    case Op::divide: return follows(Op::shift_left, Op::multiply);
    case Op::cast:
    case Op::bit_cast: {
        const Instruction& source = kernel[instruction.operands[0]];
        if (source.op == Op::abs) return true;
        if (source.op != Op::cast) return !is_real(source.type) && may_be_masked(kernel, instruction.operands[0]);
        return size_of(source.type) < size_of(kernel[source.operands[0]].type);
    }
    default: return false;
    }
}

bool may_merge_bits(const Kernel& kernel, const Instruction& instruction) {
    const Op op = instruction.op;
    // The driver's own functions may end in a `copysign`.
    if (op == Op::copysign || op == Op::fmod || op == Op::remainder || info(op).typing == Typing::inexact) return true;
    if (!is_integer(instruction.type) || size_of(instruction.type) < 4) return false;
    const auto is_masked = [&](Value operand) { return may_be_masked(kernel, operand); };
    // Hiding more sums than these would hide that addresses are consecutive.
    if (op == Op::add) return std::ranges::all_of(instruction.inputs(), is_masked);
    return (op == Op::bit_or || op == Op::bit_xor) && std::ranges::any_of(instruction.inputs(), is_masked);
}

std::uint64_t sign_bit(Type type) { return std::uint64_t{1} << ((8 * size_of(type)) - 1); }

/// Whether some operation with this constant is a negation: -1, -0, or a real's sign bit as an integer.
bool may_negate(const Instruction& constant) {
    if (constant.op != Op::constant || size_of(constant.type) < 4) return false;
    const std::uint64_t minus_one =
        constant.type == Type::f32 ? std::bit_cast<std::uint32_t>(-1.0F) : std::bit_cast<std::uint64_t>(-1.0);
    return constant.immediate == sign_bit(constant.type) || (is_real(constant.type) && constant.immediate == minus_one);
}

} // namespace

void hide_bit_merges(Kernel& kernel) {
    std::vector<bool> merges;
    merges.reserve(kernel.code.size());
    for (const Instruction& instruction : kernel.code) merges.push_back(may_merge_bits(kernel, instruction));
    if (std::ranges::count(merges, true) == 0) return;
    Rewriter out(kernel);
    const Value zero = add_parameter(out, {.type = Type::u32});
    for (Value value = 0; value < out.old().size(); ++value) {
        const Value result = out.append(out.translate(value));
        out.map(value, merges[value] ? mix_bits(out, result, zero) : result);
    }
}

void hide_negations(Kernel& kernel) {
    const auto negates = [](const Instruction& instruction) {
        return instruction.op == Op::negate && is_real(instruction.type);
    };
    if (std::ranges::none_of(kernel.code, negates) && std::ranges::none_of(kernel.code, may_negate)) return;
    Rewriter out(kernel);
    const Value zero = add_parameter(out, {.type = Type::u32});
    // By a shift, since LLVM would gather the constants of a chain of `xor`.
    const auto hidden = [&](Type type, std::uint64_t bits) {
        const Type word = bits_type(type);
        return reinterpret(out, type, out.compute(Op::shift_right, {out.constant(word, bits), out.cast(word, zero)}));
    };
    for (Value value = 0; value < out.old().size(); ++value) {
        const Instruction instruction = out.translate(value);
        if (negates(instruction)) {
            const Type bits = bits_type(instruction.type);
            const Value sign = hidden(bits, sign_bit(bits));
            const Value flipped = out.compute(Op::bit_xor, {reinterpret(out, bits, instruction.operands[0]), sign});
            out.map(value, reinterpret(out, instruction.type, flipped));
        } else {
            out.map(value, may_negate(instruction) ? hidden(instruction.type, instruction.immediate)
                                                   : out.append(instruction));
        }
    }
}

} // namespace lambent::backends::opencl
