#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

namespace lambent {
namespace detail {

/// How the bits of a `u16` are read.
enum class Format : std::uint8_t { plain, half, bfloat16 };

std::uint16_t narrow_float(Format format, float value);
std::uint16_t narrow_float(Format format, double value);
float widen_float(Format format, std::uint16_t bits);

/// A 16-bit floating-point number. It converts to and from other numbers implicitly, rounding to nearest even.
template <Format F>
class ShortFloat {
public:
    static constexpr Format format = F;

    ShortFloat() = default;

    template <class T>
        requires std::is_arithmetic_v<T>
    ShortFloat(T value)
        : bits_(narrow_float(F, static_cast<std::conditional_t<std::is_same_v<T, double>, double, float>>(value))) {}

    template <Format Other>
    ShortFloat(ShortFloat<Other> value) : ShortFloat(static_cast<float>(value)) {}

    operator float() const { return widen_float(F, bits_); }

    ShortFloat operator+() const { return *this; }
    ShortFloat operator-() const { return -static_cast<float>(*this); }

// Templates, so that a ShortFloat with any other number takes the built-in operator on `float`.
#define LAMBENT_DETAIL_SHORT_FLOAT_OPERATOR(symbol)                                                                    \
    template <class T>                                                                                                 \
        requires std::is_same_v<T, ShortFloat>                                                                         \
    ShortFloat operator symbol(T other) const {                                                                        \
        return static_cast<float>(*this) symbol static_cast<float>(other);                                             \
    }                                                                                                                  \
    template <class T>                                                                                                 \
        requires std::is_convertible_v<T, float>                                                                       \
    ShortFloat& operator symbol## = (T other) {                                                                        \
        return *this = *this symbol other;                                                                             \
    }
    LAMBENT_DETAIL_SHORT_FLOAT_OPERATOR(+)
    LAMBENT_DETAIL_SHORT_FLOAT_OPERATOR(-)
    LAMBENT_DETAIL_SHORT_FLOAT_OPERATOR(*)
    LAMBENT_DETAIL_SHORT_FLOAT_OPERATOR(/)
#undef LAMBENT_DETAIL_SHORT_FLOAT_OPERATOR

private:
    friend std::numeric_limits<ShortFloat>;

    static constexpr ShortFloat from_bits(std::uint16_t half, std::uint16_t bfloat16) {
        ShortFloat number;
        number.bits_ = F == Format::half ? half : bfloat16;
        return number;
    }

    std::uint16_t bits_ = 0;
};

} // namespace detail

/// IEEE 754 binary16. Arithmetic on two of them is done in `float` and rounded.
using Half = detail::ShortFloat<detail::Format::half>;

/// The upper half of a `float`. Arithmetic on two of them is done in `float` and rounded.
using BFloat16 = detail::ShortFloat<detail::Format::bfloat16>;

} // namespace lambent

/// What is not named here is as for `float`.
template <lambent::detail::Format F>
// NOLINTNEXTLINE(bugprone-std-namespace-modification): it does depend on a type of ours.
class std::numeric_limits<lambent::detail::ShortFloat<F>> : public std::numeric_limits<float> {
    using Number = lambent::detail::ShortFloat<F>;
    static constexpr bool is_half = F == lambent::detail::Format::half;

public:
    static constexpr bool is_iec559 = is_half;
    static constexpr int digits = is_half ? 11 : 8;
    static constexpr int digits10 = is_half ? 3 : 2;
    static constexpr int max_digits10 = is_half ? 5 : 4;
    static constexpr int min_exponent = is_half ? -13 : -125;
    static constexpr int min_exponent10 = is_half ? -4 : -37;
    static constexpr int max_exponent = is_half ? 16 : 128;
    static constexpr int max_exponent10 = is_half ? 4 : 38;

    static constexpr Number min() noexcept { return Number::from_bits(0x0400, 0x0080); }
    static constexpr Number max() noexcept { return Number::from_bits(0x7bff, 0x7f7f); }
    static constexpr Number lowest() noexcept { return Number::from_bits(0xfbff, 0xff7f); }
    static constexpr Number epsilon() noexcept { return Number::from_bits(0x1400, 0x3c00); }
    static constexpr Number round_error() noexcept { return Number::from_bits(0x3800, 0x3f00); }
    static constexpr Number infinity() noexcept { return Number::from_bits(0x7c00, 0x7f80); }
    static constexpr Number quiet_NaN() noexcept { return Number::from_bits(0x7e00, 0x7fc0); }
    static constexpr Number signaling_NaN() noexcept { return Number::from_bits(0x7d00, 0x7fa0); }
    static constexpr Number denorm_min() noexcept { return Number::from_bits(0x0001, 0x0001); }
};
