#pragma once

// The functions of <cmath>, under their own names, for Vars, Vecs and plain numbers.

#include <lambent/conditions.hpp>
#include <lambent/detail/rules.hpp>

#include <cmath>
#include <concepts>

namespace lambent {
namespace detail {

// Exact functions that are built from other operations, for `float` and `double`.
template <class T>
struct Exact {
    static Var<bool> isnan(const Var<T>& x);
    static Var<bool> isinf(const Var<T>& x);
    static Var<bool> isfinite(const Var<T>& x);
    static Var<bool> isnormal(const Var<T>& x);
    static Var<bool> signbit(const Var<T>& x);
    static Var<int> ilogb(const Var<T>& x);
    static Var<T> logb(const Var<T>& x);
    static Var<T> fdim(const Var<T>& x, const Var<T>& y);
    static Var<T> nextafter(const Var<T>& x, const Var<T>& toward);
    static Var<T> lerp(const Var<T>& from, const Var<T>& to, const Var<T>& part);
    static Var<T> ldexp(const Var<T>& x, const Var<int>& exponent);
    static Var<T> frexp(const Var<T>& x, Var<int>& exponent);
};
extern template struct Exact<float>;
extern template struct Exact<double>;

/// The type that a function of these operands is computed in.
template <class... A>
using WideOf = std::conditional_t<std::is_same_v<RealOf<A...>, double>, double, float>;

template <Number T>
constexpr bool is_nan(T value) {
    if constexpr (IntegerOperand<T>)
        return false;
    else
        return __builtin_isnan(static_cast<double>(value));
}

/// An integer as a T, or the nearest value of that type where it is on the wrong side of the sign.
template <class T, class A>
constexpr auto saturated(A&& value) {
    using From = PlainOf<A>;
    constexpr bool rises = std::is_signed_v<From> && std::is_unsigned_v<T>;
    constexpr bool falls = std::is_unsigned_v<From> && std::is_signed_v<T> && sizeof(From) == sizeof(T);
    constexpr From limit = rises ? From{} : static_cast<From>(std::numeric_limits<T>::max());
    if constexpr (!rises && !falls)
        return cast<T>(value);
    else if constexpr (Traced<A>)
        return converted<T>(record<From>(rises ? Op::max : Op::min, value, fixed(limit)));
    else
        return static_cast<T>((rises ? value < limit : value > limit) ? limit : value);
}

/// As `saturated`, but a host number keeps its place among the kernel's numbers.
template <class T, class A>
Var<T> saturated_operand(A&& value) {
    if constexpr (Traced<A> || !std::is_lvalue_reference_v<A>)
        return converted<T>(saturated<T>(value));
    else
        return saturated<T>(converted<PlainOf<A>>(value));
}

} // namespace detail

/// Extends a function to Vecs.
#define LAMBENT_DETAIL_FOR_VECS(name)                                                                                  \
    template <class... A>                                                                                              \
        requires detail::Vecs<A...>                                                                                    \
    constexpr auto name(A&&... operands) {                                                                             \
        return LAMBENT_DETAIL_MAP_COMPONENTS(name(std::forward<Part>(part)...), std::forward<A>(operands)...);         \
    }

/// A function of `count` reals: `body` for Vars, and the standard library's for plain numbers.
#define LAMBENT_DETAIL_FUNCTION(name, count, ...)                                                                      \
    template <class... A>                                                                                              \
        requires(sizeof...(A) == (count) && detail::TracedNumbers<A...>)                                               \
    auto name(A&&... operands) {                                                                                       \
        return __VA_ARGS__;                                                                                            \
    }                                                                                                                  \
    template <detail::Short T, std::same_as<T>... Rest>                                                                \
    auto name(T first, Rest... rest) {                                                                                 \
        const auto result = name(static_cast<float>(first), static_cast<float>(rest)...);                              \
        return std::conditional_t<std::is_same_v<decltype(result), const float>, T, decltype(result)>(result);         \
    }                                                                                                                  \
    LAMBENT_DETAIL_FOR_VECS(name)

#define LAMBENT_DETAIL_OPERATION(name, count, op)                                                                      \
    using std::name;                                                                                                   \
    LAMBENT_DETAIL_FUNCTION(name, count,                                                                               \
                            detail::record<detail::RealOf<A...>>(detail::Op::op, std::forward<A>(operands)...))
#define LAMBENT_DETAIL_REAL(name, count) LAMBENT_DETAIL_OPERATION(name, count, name)
#define LAMBENT_DETAIL_EXACT(name, count, Result)                                                                      \
    using std::name;                                                                                                   \
    LAMBENT_DETAIL_FUNCTION(name, count,                                                                               \
                            detail::converted<Result>(detail::Exact<detail::WideOf<A...>>::name(                       \
                                detail::converted<detail::WideOf<A...>>(std::forward<A>(operands))...)))
#define LAMBENT_DETAIL_ROUNDED(name, rounding, Result)                                                                 \
    using std::name;                                                                                                   \
    LAMBENT_DETAIL_FUNCTION(name, 1, cast<Result>(rounding(std::forward<A>(operands)...)))

// clang-format off
LAMBENT_DETAIL_REAL(sqrt, 1)    LAMBENT_DETAIL_REAL(cbrt, 1)     LAMBENT_DETAIL_REAL(hypot, 2)
LAMBENT_DETAIL_REAL(pow, 2)     LAMBENT_DETAIL_REAL(fma, 3)      LAMBENT_DETAIL_REAL(copysign, 2)
LAMBENT_DETAIL_REAL(floor, 1)   LAMBENT_DETAIL_REAL(ceil, 1)     LAMBENT_DETAIL_REAL(trunc, 1)
LAMBENT_DETAIL_REAL(round, 1)   LAMBENT_DETAIL_REAL(rint, 1)     LAMBENT_DETAIL_REAL(fmod, 2)
LAMBENT_DETAIL_REAL(exp, 1)     LAMBENT_DETAIL_REAL(exp2, 1)     LAMBENT_DETAIL_REAL(expm1, 1)
LAMBENT_DETAIL_REAL(log, 1)     LAMBENT_DETAIL_REAL(log2, 1)     LAMBENT_DETAIL_REAL(log10, 1)
LAMBENT_DETAIL_REAL(log1p, 1)   LAMBENT_DETAIL_REAL(atan2, 2)    LAMBENT_DETAIL_REAL(remainder, 2)
LAMBENT_DETAIL_REAL(sin, 1)     LAMBENT_DETAIL_REAL(cos, 1)      LAMBENT_DETAIL_REAL(tan, 1)
LAMBENT_DETAIL_REAL(asin, 1)    LAMBENT_DETAIL_REAL(acos, 1)     LAMBENT_DETAIL_REAL(atan, 1)
LAMBENT_DETAIL_REAL(sinh, 1)    LAMBENT_DETAIL_REAL(cosh, 1)     LAMBENT_DETAIL_REAL(tanh, 1)
LAMBENT_DETAIL_REAL(asinh, 1)   LAMBENT_DETAIL_REAL(acosh, 1)    LAMBENT_DETAIL_REAL(atanh, 1)
LAMBENT_DETAIL_REAL(erf, 1)     LAMBENT_DETAIL_REAL(erfc, 1)
LAMBENT_DETAIL_REAL(tgamma, 1)  LAMBENT_DETAIL_REAL(lgamma, 1)

LAMBENT_DETAIL_OPERATION(fabs, 1, abs)  LAMBENT_DETAIL_OPERATION(nearbyint, 1, rint)
LAMBENT_DETAIL_OPERATION(fmin, 2, min)  LAMBENT_DETAIL_OPERATION(fmax, 2, max)

LAMBENT_DETAIL_EXACT(isnan, 1, bool)     LAMBENT_DETAIL_EXACT(isinf, 1, bool)    LAMBENT_DETAIL_EXACT(isfinite, 1, bool)
LAMBENT_DETAIL_EXACT(isnormal, 1, bool)  LAMBENT_DETAIL_EXACT(signbit, 1, bool)  LAMBENT_DETAIL_EXACT(ilogb, 1, int)
LAMBENT_DETAIL_EXACT(logb, 1, detail::RealOf<A...>)  LAMBENT_DETAIL_EXACT(nextafter, 2, detail::WideOf<A...>)
LAMBENT_DETAIL_EXACT(fdim, 2, detail::RealOf<A...>)  LAMBENT_DETAIL_EXACT(lerp, 3, detail::RealOf<A...>)

LAMBENT_DETAIL_ROUNDED(lround, round, long)  LAMBENT_DETAIL_ROUNDED(llround, round, long long)
LAMBENT_DETAIL_ROUNDED(lrint, rint, long)    LAMBENT_DETAIL_ROUNDED(llrint, rint, long long)
    // clang-format on

