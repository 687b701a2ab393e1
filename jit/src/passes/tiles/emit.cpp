#include "jit/src/passes/tiles/emit.hpp"

#include "jit/src/passes/expand_support.hpp"

#include <bit>
#include <cmath>

namespace lambent::jit::tiles {

void Emitter::when(Value condition, const std::function<void()>& then, const std::function<void()>& otherwise) {
    if (condition == no_value) return then();
    emit(Op::begin_if, Type::none, {condition});
    then();
    if (otherwise) {
        emit(Op::begin_else);
        otherwise();
    }
    emit(Op::end);
}

Values Emitter::or_zeros(Value condition, const std::function<Values()>& then) {
    if (condition == no_value) return then();
    emit(Op::begin_if, Type::none, {condition});
    Values values = then();
    const std::uint32_t first_slot = kernel().slot_count;
    for (const Value value : values) feed(new_slot(), value);
    emit(Op::begin_else);
    for (Value& value : values) value = constant(type_of(value), 0);
    for (std::uint32_t slot = first_slot; const Value value : values) feed(slot++, value);
    emit(Op::end);
    for (std::uint32_t slot = first_slot; Value& value : values) value = phi(slot++, type_of(value));
    return values;
}

void Emitter::repeat(Term first, int end, int step, Values& carried, const std::function<void(Term)>& body) {
    const auto feed_all = [&](std::uint32_t slot) {
        for (const Value value : carried) feed(slot++, value);
    };
    const auto merge_all = [&](std::uint32_t slot) {
        for (Value& value : carried) value = phi(slot++, type_of(value));
    };
    const std::uint32_t counter_slot = new_slot(), head = counter_slot + 1, after = head + carried.size();
    kernel().slot_count += 2 * carried.size();
    feed(counter_slot, first);
    feed_all(head);
    const Value loop = emit(Op::begin_loop);
    const Term counter = term(phi(counter_slot, Type::i32));
    merge_all(head);
    when(number(end) <= counter, [&] {
        feed_all(after);
        emit(Op::leave, Type::none, {loop});
    });
    body(counter);
    feed(counter_slot, without_overflow(*this, Op::add, counter, number(step)));
    feed_all(head);
    emit(Op::end);
    merge_all(after);
}

void Emitter::repeat(Term first, int end, int step, const std::function<void(Term)>& body) {
    Values none;
    repeat(first, end, step, none, body);
}

Value Emitter::widen(Value factor, const TileForm& form) {
    if (type_of(factor) != Type::u16) return cast(product_type(type_of(factor)), factor);
    if (!form.is_bfloat16) return emit(Op::from_half, Type::f32, {factor});
    return reinterpret(*this, Type::f32, term(factor).as(Type::u32).with(Op::shift_left, 16));
}

Value Emitter::multiply_add(Value a, Value b, Value c, bool fuses) {
    if (fuses && is_real(type_of(c))) return compute(Op::fma, {a, b, c});
    return compute(Op::add, {compute(Op::multiply, {a, b}), c});
}

Value Emitter::identity(Fold fold, Type type) {
    if (is_real(type)) {
        const double real = fold == Fold::sum ? -0.0 : fold == Fold::least ? HUGE_VAL : -HUGE_VAL;
        return constant(type, type == Type::f64 ? std::bit_cast<std::uint64_t>(real)
                                                : std::bit_cast<std::uint32_t>(static_cast<float>(real)));
    }
    const std::uint64_t lowest = is_signed(type) ? std::uint64_t{1} << ((8 * size_of(type)) - 1) : 0;
    return constant(type, fold == Fold::sum ? 0 : fold == Fold::least ? ~lowest : lowest);
}

Value Emitter::combine(Fold fold, Value a, Value b) {
    if (fold == Fold::sum) return compute(Op::add, {a, b});
    const Value extreme = compute(fold == Fold::least ? Op::min : Op::max, {a, b});
    if (!is_real(type_of(a))) return extreme;
    const Value unless_first = select(compute(Op::not_equal, {b, b}), b, extreme);
    return select(compute(Op::not_equal, {a, a}), a, unless_first);
}

Value Emitter::combine_classes(Fold fold, Values classes) {
    int done = 0;
    for (const int bit : fold_bits) {
        done |= bit;
        for (int k = 0; k < fold_classes; ++k) {
            if ((k & done) == 0) classes[k] = combine(fold, classes[k], classes[k + bit]);
        }
    }
    return classes.front();
}

} // namespace lambent::jit::tiles
