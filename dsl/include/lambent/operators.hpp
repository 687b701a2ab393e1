#pragma once

// Operators and conversions. On Vars they have the type and value that they have on plain numbers.

#include <lambent/struct.hpp>

namespace lambent {
namespace detail {

template <std::size_t Axis, class A>
constexpr auto&& component_or_number(A&& value) {
    if constexpr (VecOperand<A>)
        return component<Axis>(std::forward<A>(value));
    else
        return std::forward<A>(value);
}

/// Applies `f` to each component of the Vecs among its operands. The result is traced if any operand is.
template <class F, class... A>
constexpr auto map_components(F f, A&&... operands) {
    constexpr int size = (vec_size<PlainOf<A>> | ...);
    static_assert(((!VecOperand<A> || vec_size<PlainOf<A>> == size) && ...), "lambent: the Vecs differ in size");
    const auto one = [&]<std::size_t Axis>(std::integral_constant<std::size_t, Axis>) {
        return f(component_or_number<Axis>(std::forward<A>(operands))...);
    };
    using Component = decltype(one(std::integral_constant<std::size_t, 0>{}));
    using Host = Vec<PlainOf<Component>, size>;
    return [&]<std::size_t... Axis>(std::index_sequence<Axis...>) {
        return std::conditional_t<Traced<Component>, Var<Host>, Host>{
            one(std::integral_constant<std::size_t, Axis>{})...};
    }(std::make_index_sequence<size>{});
}

} // namespace detail

/// Extends a function or operator of numbers to Vecs. `expression` applies it to the pack `part`.
#define LAMBENT_DETAIL_MAP_COMPONENTS(expression, ...)                                                                 \
    ::lambent::detail::map_components([]<class... Part>(Part&&... part) { return expression; }, __VA_ARGS__)

#define LAMBENT_DETAIL_VEC_OPERATOR(symbol)                                                                            \
    template <class A, class B>                                                                                        \
        requires detail::Vecs<A, B>                                                                                    \
    constexpr auto operator symbol(A&& a, B&& b) {                                                                     \
        const auto apply = []<class P, class Q>(P&& p, Q&& q) {                                                        \
            return std::forward<P>(p) symbol std::forward<Q>(q);                                                       \
        };                                                                                                             \
        return detail::map_components(apply, std::forward<A>(a), std::forward<B>(b));                                  \
    }

// The result's type is deduced, because clang before 16 substitutes a declared one before it checks the constraint.
#define LAMBENT_DETAIL_ARITHMETIC(symbol, op)                                                                          \
    template <class A, class B>                                                                                        \
        requires detail::TracedNumbers<A, B> && requires(detail::PlainOf<A> p, detail::PlainOf<B> q) { p symbol q; }   \
    auto operator symbol(A&& a, B&& b) {                                                                               \
        using Result = decltype(std::declval<detail::PlainOf<A>>() symbol std::declval<detail::PlainOf<B>>());         \
        return detail::record<Result>(detail::Op::op, std::forward<A>(a), std::forward<B>(b));                         \
    }                                                                                                                  \
    LAMBENT_DETAIL_VEC_OPERATOR(symbol)                                                                                \
    template <detail::VecOperand A, class B>                                                                           \
        requires detail::Vecs<A, B>                                                                                    \
    constexpr A& operator symbol## = (A & a, B && b) {                                                                 \
        a = a symbol std::forward<B>(b);                                                                               \
        return a;                                                                                                      \
    }

LAMBENT_DETAIL_ARITHMETIC(+, add)
LAMBENT_DETAIL_ARITHMETIC(-, subtract)
LAMBENT_DETAIL_ARITHMETIC(*, multiply)
LAMBENT_DETAIL_ARITHMETIC(/, divide)
LAMBENT_DETAIL_ARITHMETIC(%, modulo)
LAMBENT_DETAIL_ARITHMETIC(&, bit_and)
LAMBENT_DETAIL_ARITHMETIC(|, bit_or)
LAMBENT_DETAIL_ARITHMETIC(^, bit_xor)
LAMBENT_DETAIL_ARITHMETIC(<<, shift_left)
LAMBENT_DETAIL_ARITHMETIC(>>, shift_right)

#define LAMBENT_DETAIL_COMPARISON(symbol, op, First, first, Second, second)                                            \
    template <class A, class B>                                                                                        \
        requires detail::TracedNumbers<A, B>                                                                           \
    Var<bool> operator symbol(A&& a, B&& b) {                                                                          \
        return detail::record<detail::CommonOf<A, B>, bool>(detail::Op::op, std::forward<First>(first),                \
                                                            std::forward<Second>(second));                             \
    }

