// The host's conversions to and from Half and BFloat16. They are the interpreter's, so that both give the same bits.

#include "jit/src/evaluate.hpp"

#include <lambent/half.hpp>

#include <bit>
#include <cmath>

namespace lambent::detail {

std::uint16_t narrow_float(Format format, float value) {
    static const jit::Evaluator to_half = jit::evaluator(Op::to_half, Type::u16, Type::f32);
    static const jit::Evaluator to_bfloat16 = jit::evaluator(Op::to_bfloat16, Type::u16, Type::f32);
    return static_cast<std::uint16_t>(
        (format == Format::half ? to_half : to_bfloat16)(std::bit_cast<std::uint32_t>(value), 0, 0));
}

std::uint16_t narrow_float(Format format, double value) {
    // Rounding to odd on the way keeps the second rounding from going wrong on a tie that the first one made.
    const auto nearest = static_cast<float>(value);
    auto bits = std::bit_cast<std::uint32_t>(nearest);
    if (std::abs(nearest) > std::abs(value)) --bits;
    if (nearest != value) bits |= 1;
    return narrow_float(format, std::bit_cast<float>(bits));
}

float widen_float(Format format, std::uint16_t bits) {
    static const jit::Evaluator from_half = jit::evaluator(Op::from_half, Type::f32, Type::u16);
    return std::bit_cast<float>(
        static_cast<std::uint32_t>(format == Format::half ? from_half(bits, 0, 0) : std::uint64_t{bits} << 16));
}

} // namespace lambent::detail
