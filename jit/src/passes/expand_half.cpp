// The only real arithmetic here is exact and needs no denormals, so neither Math::fast nor the target can change it.

#include "jit/src/passes/expand.hpp"
#include "jit/src/passes/expand_support.hpp"

namespace lambent::jit {
namespace {

// Bit patterns of an f32, and of a half.
constexpr std::int64_t single_magnitude = 0x7fffffff;
constexpr std::int64_t single_infinity = 0x7f800000;
constexpr std::int64_t half_sign = 0x8000;
constexpr std::int64_t half_infinity = 0x7c00;
constexpr std::int64_t half_nan = 0x7e00;
constexpr std::int64_t least_normal_half = 0x0400;
constexpr int extra_fraction_bits = 13;
constexpr std::int64_t extra_bias = std::int64_t{127 - 15} << 23;

/// `bits >> count`, rounded to nearest even.
Value shift_rounded(Builder& out, Value bits, int count) {
    const Value odd = compute_with(out, Op::bit_and, compute_with(out, Op::shift_right, bits, count), 1);
    const Value nudged = compute_with(out, Op::add, out.compute(Op::add, {bits, odd}), (1 << (count - 1)) - 1);
    return compute_with(out, Op::shift_right, nudged, count);
}

Value from_half(Builder& out, Value half) {
    const Value bits = out.cast(Type::u32, half);
    const Value magnitude = compute_with(out, Op::bit_and, bits, half_sign - 1);
    const Value widened = compute_with(out, Op::shift_left, magnitude, extra_fraction_bits);
    const Value normal = compute_with(out, Op::add, widened, extra_bias);
    const Value special = compute_with(out, Op::bit_or, widened, single_infinity);
    const Value denormal = reinterpret(out, Type::u32, scale(out, out.cast(Type::f32, magnitude), 0x1p-24));

    const Value large = out.select(compute_with(out, Op::less, magnitude, half_infinity), normal, special);
    const Value result = out.select(compute_with(out, Op::less, magnitude, least_normal_half), denormal, large);
    const Value sign = compute_with(out, Op::shift_left, compute_with(out, Op::bit_and, bits, half_sign), 16);
    return reinterpret(out, Type::f32, out.compute(Op::bit_or, {result, sign}));
}

Value to_half(Builder& out, Value single) {
    const Value bits = reinterpret(out, Type::u32, single);
    const Value magnitude = compute_with(out, Op::bit_and, bits, single_magnitude);
    const Value rounded =
        shift_rounded(out, compute_with(out, Op::subtract, magnitude, extra_bias), extra_fraction_bits);
    const Value normal = compute_with(out, Op::min, rounded, half_infinity);
    const Value units = out.compute(Op::rint, {scale(out, reinterpret(out, Type::f32, magnitude), 0x1p24)});
    const Value denormal = out.cast(Type::u32, units);

    const Value is_denormal =
        compute_with(out, Op::less, magnitude, extra_bias + (least_normal_half << extra_fraction_bits));
    const Value is_number = compute_with(out, Op::less_equal, magnitude, single_infinity);
    const Value number = out.select(is_denormal, denormal, normal);
    const Value result = out.select(is_number, number, out.integer(Type::u32, half_nan));
    const Value sign = compute_with(out, Op::bit_and, compute_with(out, Op::shift_right, bits, 16), half_sign);
    return out.cast(Type::u16, out.compute(Op::bit_or, {result, sign}));
}

Value to_bfloat16(Builder& out, Value single) {
    constexpr std::int64_t quiet_bit = 0x40;
    const Value bits = reinterpret(out, Type::u32, single);
    const Value magnitude = compute_with(out, Op::bit_and, bits, single_magnitude);
    const Value is_number = compute_with(out, Op::less_equal, magnitude, single_infinity);
    const Value nan = compute_with(out, Op::bit_or, compute_with(out, Op::shift_right, bits, 16), quiet_bit);
    return out.cast(Type::u16, out.select(is_number, shift_rounded(out, bits, 16), nan));
}

} // namespace

void expand_half_conversions(Kernel& kernel) {
    Rewriter out(kernel);
    for (Value value = 0; value < out.old().size(); ++value) {
        const Instruction instruction = out.translate(value);
        switch (instruction.op) {
        case Op::from_half: out.map(value, from_half(out, instruction.operands[0])); break;
        case Op::to_half: out.map(value, to_half(out, instruction.operands[0])); break;
        case Op::to_bfloat16: out.map(value, to_bfloat16(out, instruction.operands[0])); break;
        default: out.keep(value);
        }
    }
}

} // namespace lambent::jit