LAMBENT_DETAIL_COMPARISON(==, equal, A, a, B, b)
LAMBENT_DETAIL_COMPARISON(!=, not_equal, A, a, B, b)
LAMBENT_DETAIL_COMPARISON(<, less, A, a, B, b)
LAMBENT_DETAIL_COMPARISON(<=, less_equal, A, a, B, b)
LAMBENT_DETAIL_COMPARISON(>, less, B, b, A, a)
LAMBENT_DETAIL_COMPARISON(>=, less_equal, B, b, A, a)
LAMBENT_DETAIL_VEC_OPERATOR(<)
LAMBENT_DETAIL_VEC_OPERATOR(<=)
LAMBENT_DETAIL_VEC_OPERATOR(>)
LAMBENT_DETAIL_VEC_OPERATOR(>=)

template <detail::VecOperand A, detail::VecOperand B>
    requires(detail::Traced<A> || detail::Traced<B>)
Var<bool> operator!=(A&& a, B&& b) {
    Var<bool> differ;
    const auto compare = [&](std::size_t, const auto& p, const auto& q) {
        detail::initialize(differ, detail::record<bool>(detail::Op::bit_or, differ, p != q));
    };
    detail::each_leaf(compare, 0, a, b);
    return differ;
}

template <detail::VecOperand A, detail::VecOperand B>
    requires(detail::Traced<A> || detail::Traced<B>)
Var<bool> operator==(A&& a, B&& b) {
    return detail::record<bool>(detail::Op::bit_not, a != b);
}

#define LAMBENT_DETAIL_UNARY_OF(symbol, Parameter, ...)                                                                \
    template <detail::Number T, class Result = decltype(symbol std::declval<T>())>                                     \
    Var<Result> operator symbol(Parameter a) {                                                                         \
        static_assert(#symbol[0] != '~' || !std::is_same_v<T, bool>,                                                   \
                      "lambent: ~ flips every bit of a condition, so the result is always true; use ! to negate it");  \
        using A [[maybe_unused]] = Parameter;                                                                          \
        return __VA_ARGS__;                                                                                            \
    }
#define LAMBENT_DETAIL_UNARY(symbol, body)                                                                             \
    LAMBENT_DETAIL_UNARY_OF(symbol, const Var<T>&, body)                                                               \
    LAMBENT_DETAIL_UNARY_OF(symbol, Var<T>&&, body)                                                                    \
    template <detail::VecOperand A>                                                                                    \
    constexpr auto operator symbol(const A& a) {                                                                       \
        return detail::map_components([](const auto& part) { return symbol part; }, a);                                \
    }

LAMBENT_DETAIL_UNARY(+, detail::converted<Result>(a))
LAMBENT_DETAIL_UNARY(-, detail::record<Result>(detail::Op::negate, std::forward<A>(a)))
LAMBENT_DETAIL_UNARY(~, detail::record<Result>(detail::Op::bit_not, std::forward<A>(a)))
LAMBENT_DETAIL_UNARY(!, detail::record<Result>(detail::Op::bit_not, std::forward<A>(a)))

#undef LAMBENT_DETAIL_UNARY
#undef LAMBENT_DETAIL_UNARY_OF
#undef LAMBENT_DETAIL_COMPARISON
#undef LAMBENT_DETAIL_ARITHMETIC
#undef LAMBENT_DETAIL_VEC_OPERATOR

/// Converts a number, or each component of a Vec, to T. From a real to an integer it saturates, and NaN gives 0.
template <detail::Number T, class A>
    requires detail::NumberOperand<A> || detail::VecOperand<A>
constexpr auto cast(A&& value) {
    if constexpr (detail::VecOperand<A>) {
        return LAMBENT_DETAIL_MAP_COMPONENTS(cast<T>(std::forward<Part>(part)...), std::forward<A>(value));
    } else if constexpr (detail::Traced<A> && detail::IntegerOperand<A>) {
        return detail::converted<T>(std::forward<A>(value));
    } else if constexpr (detail::Traced<A>) {
        return detail::converted<T>(value); // As a named value, so that a product is rounded here.
    } else {
        return detail::host_cast<T>(value);
    }
}

/// Converts a Vec to the Vec type V.
template <detail::VecOperand V, detail::VecOperand A>
constexpr auto cast(A&& value) {
    return cast<typename detail::Members<V>::Element>(std::forward<A>(value));
}

using std::bit_cast;

/// The number of type T with the same bits.
template <detail::Number T, detail::Number From>
Var<T> bit_cast(const Var<From>& value, detail::Location location = detail::here()) {
    static_assert(sizeof(T) == sizeof(From) && !std::is_same_v<T, bool> && !std::is_same_v<From, bool>,
                  "lambent: bit_cast needs two types of one size, and neither may be bool");
    detail::locate(location);
    return detail::record<T>(detail::Op::bit_cast, value);
}

} // namespace lambent
