#include "jit/src/builder.hpp"

#include <algorithm>
#include <utility>

namespace lambent::jit {

Value Builder::append(const Instruction& instruction) {
    kernel_->code.push_back(instruction);
    return static_cast<Value>(kernel_->code.size() - 1);
}

Value Builder::emit(Op op, Type type, std::initializer_list<Value> operands, std::uint64_t immediate) {
    Instruction instruction{.op = op, .type = type, .immediate = immediate, .site = site_};
    std::ranges::copy(operands, instruction.operands.begin());
    return append(instruction);
}

Value Builder::compute(Op op, std::initializer_list<Value> operands) {
    return emit(op, info(op).typing == Typing::compare ? Type::boolean : type_of(*operands.begin()), operands);
}

Value Builder::select(Value condition, Value then, Value otherwise) {
    return emit(Op::select, type_of(then), {condition, then, otherwise});
}

Value Builder::access(Op op, Type type, const Access& where, std::initializer_list<Value> operands) {
    const bool has_result = op != Op::store && op != Op::atomic_store;
    const Value value = emit(op, has_result ? type : Type::none, operands);
    kernel_->code[value].access = where;
    return value;
}

Rewriter::Rewriter(Kernel& kernel)
    : Builder(kernel), old_(std::exchange(kernel.code, {})), map_(old_.size(), no_value) {
    kernel.code.reserve(old_.size());
}

Instruction Rewriter::translate(Value old_value) {
    Instruction instruction = old_[old_value];
    for (Value& operand : instruction.inputs()) operand = map_[operand];
    set_site(instruction.site);
    return instruction;
}

Value Rewriter::keep(Value old_value) {
    map_[old_value] = append(translate(old_value));
    return map_[old_value];
}

} // namespace lambent::jit
