// The exact functions of <cmath> that are no operation of the IR, written in the kernel language.

#include <lambent/bit.hpp>

#include <climits>

namespace lambent::detail {
namespace {

template <class T>
struct Real {
    using Limits = std::numeric_limits<T>;
    using Bits = BitsOf<T>;
    static constexpr int fraction_bits = Limits::digits - 1;
    static constexpr int bias = Limits::max_exponent - 1;
    static constexpr Bits sign = Bits{1} << ((8 * sizeof(T)) - 1);

    static Var<Bits> bits(const Var<T>& x) { return lambent::bit_cast<Bits>(detached(x)); }
    static Var<Bits> magnitude(const Var<T>& x) { return bits(x) & ~sign; }

    /// 2 to a power in the normal range.
    static Var<T> power(const Var<int>& exponent) {
        return lambent::bit_cast<T>(cast<Bits>(exponent + bias) << fraction_bits);
    }

    /// The exponent of a finite number other than 0.
    static Var<int> exponent(const Var<T>& x) {
        const Var<Bits> size = magnitude(x);
        const Var<int> field = cast<int>(size >> fraction_bits);
        return select(field == 0, bit_width(size) - fraction_bits, field) - bias;
    }

    /// The same value, but no longer a product that a sum would fuse with.
    static Var<T> rounded(const Var<T>& x) { return x; }
};

} // namespace

template <class T>
Var<bool> Exact<T>::isnan(const Var<T>& x) {
    const LibraryScope library;
    return Real<T>::magnitude(x) > std::bit_cast<BitsOf<T>>(std::numeric_limits<T>::infinity());
}

template <class T>
Var<bool> Exact<T>::isinf(const Var<T>& x) {
    const LibraryScope library;
    return Real<T>::magnitude(x) == std::bit_cast<BitsOf<T>>(std::numeric_limits<T>::infinity());
}

template <class T>
Var<bool> Exact<T>::isfinite(const Var<T>& x) {
    const LibraryScope library;
    return Real<T>::magnitude(x) < std::bit_cast<BitsOf<T>>(std::numeric_limits<T>::infinity());
}

template <class T>
Var<bool> Exact<T>::isnormal(const Var<T>& x) {
    const LibraryScope library;
    return isfinite(x) && Real<T>::magnitude(x) >= std::bit_cast<BitsOf<T>>(std::numeric_limits<T>::min());
}

template <class T>
Var<bool> Exact<T>::signbit(const Var<T>& x) {
    const LibraryScope library;
    return Real<T>::bits(x) >= Real<T>::sign;
}

template <class T>
Var<int> Exact<T>::ilogb(const Var<T>& x) {
    const LibraryScope library;
    const Var<int> special = select(isnan(x), FP_ILOGBNAN, select(isinf(x), INT_MAX, FP_ILOGB0));
    return select(isfinite(x) && x != 0, Real<T>::exponent(x), special);
}

template <class T>
Var<T> Exact<T>::logb(const Var<T>& x) {
    const LibraryScope library;
    const Var<T> finite = select(x == 0, -std::numeric_limits<T>::infinity(), cast<T>(Real<T>::exponent(x)));
    return select(isfinite(x), finite, abs(detached(x)));
}

template <class T>
Var<T> Exact<T>::fdim(const Var<T>& x, const Var<T>& y) {
    const LibraryScope library;
    return select(x <= y, T{0}, x - y);
}

template <class T>
Var<T> Exact<T>::nextafter(const Var<T>& x, const Var<T>& toward) {
    const LibraryScope library;
    const Var<BitsOf<T>> bits = Real<T>::bits(x);
    const Var<T> neighbour = lambent::bit_cast<T>(select((x < toward) == (x > 0), bits + 1, bits - 1));
    const Var<T> moved = select(x == 0, copysign(std::numeric_limits<T>::denorm_min(), toward), neighbour);
    return standing_in(select(isnan(x), x, select(isnan(toward) || x == toward, toward, moved)), x);
}

template <class T>
Var<T> Exact<T>::lerp(const Var<T>& from, const Var<T>& to, const Var<T>& part) {
    // As <cmath> requires: exact at both ends, monotonic, and bounded between them.
    const LibraryScope library;
    const Var<T> across_zero = Real<T>::rounded(part * to) + Real<T>::rounded((1 - part) * from);
    const Var<T> near = from + Real<T>::rounded(part * (to - from));
    const Var<T> bounded = select(select((part > 1) == (to > from), to<near, to> near), near, to);
    const Var<bool> crosses = (from <= 0 && to >= 0) || (from >= 0 && to <= 0);
    return standing_in(select(crosses, across_zero, select(part == 1, to, bounded)), near);
}

template <class T>
Var<T> Exact<T>::ldexp(const Var<T>& x, const Var<int>& exponent) {
    // The fraction goes to its final exponent in two products, of which only the second can round.
    const LibraryScope library;
    constexpr int bias = Real<T>::bias;
    Var<int> own;
    const Var<T> fraction = frexp(x, own);
    const Var<int> total =
        clamp(own + clamp(exponent, -4 * bias, 4 * bias), -bias - (2 * Real<T>::fraction_bits), bias + 2);
    const Var<int> half = total / 2;
    const Var<int> scale = clamp(exponent, 2 - (2 * bias), 2 * bias);
    return standing_in(Real<T>::rounded(fraction * Real<T>::power(half) * Real<T>::power(total - half)),
                       x * Real<T>::power(scale / 2) * Real<T>::power(scale - (scale / 2)));
}

template <class T>
Var<T> Exact<T>::frexp(const Var<T>& x, Var<int>& exponent) {
    const LibraryScope library;
    using Bits = BitsOf<T>;
    constexpr Bits fraction_mask = (Bits{1} << Real<T>::fraction_bits) - 1;
    const Var<T> value = x;
    const Var<bool> ordinary = isfinite(value) && value != 0;
    const Var<Bits> bits = Real<T>::magnitude(value);
    const Var<Bits> normalised = bits << max(Real<T>::fraction_bits + 1 - bit_width(bits), 0);
    const Var<T> fraction = lambent::bit_cast<T>((normalised & fraction_mask) | std::bit_cast<Bits>(T{0.5}));
    exponent = select(ordinary, Real<T>::exponent(value) + 1, 0);
    const Var<int> half = exponent / 2;
    return standing_in(select(ordinary, copysign(fraction, value), value),
                       value * Real<T>::power(-half) * Real<T>::power(half - exponent));
}

template struct Exact<float>;
template struct Exact<double>;

} // namespace lambent::detail
