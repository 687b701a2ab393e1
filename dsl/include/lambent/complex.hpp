#pragma once

// Arithmetic on a Var of std::complex<float> or std::complex<double>. The other operand may be real, or from the host.
// The result has `double` parts if any operand has.

#include <lambent/math.hpp>

namespace lambent {
namespace detail {

template <class T>
using Complex = Var<std::complex<T>>;

template <class T>
struct ComplexMath {
    static Complex<T> multiply(const Complex<T>& a, const Complex<T>& b);
    static Complex<T> divide(const Complex<T>& a, const Complex<T>& b);
    static Complex<T> exp(const Complex<T>& z);
    static Complex<T> log(const Complex<T>& z);
    static Complex<T> sqrt(const Complex<T>& z);
    static Complex<T> pow(const Complex<T>& z, const Complex<T>& exponent);
    static Complex<T> pow(const Complex<T>& z, const Index& exponent);
};
extern template struct ComplexMath<float>;
extern template struct ComplexMath<double>;

/// Real or complex numbers, of which one is complex and one is traced.
template <class... A>
concept Complexes =
    ((NumberOperand<A> || ComplexOperand<A>) && ...) && (ComplexOperand<A> || ...) && (Traced<A> || ...);

template <class... A>
using PartOf = std::conditional_t<
    ((std::is_same_v<PlainOf<A>, double> || std::is_same_v<PlainOf<A>, std::complex<double>>) || ...), double, float>;

template <class T, class Re, class Im>
Complex<T> complex_of(Re&& re, Im&& im) {
    Complex<T> z{Unbound{}};
    Members<std::complex<T>>::fill(z, std::forward<Re>(re), std::forward<Im>(im));
    return z;
}

template <class T, class A>
Complex<T> to_complex(A&& value) {
    if constexpr (ComplexOperand<A>)
        return variable<std::complex<T>>(std::forward<A>(value));
    else
        return complex_of<T>(std::forward<A>(value), fixed(T{}));
}

} // namespace detail

// A real operand leaves the imaginary part as it is, with the sign of its zero.
#define LAMBENT_DETAIL_COMPLEX_OPERATOR(symbol, complex_left, complex_right, both)                                     \
    template <class A, class B>                                                                                        \
        requires detail::Complexes<A, B>                                                                               \
    auto operator symbol(A&& a, B&& b) {                                                                               \
        using T = detail::PartOf<A, B>;                                                                                \
        const auto p = detail::to_complex<T>(std::forward<A>(a));                                                      \
        const auto q = detail::to_complex<T>(std::forward<B>(b));                                                      \
        [[maybe_unused]] const Var<T>&p_re = p.parts[0], &p_im = p.parts[1], &q_re = q.parts[0], &q_im = q.parts[1];   \
        if constexpr (!detail::ComplexOperand<B>)                                                                      \
            return complex_left;                                                                                       \
        else if constexpr (!detail::ComplexOperand<A>)                                                                 \
            return complex_right;                                                                                      \
        else                                                                                                           \
            return both;                                                                                               \
    }                                                                                                                  \
    template <class T, class B>                                                                                        \
        requires detail::Complexes<detail::Complex<T>, B>                                                              \
    detail::Complex<T>& operator symbol## = (detail::Complex<T> & a, B && b) {                                         \
        return a = a symbol std::forward<B>(b);                                                                        \
    }

LAMBENT_DETAIL_COMPLEX_OPERATOR(+, detail::complex_of<T>(p_re + q_re, p_im), detail::complex_of<T>(p_re + q_re, q_im),
                                detail::complex_of<T>(p_re + q_re, p_im + q_im))
LAMBENT_DETAIL_COMPLEX_OPERATOR(-, detail::complex_of<T>(p_re - q_re, p_im), detail::complex_of<T>(p_re - q_re, -q_im),
                                detail::complex_of<T>(p_re - q_re, p_im - q_im))
LAMBENT_DETAIL_COMPLEX_OPERATOR(*, detail::complex_of<T>(p_re* q_re, p_im* q_re),
                                detail::complex_of<T>(p_re* q_re, p_re* q_im), detail::ComplexMath<T>::multiply(p, q))
LAMBENT_DETAIL_COMPLEX_OPERATOR(/, detail::complex_of<T>(p_re / q_re, p_im / q_re),
                                detail::ComplexMath<T>::divide(p, q), detail::ComplexMath<T>::divide(p, q))

