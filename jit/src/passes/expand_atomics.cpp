#include "jit/src/passes/expand.hpp"
#include "jit/src/passes/expand_support.hpp"

namespace lambent::jit {
namespace {

/// For memory that no other thread can write.
Value update_alone(Builder& out, const Instruction& atomic) {
    const auto [index, operand, desired, unused] = atomic.operands;
    if (atomic.op == Op::atomic_store) return out.access(Op::store, Type::none, atomic.access, {index, operand});
    const Value old = out.access(Op::load, atomic.type, atomic.access, {index});
    if (atomic.op == Op::atomic_load) return old;

    Value updated = operand;
    if (atomic.op == Op::atomic_compare_exchange) {
        updated = out.select(out.compute(Op::equal, {old, operand}), desired, old);
    } else if (atomic.op != Op::atomic_exchange) {
        updated = out.compute(combining_op(atomic.op), {old, operand});
    }
    out.access(Op::store, atomic.type, atomic.access, {index, updated});
    return old;
}

/// Retries until no other thread came between. It compares bits, so a NaN cannot make it spin.
Value update(Builder& out, const Instruction& atomic) {
    const Type bits = bits_type(atomic.type);
    const Value index = atomic.operands[0];
    const std::uint32_t guess = out.new_slot();
    const std::uint32_t result = out.new_slot();

    out.feed(guess, out.access(Op::atomic_load, bits, atomic.access, {index}));
    const Value loop = out.emit(Op::begin_loop);
    const Value expected = out.phi(guess, bits);
    const Value old = reinterpret(out, atomic.type, expected);
    const Value desired = reinterpret(out, bits, out.compute(combining_op(atomic.op), {old, atomic.operands[1]}));
    const Value seen = out.access(Op::atomic_compare_exchange, bits, atomic.access, {index, expected, desired});
    out.emit(Op::begin_if, Type::none, {out.compute(Op::equal, {seen, expected})});
    out.feed(result, old);
    out.emit(Op::leave, Type::none, {loop});
    out.emit(Op::end);
    out.feed(guess, seen);
    out.emit(Op::end);
    return out.phi(result, atomic.type);
}

Value expand(Builder& out, Instruction instruction) {
    const Op op = instruction.op;
    if (!is_atomic(op)) return out.append(instruction);
    const Space space = out.kernel().buffers[instruction.access.buffer].space;
    if (space == Space::local || space == Space::constant) return update_alone(out, instruction);

    if (op == Op::atomic_store) {
        Value& stored = instruction.operands[1];
        if (is_real(out.type_of(stored))) stored = reinterpret(out, bits_type(out.type_of(stored)), stored);
    }
    if (!is_real(instruction.type)) return out.append(instruction);
    if (op != Op::atomic_load) return update(out, instruction);
    const Value bits = out.access(op, bits_type(instruction.type), instruction.access, {instruction.operands[0]});
    return reinterpret(out, instruction.type, bits);
}

} // namespace

void expand_atomics(Kernel& kernel) {
    Rewriter out(kernel);
    for (Value value = 0; value < out.old().size(); ++value) out.map(value, expand(out, out.translate(value)));
}

} // namespace lambent::jit
