#include <lambent/complex.hpp>

#include <complex>
#include <limits>
#include <numbers>

namespace lambent::detail {
namespace {

template <class T>
using Limits = std::numeric_limits<T>;

/// An even power of two that lifts any denormal well into the normal numbers.
template <class T>
constexpr T lift = sizeof(T) == 4 ? T(0x1p48) : T(0x1p106);

/// A power of two that brings a number in from either end of the range, so that sums of its parts lose nothing.
template <class T>
Var<T> scale_for(const Complex<T>& z) {
    const Var<T> size = max(abs(z.parts[0]), abs(z.parts[1]));
    return select(size > Limits<T>::max() / 4, T(0.25), select(size < Limits<T>::min() * lift<T>, lift<T>, T(1)));
}

} // namespace

template <class T>
Complex<T> ComplexMath<T>::multiply(const Complex<T>& a, const Complex<T>& b) {
    const auto& [p, q] = a.parts;
    const auto& [r, s] = b.parts;
    const Var<T> re = (p * r) - (q * s);
    return complex_of<T>(re, (p * s) + (q * r));
}

// Smith's method: the ratio of the divisor's smaller part to its larger takes the place of their squares.
template <class T>
Complex<T> ComplexMath<T>::divide(const Complex<T>& a, const Complex<T>& b) {
    const LibraryScope library;
    const Var<T> above = scale_for<T>(a), below = scale_for<T>(b);
    const Complex<T> top = a * above, bottom = b * below;
    // Turning both by a quarter makes the real part of the divisor its larger one.
    const Var<bool> turns = abs(bottom.parts[0]) < abs(bottom.parts[1]);
    const auto turned = [&](const Complex<T>& z) { return select(turns, complex_of<T>(z.parts[1], -z.parts[0]), z); };
    const Complex<T> x = turned(top), y = turned(bottom);
    const Var<T> quotient = y.parts[1] / y.parts[0];
    const Var<T> ratio = standing_in(select(y.parts[1] == 0, y.parts[1], quotient), quotient);
    const Var<T> divisor = y.parts[0] + (y.parts[1] * ratio);
    const Var<T> re = x.parts[0] + (x.parts[1] * ratio), im = x.parts[1] - (x.parts[0] * ratio);
    return complex_of<T>(re, im) / divisor * (below / above);
}

template <class T>
Complex<T> ComplexMath<T>::exp(const Complex<T>& z) {
    const LibraryScope library;
    const auto& [re, im] = z.parts;
    // Near overflow the magnitude is applied in two halves, since a small sine may bring it back.
    const Var<bool> is_large = re > T(Limits<T>::max_exponent - 2) * std::numbers::ln2_v<T>;
    const Var<T> size = lambent::exp(select(is_large, re / 2, re));
    const Complex<T> w = polar(size, im) * select(is_large, size, T(1));
    return complex_of<T>(w.parts[0], standing_in(select(im == 0, im, w.parts[1]), w.parts[1]));
}

template <class T>
Complex<T> ComplexMath<T>::log(const Complex<T>& z) {
    const LibraryScope library;
    const Var<T> scale = scale_for<T>(z);
    const Var<T> shift = select(scale == 1, T(0), select(scale < 1, std::log(T(0.25)), std::log(lift<T>)));
    return complex_of<T>(lambent::log(abs(z * scale)) - shift, arg(z));
}

template <class T>
Complex<T> ComplexMath<T>::sqrt(const Complex<T>& z) {
    const LibraryScope library;
    const Var<T> scale = scale_for<T>(z);
    const Complex<T> w = z * scale;
    const auto& [re, im] = w.parts;
    const Var<T> larger = select(isinf(im), Limits<T>::infinity(), lambent::sqrt((abs(re) + abs(w)) / 2));
    const Var<T> smaller = select(larger == 0 || isinf(im), larger, abs(im) / (2 * larger));
    const Var<bool> is_left = re < 0;
    const Complex<T> root =
        complex_of<T>(select(is_left, smaller, larger), copysign(select(is_left, larger, smaller), im));
    return standing_in(root, polar(lambent::sqrt(abs(w)), arg(w) / 2)) / lambent::sqrt(scale);
}

template <class T>
Complex<T> ComplexMath<T>::pow(const Complex<T>& z, const Complex<T>& exponent) {
    const LibraryScope library;
    const Complex<T> general = exp(exponent * log(z));
    const Complex<T> result =
        select(exponent == 0, to_complex<T>(1), select(z == 0 && exponent.parts[0] > 0, to_complex<T>(0), general));
    return standing_in(result, select(z == 0, select(exponent == 1, z, result), general));
}

template <class T>
Complex<T> ComplexMath<T>::pow(const Complex<T>& z, const Index& exponent) {
    const LibraryScope library;
    Var<std::uint64_t> rest = abs(exponent);
    Complex<T> result = select((rest & 1) != 0, z, to_complex<T>(1)), square = z;
    const auto take_bit = [&] {
        rest >>= 1;
        square *= square;
        result = select((rest & 1) != 0, result * square, result);
    };
    // With a small constant, only the products that it needs are left.
    for (int bit = 1; bit < 4; ++bit) take_bit();
    LAMBENT_WHILE (rest > 1) take_bit();
    LAMBENT_IF (exponent < 0) {
        result = 1 / result;
    }
    return result;
}

template struct ComplexMath<float>;
template struct ComplexMath<double>;

} // namespace lambent::detail
