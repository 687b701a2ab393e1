#pragma once

// Reductions of arrays and expressions, whole or along one axis. An expression is fused into the pass that reads it.
//
// A whole reduction waits and gives a host value. Along an axis, which counts from the end if it is negative, it gives
// an array without that axis (of one element, if there was no other). An `_into` form writes to `out` and does not
// wait; for a whole reduction, `out` has one element.

#include <lambent/expression.hpp>

namespace lambent {
namespace detail {

/// The axis of a reduction, or by default all of them.
struct Axes {
    Axes() = default;
    Axes(int only) : axis(only), all(false) {}

    int axis = 0;
    bool all = true;
};

enum class Extreme : std::uint8_t { min, max, argmin, argmax };

Strided sum_tree(const Destination& out, const Tree& tree, const ElementType& total, Axes axes, HostCall call);
Strided extreme_tree(const Destination& out, const Tree& tree, Extreme kind, Axes axes, HostCall call);
Strided reduce_tree(const Destination& out, const Tree& tree, const Tree& initial, const Function& op, Axes axes,
                    HostCall call);

template <class T>
struct Total {
    static_assert(Number<T>, "lambent: sum needs numbers or Vecs; give reduce an operator for a struct");
    using Integer = std::conditional_t<std::is_unsigned_v<T> && !std::is_same_v<T, bool>, std::uint64_t, std::int64_t>;
    using type = std::conditional_t<IntegerOperand<T>, Integer, std::conditional_t<Short<T>, float, T>>;
};
template <class T, int N>
struct Total<Vec<T, N>> {
    using type = Vec<typename Total<T>::type, N>;
};

/// The type of a sum of the elements of E.
template <class E>
using TotalOf = typename Total<ValueOf<E>>::type;

template <class T, class Initial>
struct Folded {
    using type = Initial;
};
template <Number T, Number Initial>
struct Folded<T, Initial> : Common<T, Initial> {};

/// The type that a user's operator works on: for numbers, the common type of the elements and the initial value.
template <class E, class Initial>
using FoldedOf = typename Folded<ValueOf<E>, Initial>::type;

/// What is left of E, with elements of type T, when one axis has been reduced.
template <class T, class E>
using Reduced = Array<T, (rank_of<E> > 1 ? rank_of<E> - 1 : 1)>;

template <class T>
Destination fresh() {
    return {element_type<T>()};
}

/// A destination for results of type T.
template <class T, class U, int Rank>
Destination destination_of(const Array<U, Rank>& out) {
    require_conversion<T, U>();
    return destination(out);
}

template <class T>
T only_element(Strided array, Location location) {
    return Array<T>(std::move(array)).read({0, location});
}

template <class T, class E>
Strided sum_of(const Destination& out, const E& source, Axes axes, HostCall call) {
    constexpr bool widens = std::is_same_v<T, double> && std::is_same_v<TotalOf<E>, float>;
    return sum_tree(out, tree_of(source), element_type<std::conditional_t<widens, double, TotalOf<E>>>(), axes, call);
}

template <Extreme Kind, class E>
Strided extreme_of(const Destination& out, const E& source, Axes axes, HostCall call) {
    static_assert(NumberOperand<ValueOf<E>> || (VecOperand<ValueOf<E>> && Kind <= Extreme::max),
                  "lambent: only numbers have an order; give reduce an operator for a struct");
    return extreme_tree(out, tree_of(source), Kind, axes, call);
}

template <class E, class Initial, class F>
Strided reduce_of(const Destination& out, const E& source, const Initial& initial, F op, Axes axes, HostCall call) {
    using T = FoldedOf<E, Initial>;
    require_conversion<ValueOf<E>, T>();
    return reduce_tree(out, tree_of(source), tree_of(static_cast<T>(initial)), erased<T, T, T>(std::move(op)), axes,
                       call);
}

} // namespace detail

/// The sum of the elements, which is 0 if there are none. Integers are added in 64 bits, Half and BFloat16 in `float`,
/// and Vecs by component. Floating-point sums are pairwise, and give the same bits on every run on one device.
template <detail::ArrayLike E>
detail::TotalOf<E> sum(const E& source, detail::Location location = detail::here()) {
    using T = detail::TotalOf<E>;
    return detail::only_element<T>(detail::sum_of<T>(detail::fresh<T>(), source, {}, {"sum()", location}), location);
}

template <detail::ArrayLike E>
auto sum(const E& source, int axis, detail::Location location = detail::here()) {
    using T = detail::TotalOf<E>;
    return detail::Reduced<T, E>(detail::sum_of<T>(detail::fresh<T>(), source, axis, {"sum()", location}));
}

/// Real numbers are added in `double`, if that is the type of `out`.
template <class T, int Rank, detail::ArrayLike E>
void sum_into(const Array<T, Rank>& out, const E& source, detail::Axes axis = {},
              detail::Location location = detail::here()) {
    detail::sum_of<T>(detail::destination_of<detail::TotalOf<E>>(out), source, axis, {"sum_into()", location});
}

/// `initial` and then the elements in row-major order, combined by `op(a, b)` on Vars. It must be associative and
/// write nothing, but need not commute, and `initial` need not be its identity.
template <detail::ArrayLike E, class Initial = detail::ValueOf<E>, class F>
auto reduce(const E& source, const Initial& initial, F op, detail::Location location = detail::here()) {
    using T = detail::FoldedOf<E, Initial>;
    return detail::only_element<T>(
        detail::reduce_of(detail::fresh<T>(), source, initial, std::move(op), {}, {"reduce()", location}), location);
}

template <detail::ArrayLike E, class Initial = detail::ValueOf<E>, class F>
auto reduce(const E& source, const Initial& initial, F op, int axis, detail::Location location = detail::here()) {
    using T = detail::FoldedOf<E, Initial>;
    return detail::Reduced<T, E>(
        detail::reduce_of(detail::fresh<T>(), source, initial, std::move(op), axis, {"reduce()", location}));
}

template <class T, int Rank, detail::ArrayLike E, class Initial = detail::ValueOf<E>, class F>
void reduce_into(const Array<T, Rank>& out, const E& source, const Initial& initial, F op, detail::Axes axis = {},
                 detail::Location location = detail::here()) {
    detail::reduce_of(detail::destination_of<detail::FoldedOf<E, Initial>>(out), source, initial, std::move(op), axis,
                      {"reduce_into()", location});
}

#define LAMBENT_DETAIL_EXTREME(name, kind, Result)                                                                     \
    template <detail::ArrayLike E>                                                                                     \
    Result name(const E& source, detail::Location location = detail::here()) {                                         \
        return detail::only_element<Result>(                                                                           \
            detail::extreme_of<detail::Extreme::kind>(detail::fresh<Result>(), source, {}, {#name "()", location}),    \
            location);                                                                                                 \
    }                                                                                                                  \
    template <detail::ArrayLike E>                                                                                     \
    detail::Reduced<Result, E> name(const E& source, int axis, detail::Location location = detail::here()) {           \
        return detail::Reduced<Result, E>(                                                                             \
            detail::extreme_of<detail::Extreme::kind>(detail::fresh<Result>(), source, axis, {#name "()", location})); \
    }                                                                                                                  \
    template <class T, int Rank, detail::ArrayLike E>                                                                  \
    void name##_into(const Array<T, Rank>& out, const E& source, detail::Axes axis = {},                               \
                     detail::Location location = detail::here()) {                                                     \
        detail::extreme_of<detail::Extreme::kind>(detail::destination_of<Result>(out), source, axis,                   \
                                                  {#name "_into()", location});                                        \
    }

// The least or greatest element, for Vecs by component. NaNs are ignored unless there is nothing else, and it is an
// error if there are no elements.
LAMBENT_DETAIL_EXTREME(reduce_min, min, detail::ValueOf<E>)
LAMBENT_DETAIL_EXTREME(reduce_max, max, detail::ValueOf<E>)

// The first position of that element: in row-major order, or along the axis.
LAMBENT_DETAIL_EXTREME(argmin, argmin, std::int64_t)
LAMBENT_DETAIL_EXTREME(argmax, argmax, std::int64_t)

#undef LAMBENT_DETAIL_EXTREME

} // namespace lambent
