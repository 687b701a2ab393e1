#pragma once

#include <cstdint>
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
    std::uint16_t bits_ = 0;
};

} // namespace detail

/// IEEE 754 binary16. Arithmetic on two of them is done in `float` and rounded.
using Half = detail::ShortFloat<detail::Format::half>;

/// The upper half of a `float`. Arithmetic on two of them is done in `float` and rounded.
using BFloat16 = detail::ShortFloat<detail::Format::bfloat16>;

} // namespace lambent