#undef LAMBENT_DETAIL_COMPLEX_OPERATOR

template <class A, class B>
    requires detail::Complexes<A, B>
Var<bool> operator==(A&& a, B&& b) {
    const auto p = detail::to_complex<detail::PartOf<A, B>>(std::forward<A>(a));
    const auto q = detail::to_complex<detail::PartOf<A, B>>(std::forward<B>(b));
    return detail::record<bool>(detail::Op::bit_and, p.parts[0] == q.parts[0], p.parts[1] == q.parts[1]);
}

template <class A, class B>
    requires detail::Complexes<A, B>
Var<bool> operator!=(A&& a, B&& b) {
    return !(std::forward<A>(a) == std::forward<B>(b));
}

template <class T>
detail::Complex<T> operator+(const detail::Complex<T>& z) {
    return z;
}

template <class T>
detail::Complex<T> operator-(const detail::Complex<T>& z) {
    return detail::complex_of<T>(-z.parts[0], -z.parts[1]);
}

/// A real or complex number as a complex one of type C.
template <detail::ComplexOperand C, class A>
    requires detail::Complexes<C, A>
Var<C> cast(A&& value) {
    return detail::to_complex<detail::PartOf<C>>(std::forward<A>(value));
}

#define LAMBENT_DETAIL_COMPLEX_FUNCTION(name, Result, ...)                                                             \
    template <class T>                                                                                                 \
    Result name(const detail::Complex<T>& z) {                                                                         \
        [[maybe_unused]] const Var<T>&re = z.parts[0], &im = z.parts[1];                                               \
        return __VA_ARGS__;                                                                                            \
    }

// As in <complex>. The branch cuts follow the sign of a zero, and `abs` overflows only if its result does.
LAMBENT_DETAIL_COMPLEX_FUNCTION(imag, Var<T>, z.imag())
LAMBENT_DETAIL_COMPLEX_FUNCTION(abs, Var<T>, hypot(re, im))
LAMBENT_DETAIL_COMPLEX_FUNCTION(arg, Var<T>, atan2(im, re))
LAMBENT_DETAIL_COMPLEX_FUNCTION(norm, Var<T>, (re * re) + (im * im))
LAMBENT_DETAIL_COMPLEX_FUNCTION(conj, detail::Complex<T>, detail::complex_of<T>(re, -im))
LAMBENT_DETAIL_COMPLEX_FUNCTION(exp, detail::Complex<T>, detail::ComplexMath<T>::exp(z))
LAMBENT_DETAIL_COMPLEX_FUNCTION(log, detail::Complex<T>, detail::ComplexMath<T>::log(z))
LAMBENT_DETAIL_COMPLEX_FUNCTION(sqrt, detail::Complex<T>, detail::ComplexMath<T>::sqrt(z))

#undef LAMBENT_DETAIL_COMPLEX_FUNCTION

/// With an exponent of integer type it is a few products.
template <class A, class B>
    requires detail::Complexes<A, B>
detail::Complex<detail::PartOf<A, B>> pow(A&& base, B&& exponent) {
    using T = detail::PartOf<A, B>;
    const auto z = detail::to_complex<T>(std::forward<A>(base));
    if constexpr (detail::IntegerOperand<B>)
        return detail::ComplexMath<T>::pow(z, detail::converted<std::int64_t>(std::forward<B>(exponent)));
    else
        return detail::ComplexMath<T>::pow(z, detail::to_complex<T>(std::forward<B>(exponent)));
}

/// The complex number with this magnitude and angle.
template <class A, class B>
    requires detail::TracedNumbers<A, B>
auto polar(A&& magnitude, B&& angle) {
    using T = detail::WideOf<std::conditional_t<detail::IntegerOperand<A>, B, A>, B>;
    const Var<T> length = detail::converted<T>(std::forward<A>(magnitude));
    const auto [sine, cosine] = sincos(detail::converted<T>(std::forward<B>(angle)));
    return detail::complex_of<T>(length * cosine, length * sine);
}

// This outranks the standard library's, which would make a complex number of Vars.
template <detail::Number T>
auto polar(const Var<T>& magnitude, const Var<T>& angle) {
    return polar<const Var<T>&, const Var<T>&>(magnitude, angle);
}

} // namespace lambent