    /// 1 / sqrt(x).
    template <class T>
    requires std::is_arithmetic_v<T>
detail::RealOf<T> rsqrt(T x) {
    return 1 / std::sqrt(x);
}
LAMBENT_DETAIL_FUNCTION(rsqrt, 1, detail::record<detail::RealOf<A...>>(detail::Op::rsqrt, std::forward<A>(operands)...))

using std::abs;
LAMBENT_DETAIL_FUNCTION(abs, 1,
                        detail::record<decltype(+std::declval<detail::CommonOf<A...>>())>(detail::Op::abs,
                                                                                          std::forward<A>(operands)...))

template <class A, class B, class C>
    requires detail::TracedNumbers<A, B, C>
Var<detail::RealOf<A, B, C>> hypot(A&& x, B&& y, C&& z) {
    return hypot(
        hypot(cast<detail::RealOf<A, B, C>>(std::forward<A>(x)), cast<detail::RealOf<A, B, C>>(std::forward<B>(y))),
        cast<detail::RealOf<A, B, C>>(std::forward<C>(z)));
}

using std::ldexp;
template <class A, detail::IntegerOperand B>
    requires detail::TracedNumbers<A, B>
Var<detail::RealOf<A>> ldexp(A&& x, B&& exponent) {
    using Wide = detail::WideOf<A>;
    return detail::converted<detail::RealOf<A>>(detail::Exact<Wide>::ldexp(
        detail::converted<Wide>(std::forward<A>(x)), detail::converted<int>(std::forward<B>(exponent))));
}

using std::scalbn;
template <class A, detail::IntegerOperand B>
    requires detail::TracedNumbers<A, B>
Var<detail::RealOf<A>> scalbn(A&& x, B&& exponent) {
    return ldexp(std::forward<A>(x), std::forward<B>(exponent));
}

/// As in `<cmath>`, but with a reference for the second result, since a Var has no address.
template <std::floating_point T>
Var<T> frexp(const Var<T>& x, Var<int>& exponent) {
    return detail::Exact<T>::frexp(x, exponent);
}
template <std::floating_point T>
T frexp(T x, int& exponent) {
    return std::frexp(x, &exponent);
}

/// Likewise.
template <std::floating_point T>
Var<T> modf(const Var<T>& x, Var<T>& whole) {
    const detail::LibraryScope library;
    const Var<T> value = x; // `whole` may be x itself
    whole = trunc(value);
    return detail::standing_in(copysign(select(isinf(value), T{0}, value - whole), value), value);
}
template <std::floating_point T>
T modf(T x, T& whole) {
    return std::modf(x, &whole);
}

/// The sine and the cosine of x.
template <class A, class T>
    requires detail::NumberOperand<A> && detail::NumberOperand<T> && (detail::Traced<T> || std::is_floating_point_v<T>)
void sincos(const A& x, T& sine, T& cosine) {
    const auto first = sin(x), second = cos(x); // either result may be x itself
    sine = first;
    cosine = second;
}

/// The same as a pair, for `auto [sine, cosine] = sincos(x)`.
template <detail::NumberOperand A>
auto sincos(const A& x) {
    return std::pair{sin(x), cos(x)};
}

/// `min` and `max` take mixed types, and ignore a single NaN. A signed and an unsigned integer compare by value; their
/// `min` is signed, and their `max` unsigned. The overloads for one type outrank the standard library's.
#define LAMBENT_DETAIL_EXTREMUM(name, symbol, Holder)                                                                  \
    template <class A, class B>                                                                                        \
        requires(detail::NumberOperand<A> && detail::NumberOperand<B>) || detail::Vecs<A, B>                           \
    constexpr auto name(A&& a, B&& b) {                                                                                \
        if constexpr (detail::Vecs<A, B>) {                                                                            \
            return LAMBENT_DETAIL_MAP_COMPONENTS(name(std::forward<Part>(part)...), std::forward<A>(a),                \
                                                 std::forward<B>(b));                                                  \
        } else if constexpr (detail::LosesSign<A, B>) {                                                                \
            using T = Holder<detail::CommonOf<A, B>>;                                                                  \
            if constexpr (detail::TracedNumbers<A, B>) {                                                               \
                const Var<T> first = detail::saturated_operand<T>(std::forward<A>(a));                                 \
                return detail::record<T>(detail::Op::name, first, detail::saturated_operand<T>(std::forward<B>(b)));   \
            } else {                                                                                                   \
                return name<T, T>(detail::saturated<T>(a), detail::saturated<T>(b));                                   \
            }                                                                                                          \
        } else if constexpr (detail::TracedNumbers<A, B>) {                                                            \
            return detail::record<detail::CommonOf<A, B>>(detail::Op::name, std::forward<A>(a), std::forward<B>(b));   \
        } else {                                                                                                       \
            const detail::CommonOf<A, B> first = a;                                                                    \
            const detail::CommonOf<A, B> second = b;                                                                   \
            return second symbol first || detail::is_nan(first) ? second : first;                                      \
        }                                                                                                              \
    }                                                                                                                  \
    template <class T>                                                                                                 \
        requires detail::NumberOperand<T> || detail::VecOperand<T>                                                     \
    constexpr auto name(const T& a, const T& b) {                                                                      \
        return name<const T&, const T&>(a, b);                                                                         \
    }

LAMBENT_DETAIL_EXTREMUM(min, <, std::make_signed_t)
LAMBENT_DETAIL_EXTREMUM(max, >, std::make_unsigned_t)

/// `min(max(x, low), high)`, except that a NaN stays one, as in std::clamp.
template <class A, class B, class C>
    requires(detail::NumberOperand<A> && detail::NumberOperand<B> && detail::NumberOperand<C>) || detail::Vecs<A, B, C>
constexpr auto clamp(A&& x, B&& low, C&& high) {
    if constexpr (detail::Vecs<A, B, C>) {
        return LAMBENT_DETAIL_MAP_COMPONENTS(clamp(std::forward<Part>(part)...), std::forward<A>(x),
                                             std::forward<B>(low), std::forward<C>(high));
    } else if constexpr (detail::IntegerOperand<A>) {
        return min(max(std::forward<A>(x), std::forward<B>(low)), std::forward<C>(high));
    } else if constexpr (detail::TracedNumbers<A, B, C>) {
        using T = detail::CommonOf<A, B, C>;
        const Var<T> value = detail::converted<T>(std::forward<A>(x));
        const Var<T> lowest = detail::converted<T>(std::forward<B>(low));
        const Var<T> highest = detail::converted<T>(std::forward<C>(high));
        const Var<T> raised = select(value < lowest, lowest, value);
        return select(highest < raised, highest, raised);
    } else {
        const auto clamped = min(max(x, low), high);
        return detail::is_nan(x) ? decltype(clamped)(x) : clamped;
    }
}
template <class T>
    requires detail::NumberOperand<T> || detail::VecOperand<T>
constexpr auto clamp(const T& x, const T& low, const T& high) {
    return clamp<const T&, const T&, const T&>(x, low, high);
}

/// The sum of the components' products, from x on.
template <detail::VecOperand A, detail::VecOperand B>
constexpr auto dot(const A& a, const B& b) {
    constexpr int size = detail::vec_size<detail::PlainOf<A>>;
    static_assert(size == detail::vec_size<detail::PlainOf<B>>, "lambent: the Vecs differ in size");
    return [&]<std::size_t... Axis>(std::index_sequence<Axis...>) {
        return (... + (detail::component<Axis>(a) * detail::component<Axis>(b)));
    }(std::make_index_sequence<size>{});
}

/// The cross product of two Vecs of three.
template <detail::VecOperand A, detail::VecOperand B>
constexpr auto cross(const A& a, const B& b) {
    static_assert(detail::vec_size<detail::PlainOf<A>> == 3 && detail::vec_size<detail::PlainOf<B>> == 3,
                  "lambent: cross needs Vecs of three");
    return decltype(a * b){(a.y * b.z) - (a.z * b.y), (a.z * b.x) - (a.x * b.z), (a.x * b.y) - (a.y * b.x)};
}

#undef LAMBENT_DETAIL_EXTREMUM
#undef LAMBENT_DETAIL_ROUNDED
#undef LAMBENT_DETAIL_EXACT
#undef LAMBENT_DETAIL_REAL
#undef LAMBENT_DETAIL_OPERATION
#undef LAMBENT_DETAIL_FUNCTION

} // namespace lambent
