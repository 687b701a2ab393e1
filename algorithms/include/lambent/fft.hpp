#pragma once

// Discrete Fourier transforms of any length, with NumPy's signs and scaling. They run along the last axis, or along an
// axis, or several in braces, given last. An expression is fused into the first pass. They work in `double` for
// `double`s and integers, and otherwise in `float`. An `_into` form writes to `out`, which may be the source.

#include <lambent/reduce.hpp>

#include <complex>

namespace lambent {
namespace detail {

enum class Fourier : std::uint8_t { forward, inverse, of_reals, to_reals };

/// `length` is that of the reals that Fourier::to_reals gives, if the user has said.
Strided fourier_tree(const Destination& out, const Tree& tree, Scalar part, Fourier kind, Axes axes, const Size* length,
                     HostCall call);

template <class E>
using FourierPartOf = std::conditional_t<IntegerOperand<ValueOf<E>>, double, PartOf<ValueOf<E>>>;

template <Fourier Kind, class E, class... Out>
auto transformed(const E& source, Axes axes, const Size* length, HostCall call, const Out&... out) {
    static_assert(Number<ValueOf<E>> || (is_complex<ValueOf<E>> && Kind != Fourier::of_reals),
                  "lambent: a transform needs real or complex numbers, and rfft real ones");
    using Part = FourierPartOf<E>;
    using T = std::conditional_t<Kind == Fourier::to_reals, Part, std::complex<Part>>;
    return Array<T, rank_of<E>>(
        fourier_tree(destination_of<T>(out...), tree_of(source), scalar_of<Part>(), Kind, axes, length, call));
}

} // namespace detail

#define LAMBENT_DETAIL_FOURIER(name, kind)                                                                             \
    template <detail::ArrayLike E>                                                                                     \
    auto name(const E& source, detail::Axes axes = -1, detail::Location location = detail::here()) {                   \
        return detail::transformed<detail::Fourier::kind>(source, axes, nullptr, {#name "()", location});              \
    }                                                                                                                  \
    template <class T, detail::ArrayLike E>                                                                            \
    void name##_into(const Array<T, detail::rank_of<E>>& out, const E& source, detail::Axes axes = -1,                 \
                     detail::Location location = detail::here()) {                                                     \
        detail::transformed<detail::Fourier::kind>(source, axes, nullptr, {#name "_into()", location}, out);           \
    }

// Element k is the sum of `x[j] * exp(-2 pi i j k / n)`.
LAMBENT_DETAIL_FOURIER(fft, forward)
// With the other sign, and divided by n.
LAMBENT_DETAIL_FOURIER(ifft, inverse)
// Of real numbers, and along the last of the axes only the first `n / 2 + 1` elements.
LAMBENT_DETAIL_FOURIER(rfft, of_reals)

#undef LAMBENT_DETAIL_FOURIER

/// The inverse of `rfft`, with `n` real numbers along the last of the axes. There the source is cut, or padded with
/// zeros, to `n / 2 + 1` elements.
template <detail::ArrayLike E>
auto irfft(const E& source, detail::Size n, detail::Axes axes = -1, detail::Location location = detail::here()) {
    return detail::transformed<detail::Fourier::to_reals>(source, axes, &n, {"irfft()", location});
}

/// For m elements along the last axis, n is `2 * (m - 1)`.
template <detail::ArrayLike E>
auto irfft(const E& source, detail::Location location = detail::here()) {
    return detail::transformed<detail::Fourier::to_reals>(source, -1, nullptr, {"irfft()", location});
}

template <class T, detail::ArrayLike E>
void irfft_into(const Array<T, detail::rank_of<E>>& out, const E& source, detail::Size n, detail::Axes axes = -1,
                detail::Location location = detail::here()) {
    detail::transformed<detail::Fourier::to_reals>(source, axes, &n, {"irfft_into()", location}, out);
}

} // namespace lambent
