#include "dsl/src/arithmetic.hpp"

namespace lambent::dsl {
namespace {

using detail::Format;
using jit::Builder;
using jit::Value;

constexpr Scalar float_scalar{Type::f32};

Value widen(Builder& builder, Value bits, Format format) {
    if (format == Format::half) return builder.emit(Op::from_half, Type::f32, {bits});
    const Value wide = builder.cast(Type::u32, bits);
    return builder.emit(Op::bit_cast, Type::f32,
                        {builder.compute(Op::shift_left, {wide, builder.integer(Type::u32, 16)})});
}

/// As the host's narrow_float does, so that a `double` is rounded to 16 bits only once.
Value round_to_odd(Builder& builder, Value value) {
    const Value nearest = builder.cast(Type::f32, value);
    const Value back = builder.cast(Type::f64, nearest);
    const Value grew = builder.compute(Op::less, {builder.compute(Op::abs, {value}), builder.compute(Op::abs, {back})});
    const Value inexact = builder.compute(Op::not_equal, {back, value});
    const Value toward_zero = builder.compute(
        Op::subtract, {builder.emit(Op::bit_cast, Type::u32, {nearest}), builder.cast(Type::u32, grew)});
    return builder.emit(Op::bit_cast, Type::f32,
                        {builder.compute(Op::bit_or, {toward_zero, builder.cast(Type::u32, inexact)})});
}

/// A sum or difference as a fused multiply-add, or no_value if neither operand is a product that may fuse.
Value fuse(Builder& builder, Op op, Typed left, Typed right) {
    const auto negated = [&](Value value) { return op == Op::subtract ? builder.compute(Op::negate, {value}) : value; };
    if (const jit::Instruction product = builder.kernel()[left.value]; left.may_fuse && product.op == Op::multiply) {
        return builder.compute(Op::fma, {product.operands[0], product.operands[1], negated(right.value)});
    }
    if (const jit::Instruction product = builder.kernel()[right.value]; right.may_fuse && product.op == Op::multiply) {
        return builder.compute(Op::fma, {negated(product.operands[0]), product.operands[1], left.value});
    }
    return jit::no_value;
}

/// The type that the IR computes in.
Scalar promoted(Op op, Scalar type) {
    if (type.format != Format::plain) return float_scalar;
    const bool is_logic = type == bool_scalar && jit::info(op).typing == jit::Typing::bits;
    return jit::size_of(type.type) < 4 && !is_logic ? int_scalar : type;
}

} // namespace

Value convert(Builder& builder, Typed from, Scalar to) {
    if (from.type == to) return from.value;
    const Value plain = from.type.format == Format::plain ? from.value : widen(builder, from.value, from.type.format);
    if (to.format == Format::plain) return builder.cast(to.type, plain);
    const Value single = from.type.type == Type::f64 ? round_to_odd(builder, plain) : builder.cast(Type::f32, plain);
    return builder.emit(to.format == Format::half ? Op::to_half : Op::to_bfloat16, Type::u16, {single});
}

Value build_operation(Builder& builder, Op op, Scalar type, std::span<const Typed> operands) {
    if (op == Op::bit_cast) return builder.emit(op, type.type, {operands[0].value});
    if (op == Op::select) {
        const Value condition = convert(builder, operands[0], bool_scalar);
        const Value then = convert(builder, operands[1], type);
        return builder.select(condition, then, convert(builder, operands[2], type));
    }

    const Scalar wide = promoted(op, type);
    const bool compares = jit::info(op).typing == jit::Typing::compare;
    std::array<Value, 4> values{jit::no_value, jit::no_value, jit::no_value, jit::no_value};
    for (std::size_t k = 0; k < operands.size(); ++k) {
        values[k] = convert(builder, {convert(builder, operands[k], type), type}, wide);
    }
    if ((op == Op::add || op == Op::subtract) && jit::is_real(type.type) && builder.kernel().math != Math::strict) {
        const Value fused =
            fuse(builder, op, {values[0], type, operands[0].may_fuse}, {values[1], type, operands[1].may_fuse});
        if (fused != jit::no_value) return fused;
    }
    const Value result =
        builder.emit(op, compares ? Type::boolean : wide.type, {values[0], values[1], values[2], values[3]});
    return compares ? result : convert(builder, {result, wide}, type);
}

} // namespace lambent::dsl
