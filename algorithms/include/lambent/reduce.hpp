#pragma once

// Reductions of arrays and expressions, whole or along axes. An expression is fused into the pass that reads it.
//
// A whole reduction waits and gives a host value. Along an axis, which counts from the end if it is negative, or along
// several in braces, it gives an array without those (of one element, if there was no other). An `_into` form writes to
// `out` and does not wait; for a whole reduction, `out` has one element.

#include <lambent/expression.hpp>

namespace lambent {
namespace detail {

/// The axes of a reduction, or by default all of them.
struct Axes {
    template <std::convertible_to<Size>... Axis>
    Axes(Axis... given) : list{Size(given)...}, count(sizeof...(Axis)) {}

    template <class T, T Axis>
    Axes(std::integral_constant<T, Axis> /*unused*/) : Axes(Axis) {}

    template <class Axis, std::size_t Count>
    explicit Axes(const Axis (&given)[Count]) : count(Count) {
        static_assert(Count <= max_rank, "lambent: an Array has 1 to 6 axes");
        for (std::size_t k = 0; k < Count; ++k) list[k] = Size(given[k]);
    }

    std::array<std::int64_t, max_rank> list{};
    std::size_t count;
};

/// Which element a reduction chooses, and what it tells of it.
struct Extreme {
    bool is_least = false;
    bool gives_position = false;
    bool skips_nan = false;
};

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

/// For numbers, the common type of the elements and the initial value.
template <class E, class Initial>
using FoldedOf = typename Folded<ValueOf<E>, Initial>::type;

/// The default type of an operator, which lets the name of an overloaded function such as `max` be one.
/// Only one overload takes these parameters; clang 14 cannot choose between two.
template <class T>
using OperatorOn = Var<T> (*)(Var<T>&, Var<T>&);

/// The types of combining values of type T by the operator F.
template <class T, class F>
struct Combined {
    using Result = T;
    using Working = T; ///< It holds both a T and a result.
};
template <class T, class F>
    requires(Number<T> || VecOperand<T>) && requires(const F& op, Var<T>& x) {
        requires NumberOperand<decltype(op(x, x))> || VecOperand<decltype(op(x, x))>;
    }
struct Combined<T, F> {
    using Result = PlainOf<std::invoke_result_t<const F&, Var<T>&, Var<T>&>>;
    using Working = CommonOf<T, Result>;
};

/// What is left of E, with elements of type T, when `Count` axes have been reduced.
template <class T, class E, int Count = 1>
using Reduced = Array<T, (rank_of<E> > Count ? rank_of<E> - Count : 1)>;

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
Strided sum_of(const Destination& out, E&& source, Axes axes, HostCall call) {
    constexpr bool widens = std::is_same_v<T, double> && std::is_same_v<TotalOf<E>, float>;
    return sum_tree(out, term_of(std::forward<E>(source)),
                    element_type<std::conditional_t<widens, double, TotalOf<E>>>(), axes, call);
}

template <Extreme Kind, class E>
Strided extreme_of(const Destination& out, const E& source, Axes axes, HostCall call) {
    static_assert(NumberOperand<ValueOf<E>> || (VecOperand<ValueOf<E>> && !Kind.gives_position),
                  "lambent: only numbers have an order; give reduce an operator for a struct");
    return extreme_tree(out, tree_of(source), Kind, axes, call);
}

/// The type of the result of `reduce` or a scan with an operator.
template <class E, class Initial, class F>
using ResultOf = typename Combined<FoldedOf<E, Initial>, F>::Result;

template <class T, class Initial>
Tree initial_tree(const Initial& initial) {
    if constexpr (VecOperand<Initial>)
        return tree_of(cast<T>(initial));
    else
        return tree_of(static_cast<T>(initial));
}

template <class E, class Initial, class F>
Strided reduce_of(const Destination& out, const E& source, const Initial& initial, F op, Axes axes, HostCall call) {
    using T = typename Combined<FoldedOf<E, Initial>, F>::Working;
    require_conversion<ValueOf<E>, T>();
    return reduce_tree(out, tree_of(source), initial_tree<T>(initial), erased<T, T, T>(std::move(op)), axes, call);
}

} // namespace detail

/// The sum of the elements, which is 0 if there are none. Integers are added in 64 bits, Half and BFloat16 in `float`,
/// and Vecs by component. Floating-point sums are pairwise, and give the same bits on every run on one device.
template <detail::ArrayLike E>
detail::TotalOf<E> sum(E&& source, detail::Location location = detail::here()) {
    using T = detail::TotalOf<E>;
    return detail::only_element<T>(
        detail::sum_of<T>(detail::fresh<T>(), std::forward<E>(source), {}, {"sum()", location}), location);
}

template <detail::ArrayLike E, std::convertible_to<detail::Size> Axis>
auto sum(E&& source, Axis axis, detail::Location location = detail::here()) {
    using T = detail::TotalOf<E>;
    return detail::Reduced<T, E>(
        detail::sum_of<T>(detail::fresh<T>(), std::forward<E>(source), axis, {"sum()", location}));
}

template <detail::ArrayLike E, std::convertible_to<detail::Size> Axis, std::size_t Count>
auto sum(E&& source, const Axis (&axes)[Count], detail::Location location = detail::here()) {
    using T = detail::TotalOf<E>;
    return detail::Reduced<T, E, Count>(
        detail::sum_of<T>(detail::fresh<T>(), std::forward<E>(source), detail::Axes(axes), {"sum()", location}));
}

/// Real numbers are added in `double`, if that is the type of `out`.
template <class T, int Rank, detail::ArrayLike E>
void sum_into(const Array<T, Rank>& out, E&& source, detail::Axes axes = {},
              detail::Location location = detail::here()) {
    detail::sum_of<T>(detail::destination_of<detail::TotalOf<E>>(out), std::forward<E>(source), axes,
                      {"sum_into()", location});
}

/// `initial` and then the elements in row-major order, combined by `op(a, b)` on Vars, in the type that it returns. It
/// must be associative and write nothing, but need not commute, and `initial` need not be its identity.
template <detail::ArrayLike E, class Initial = detail::ValueOf<E>,
          class F = detail::OperatorOn<detail::FoldedOf<E, Initial>>>
auto reduce(const E& source, const Initial& initial, F op, detail::Location location = detail::here()) {
    using T = detail::ResultOf<E, Initial, F>;
    return detail::only_element<T>(
        detail::reduce_of(detail::fresh<T>(), source, initial, std::move(op), {}, {"reduce()", location}), location);
}

template <detail::ArrayLike E, class Initial = detail::ValueOf<E>,
          class F = detail::OperatorOn<detail::FoldedOf<E, Initial>>, std::convertible_to<detail::Size> Axis>
auto reduce(const E& source, const Initial& initial, F op, Axis axis, detail::Location location = detail::here()) {
    using T = detail::ResultOf<E, Initial, F>;
    return detail::Reduced<T, E>(
        detail::reduce_of(detail::fresh<T>(), source, initial, std::move(op), axis, {"reduce()", location}));
}

template <detail::ArrayLike E, class Initial = detail::ValueOf<E>,
          class F = detail::OperatorOn<detail::FoldedOf<E, Initial>>, std::convertible_to<detail::Size> Axis,
          std::size_t Count>
auto reduce(const E& source, const Initial& initial, F op, const Axis (&axes)[Count],
            detail::Location location = detail::here()) {
    using T = detail::ResultOf<E, Initial, F>;
    return detail::Reduced<T, E, Count>(detail::reduce_of(detail::fresh<T>(), source, initial, std::move(op),
                                                          detail::Axes(axes), {"reduce()", location}));
}

template <class T, int Rank, detail::ArrayLike E, class Initial = detail::ValueOf<E>,
          class F = detail::OperatorOn<detail::FoldedOf<E, Initial>>>
void reduce_into(const Array<T, Rank>& out, const E& source, const Initial& initial, F op, detail::Axes axes = {},
                 detail::Location location = detail::here()) {
    detail::reduce_of(detail::destination_of<detail::ResultOf<E, Initial, F>>(out), source, initial, std::move(op),
                      axes, {"reduce_into()", location});
}

#define LAMBENT_DETAIL_EXTREME(name, Result, ...)                                                                      \
    template <detail::ArrayLike E>                                                                                     \
    Result name(const E& source, detail::Location location = detail::here()) {                                         \
        constexpr detail::Extreme kind{__VA_ARGS__};                                                                   \
        return detail::only_element<Result>(                                                                           \
            detail::extreme_of<kind>(detail::fresh<Result>(), source, {}, {#name "()", location}), location);          \
    }                                                                                                                  \
    template <detail::ArrayLike E, std::convertible_to<detail::Size> Axis>                                             \
    auto name(const E& source, Axis axis, detail::Location location = detail::here()) {                                \
        constexpr detail::Extreme kind{__VA_ARGS__};                                                                   \
        return detail::Reduced<Result, E>(                                                                             \
            detail::extreme_of<kind>(detail::fresh<Result>(), source, axis, {#name "()", location}));                  \
    }                                                                                                                  \
    template <detail::ArrayLike E, std::convertible_to<detail::Size> Axis, std::size_t Count>                          \
    auto name(const E& source, const Axis(&axes)[Count], detail::Location location = detail::here()) {                 \
        constexpr detail::Extreme kind{__VA_ARGS__};                                                                   \
        return detail::Reduced<Result, E, Count>(                                                                      \
            detail::extreme_of<kind>(detail::fresh<Result>(), source, detail::Axes(axes), {#name "()", location}));    \
    }                                                                                                                  \
    template <class T, int Rank, detail::ArrayLike E>                                                                  \
    void name##_into(const Array<T, Rank>& out, const E& source, detail::Axes axes = {},                               \
                     detail::Location location = detail::here()) {                                                     \
        constexpr detail::Extreme kind{__VA_ARGS__};                                                                   \
        detail::extreme_of<kind>(detail::destination_of<Result>(out), source, axes, {#name "_into()", location});      \
    }

// The least or greatest element, for Vecs by component. It is NaN if any is, and an error if there are no elements.
LAMBENT_DETAIL_EXTREME(reduce_min, detail::ValueOf<E>, .is_least = true)
LAMBENT_DETAIL_EXTREME(reduce_max, detail::ValueOf<E>, .is_least = false)

// The first position of that element, in row-major order among the axes that are reduced.
LAMBENT_DETAIL_EXTREME(argmin, std::int64_t, .is_least = true, .gives_position = true)
LAMBENT_DETAIL_EXTREME(argmax, std::int64_t, .gives_position = true)

// The same among the elements that are not NaN. If there are only NaNs, the value is NaN and the position a
// KernelError.
LAMBENT_DETAIL_EXTREME(nanmin, detail::ValueOf<E>, .is_least = true, .skips_nan = true)
LAMBENT_DETAIL_EXTREME(nanmax, detail::ValueOf<E>, .skips_nan = true)
LAMBENT_DETAIL_EXTREME(nanargmin, std::int64_t, .is_least = true, .gives_position = true, .skips_nan = true)
LAMBENT_DETAIL_EXTREME(nanargmax, std::int64_t, .gives_position = true, .skips_nan = true)

#undef LAMBENT_DETAIL_EXTREME

} // namespace lambent
