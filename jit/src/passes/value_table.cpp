#include "jit/src/passes/value_table.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace lambent::jit {
namespace {

/// Swapping the operands of a real `min` or `max` could change the sign of a zero.
bool commutes(const Instruction& instruction) {
    switch (instruction.op) {
    case Op::add:
    case Op::multiply:
    case Op::fma:
    case Op::bit_and:
    case Op::bit_or:
    case Op::bit_xor:
    case Op::equal:
    case Op::not_equal: return true;
    case Op::min:
    case Op::max: return is_integer(instruction.type);
    default: return false;
    }
}

} // namespace

std::size_t ValueTable::ByInstruction::operator()(Value value) const {
    constexpr std::uint64_t odd = 0x9e3779b97f4a7c15;
    const Instruction& instruction = (*kernel)[value];
    std::uint64_t hash = (instruction.immediate * odd) + (static_cast<std::uint64_t>(instruction.op) << 8) +
                         static_cast<std::uint64_t>(instruction.type);
    for (const Value operand : instruction.inputs()) hash = (hash * odd) + operand;
    return hash;
}

// A sum that may be assumed not to overflow cannot stand in for one that must wrap.
bool ValueTable::ByInstruction::operator()(Value a, Value b) const {
    const auto parts = [this](Value value) {
        const Instruction& instruction = (*kernel)[value];
        return std::tie(instruction.op, instruction.type, instruction.operands, instruction.immediate,
                        instruction.no_overflow);
    };
    return parts(a) == parts(b);
}

ValueTable::ValueTable(Builder& builder)
    : builder_(&builder), visible_(kernel().code.capacity(), {&kernel()}, {&kernel()}) {}

Value ValueTable::fold(Instruction instruction) {
    site_ = instruction.site;
    if (instruction.inputs().empty()) return share(instruction);
    if (commutes(instruction)) {
        const auto rank = [this](Value value) { return std::pair(kernel()[value].op == Op::constant, value); };
        auto& operands = instruction.operands;
        if (rank(operands[1]) < rank(operands[0])) std::swap(operands[0], operands[1]);
    }
    Value value = evaluate(instruction);
    if (value == no_value) value = apply_identities(*this, instruction);
    return value == no_value ? share(instruction) : value;
}

Value ValueTable::fold(Op op, Type type, std::initializer_list<Value> operands, bool no_overflow) {
    Instruction instruction{.op = op, .type = type, .site = site_, .no_overflow = no_overflow};
    std::ranges::copy(operands, instruction.operands.begin());
    return fold(instruction);
}

Value ValueTable::constant(Type type, std::uint64_t bits) {
    return share({.op = Op::constant, .type = type, .immediate = truncate(type, bits), .site = site_});
}

void ValueTable::end_arm() {
    for (; in_scope_.size() > arm_starts_.back(); in_scope_.pop_back()) visible_.erase(in_scope_.back());
    arm_starts_.pop_back();
}

Value ValueTable::evaluate(const Instruction& instruction) {
    if (info(instruction.op).typing == Typing::inexact && kernel().math != Math::fast) return no_value;
    std::array<std::uint64_t, 4> bits{};
    for (std::size_t index = 0; const Value operand : instruction.inputs()) {
        if (kernel()[operand].op != Op::constant) return no_value;
        bits[index++] = kernel()[operand].immediate;
    }
    const Evaluator meaning = evaluator(instruction.op, instruction.type, kernel()[instruction.operands[0]].type);
    return meaning == nullptr ? no_value : constant(instruction.type, meaning(bits[0], bits[1], bits[2]));
}

Value ValueTable::share(const Instruction& instruction) {
    const auto [found, is_new] = visible_.insert(builder_->append(instruction));
    if (is_new) {
        in_scope_.push_back(*found);
    } else {
        builder_->kernel().code.pop_back();
    }
    return *found;
}

} // namespace lambent::jit
