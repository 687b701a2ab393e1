#include "backends/src/cpu/compiler/parts.hpp"

#include "jit/src/llvm/arithmetic.hpp"

#include <algorithm>

namespace lambent::backends::cpu {
namespace {

using jit::Op;
using jit::Type;
using Operands = llvm::SmallVector<Regular, 3>;

/// How many instructions find_regular looks at.
constexpr int longest_search = 32;

llvm::Value* apply(Emitter& packet, jit::Instruction instruction, const Operands& operands) {
    instruction.no_overflow = false; // lane 0 may be inactive
    llvm::SmallVector<llvm::Value*, 3> firsts;
    for (const Regular& operand : operands) firsts.push_back(operand.first);
    return jit::emit_arithmetic(packet.code, instruction, packet.kernel[instruction.operands[0]].type, firsts);
}

bool moves(const Regular& operand) { return operand.stride != 0; }

/// Whether an operation on one moving operand keeps that operand's stride, or is uniform, across this packet.
llvm::Value* test(Emitter& packet, const jit::Instruction& instruction, Operands operands, bool keeps_stride) {
    llvm::IRBuilder<>& code = packet.code;
    const Op op = instruction.op;
    const auto moving = std::ranges::find_if(operands, moves) - operands.begin();
    if (op == Op::select) return moving == 1 ? operands[0].first : code.CreateNot(operands[0].first);

    const jit::Value position = instruction.operands[moving];
    const bool is_signed = jit::is_signed(packet.kernel[position].type);
    const std::int64_t reach = operands[moving].stride * (packet.width - 1);
    const auto plus = [&](llvm::Value* number, std::int64_t more) {
        return code.CreateAdd(number, llvm::ConstantInt::getSigned(number->getType(), more));
    };
    llvm::Value* low = operands[moving].first;
    llvm::Value* high = plus(low, reach);
    if (reach < 0) std::swap(low, high);
    llvm::Value* other = operands.size() == 2 ? operands[1 - moving].first : nullptr;
    if (op == Op::equal || op == Op::not_equal) {
        return code.CreateICmpUGT(code.CreateSub(other, low), llvm::ConstantInt::get(low->getType(), std::abs(reach)));
    }

    // While the position does not wrap, the two ends of the packet speak for the lanes between them.
    const auto in_order = [&](llvm::Value* a, llvm::Value* b) {
        return is_signed ? code.CreateICmpSLE(a, b) : code.CreateICmpULE(a, b);
    };
    const auto result_at = [&](llvm::Value* end) {
        operands[moving].first = end;
        return apply(packet, instruction, operands);
    };
    llvm::Value* holds = nullptr;
    if (op == Op::min || op == Op::max) {
        holds = op == Op::min ? in_order(high, other) : in_order(other, low);
    } else {
        llvm::Value* expected = keeps_stride ? plus(result_at(low), std::abs(reach)) : result_at(low);
        holds = code.CreateICmpEQ(result_at(high), expected);
    }
    const std::int64_t safe = std::numeric_limits<std::int32_t>::max() - std::abs(reach);
    const bool may_wrap = !is_signed || !packet.plan.ranges[position].within(-safe, safe);
    return may_wrap ? code.CreateAnd(holds, in_order(low, high)) : holds;
}

/// The stride of an operation that has no edges, if this is one.
std::optional<std::int64_t> linear_stride(const jit::Kernel& kernel, const jit::Instruction& instruction,
                                          const Operands& operands) {
    if (std::ranges::none_of(operands, moves)) return 0;
    const std::int64_t stride = operands[0].stride;
    switch (instruction.op) {
    case Op::add: return stride + operands[1].stride;
    case Op::subtract: return stride - operands[1].stride;
    case Op::select:
        if (operands[1].stride == operands[2].stride) return operands[1].stride;
        break;
    case Op::cast:
        if (jit::size_of(instruction.type) <= jit::size_of(kernel[instruction.operands[0]].type)) return stride;
        break;
    case Op::multiply: {
        const jit::Instruction& factor = kernel[instruction.operands[1]];
        if (factor.op == Op::constant && factor.immediate <= jit::longest_stride) {
            return stride * static_cast<std::int64_t>(factor.immediate);
        }
        break;
    }
    default: break;
    }
    return std::nullopt;
}

std::optional<Regular> follow(Emitter& packet, jit::Value value, int& budget) {
    llvm::IRBuilder<>& code = packet.code;
    const jit::Shape shape = packet.shape(value);
    if (shape.is_strided()) return Regular{packet.held(value), shape.stride, code.getTrue()};
    const jit::Instruction& instruction = packet.kernel[value];
    const bool is_word = jit::is_integer(instruction.type) && jit::size_of(instruction.type) >= 4;
    const bool is_test = instruction.type == Type::boolean && instruction.op != Op::cast;
    if (--budget < 0 || jit::info(instruction.op).effect != jit::Effect::none || instruction.inputs().empty() ||
        !(is_word || is_test)) {
        return std::nullopt;
    }

    Operands operands;
    llvm::Value* holds = code.getTrue();
    for (const jit::Value input : instruction.inputs()) {
        const std::optional<Regular> operand = follow(packet, input, budget);
        if (!operand) return std::nullopt;
        operands.push_back(*operand);
        holds = code.CreateAnd(operand->holds, holds);
    }
    std::optional<std::int64_t> stride = linear_stride(packet.kernel, instruction, operands);
    if (!stride && std::ranges::count_if(operands, moves) == 1) {
        const auto moving = static_cast<int>(std::ranges::find_if(operands, moves) - operands.begin());
        stride = jit::stride_between_edges(packet.kernel, instruction, moving, operands[moving].stride, packet.width);
        if (stride) holds = code.CreateAnd(test(packet, instruction, operands, *stride != 0), holds);
    }
    if (!stride || std::abs(*stride) > jit::longest_stride) return std::nullopt;
    return Regular{apply(packet, instruction, operands), *stride, holds};
}

} // namespace

llvm::Value* test_assumption(Emitter& packet, jit::Value value) {
    Operands operands;
    for (const jit::Value input : packet.kernel[value].inputs()) {
        operands.push_back({packet.held(input), packet.shape(input).stride});
    }
    return test(packet, packet.kernel[value], operands, !packet.shape(value).is_uniform());
}

std::optional<Regular> find_regular(Emitter& packet, jit::Value value) {
    int budget = longest_search;
    return follow(packet, value, budget);
}

} // namespace lambent::backends::cpu
