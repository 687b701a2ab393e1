#pragma once

#include <lambent/detail/record.hpp>
#include <lambent/half.hpp>
#include <lambent/vec.hpp>

#include <bit>
#include <type_traits>
#include <utility>

// Including <complex> would take as long as all the rest, and a program that names the type includes it anyway. This is
// how libstdc++ declares it.
namespace std {
template <class T>
class complex; // NOLINT(readability-identifier-naming,bugprone-std-namespace-modification)
} // namespace std

namespace lambent {

template <class T>
class Var;

namespace detail {

/// False, but not until a template is instantiated.
template <class...>
inline constexpr bool never = false;

// A plug-in that has a unique symbol can never be unloaded, and g++ makes one of each inline variable, and of each
// static in an inline function, whose address is taken. So the headers have none but these, which are hidden.
template <class...>
struct [[gnu::visibility("hidden")]] Identity {
    static inline char byte = 0;
};

/// An address that is particular to the types of the arguments.
template <class... T>
const void* identity_of(const T&... /*unused*/) {
    return &Identity<T...>::byte;
}

template <class T>
concept Short = std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>;

/// A type that fits one value of the IR.
template <class T>
concept Number = ((std::is_arithmetic_v<T> || std::is_enum_v<T>) && sizeof(T) <= 8) || Short<T>;

template <class T>
struct Plain {
    using type = T;
    static constexpr bool traced = false;
};
template <class T>
struct Plain<Var<T>> {
    using type = T;
    static constexpr bool traced = true;
};

/// What an argument would be without tracing: T, for a T or a Var<T> with any qualifiers.
template <class A>
using PlainOf = typename Plain<std::remove_cvref_t<A>>::type;

template <class A>
concept Traced = Plain<std::remove_cvref_t<A>>::traced;

template <class T>
inline constexpr int vec_size = 0;
template <class T, int N>
inline constexpr int vec_size<Vec<T, N>> = N;

template <class T>
inline constexpr bool is_complex = false;
template <class T>
inline constexpr bool is_complex<std::complex<T>> = true;

template <class A>
concept ComplexOperand = is_complex<PlainOf<A>>;
template <class A>
concept NumberOperand = Number<PlainOf<A>>;
template <class A>
concept IntegerOperand = NumberOperand<A> && (std::is_integral_v<PlainOf<A>> || std::is_enum_v<PlainOf<A>>);
template <class A>
concept VecOperand = vec_size<PlainOf<A>> > 0;

/// Two Vecs of one size, or two complex numbers, which convert number by number.
template <class A, class B>
concept Alike =
    (VecOperand<A> && vec_size<PlainOf<A>> == vec_size<PlainOf<B>>) || (ComplexOperand<A> && ComplexOperand<B>);

/// Numbers, of which at least one is traced.
template <class... A>
concept TracedNumbers = (NumberOperand<A> && ...) && (Traced<A> || ...);
/// Numbers, of which none is traced.
template <class... A>
concept HostNumbers = (Number<std::remove_cvref_t<A>> && ...);
/// Numbers and at least one Vec, traced or not.
template <class... A>
concept Vecs = ((NumberOperand<A> || VecOperand<A>) && ...) && (VecOperand<A> || ...);

template <class A, class... Rest>
struct Common {
    using type = A;
};
template <class A, class B, class... Rest>
struct Common<A, B, Rest...> : Common<decltype(std::declval<A>() + std::declval<B>()), Rest...> {};
template <class A, class... Rest>
struct Common<A, A, Rest...> : Common<A, Rest...> {};

/// The type that `?:` gives to these operands.
template <class... A>
using CommonOf = typename Common<PlainOf<A>...>::type;

/// Integers of which one may be negative, although their common type is unsigned.
template <class A, class B>
concept LosesSign = IntegerOperand<A> && IntegerOperand<B> && std::is_unsigned_v<CommonOf<A, B>> &&
                    (std::is_signed_v<PlainOf<A>> || std::is_signed_v<PlainOf<B>>);

/// The type that a function of <cmath> gives to these operands: integers count as `double`.
template <class... A>
using RealOf = CommonOf<std::conditional_t<IntegerOperand<A>, double, A>...>;

template <Number T>
constexpr Scalar scalar_of() {
    if constexpr (Short<T>)
        return {Type::u16, T::format};
    else if constexpr (std::is_enum_v<T>)
        return scalar_of<std::underlying_type_t<T>>();
    else if constexpr (std::is_same_v<T, bool>)
        return {Type::boolean};
    else if constexpr (std::is_floating_point_v<T>)
        return {sizeof(T) == 4 ? Type::f32 : Type::f64};
    else
        return {Type(int(Type::i8) + (2 * std::countr_zero(sizeof(T))) + int(std::is_unsigned_v<T>))};
}

/// The unsigned integer with the size of T.
template <class T>
using BitsOf = std::conditional_t<sizeof(T) == 1, std::uint8_t,
                                  std::conditional_t<sizeof(T) == 2, std::uint16_t,
                                                     std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>>;

} // namespace detail
} // namespace lambent
