#pragma once

// Reductions of arrays and expressions, whole or along axes. An expression is fused into the pass that reads it.
//
// A whole reduction waits and gives a host value. Along an axis, which counts from the end if it is negative, or along
// several in braces, it gives an array without those (of one element, if there was no other). With `keepdims` after the
// axes, they stay, with an extent of 1. An `_into` form writes to `out` and does not wait; for a whole reduction, `out`
// has one element.

#include <lambent/expression.hpp>

namespace lambent {

/// Asks a reduction to keep the axes that it reduces.
struct KeepDims {
    explicit KeepDims() = default;
};
[[maybe_unused]] constexpr KeepDims keepdims;

namespace detail {

/// The axes of a reduction or a transform, or by default all of them.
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

    Axes kept() const {
        Axes same = *this;
        same.are_kept = true;
        return same;
    }

    std::array<std::int64_t, max_rank> list{};
    std::size_t count;
    bool are_kept = false;
};

/// Which element a reduction chooses, and what it tells of it.
struct Extreme {
    bool is_least = false;
    bool gives_position = false;
    bool skips_nan = false;
};

enum class Statistic : std::uint8_t { mean, variance, complex_variance, any, all, count };

/// It works in the type `total`.
Strided statistic_tree(const Destination& out, const Tree& tree, Statistic kind, const ElementType& total, Axes axes,
                       HostCall call);
Strided sum_tree(const Destination& out, const Tree& tree, const ElementType& total, Axes axes, HostCall call);
Strided extreme_tree(const Destination& out, const Tree& tree, Extreme kind, Axes axes, HostCall call);
Strided reduce_tree(const Destination& out, const Tree& tree, const Tree& initial, const Function& op, Axes axes,
                    HostCall call);

template <class T>
struct Total {
    static_assert(Number<T>,
                  "lambent: sum needs real or complex numbers or Vecs; give reduce an operator for a struct");
    using Integer = std::conditional_t<std::is_unsigned_v<T> && !std::is_same_v<T, bool>, std::uint64_t, std::int64_t>;
    using type = std::conditional_t<IntegerOperand<T>, Integer, std::conditional_t<Short<T>, float, T>>;
};
template <class T, int N>
struct Total<Vec<T, N>> {
    using type = Vec<typename Total<T>::type, N>;
};

template <class T>
struct Total<std::complex<T>> {
    using type = std::complex<T>;
};

/// The types of a mean and of a variance.
template <class T>
struct Average {
    static_assert(Number<T>, "lambent: an average needs numbers or Vecs");
    using Mean = WideOf<T>;
    using Spread = Mean;
};
template <class T, int N>
struct Average<Vec<T, N>> {
    using Mean = Vec<WideOf<T>, N>;
    using Spread = Mean;
};
template <class T>
struct Average<std::complex<T>> {
    using Mean = std::complex<T>;
    using Spread = T;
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
template <class T>
Destination destination_of() {
    return fresh<T>();
}
template <class T, class U, int Rank>
Destination destination_of(const Array<U, Rank>& out) {
    require_conversion<T, U>();
    return destination(out);
}

template <class T>
T only_element(Strided array, Location location) {
    return Array<T>(std::move(array)).read({0, location});
}

// Each of these is one kind of reduction. It gives the type of its result, and runs for a destination of type T.

struct Summing {
    template <class E>
    using Result = TotalOf<E>;

    template <class T, class E>
    static Strided run(const Destination& out, E&& source, Axes axes, HostCall call) {
        constexpr bool widens = std::is_same_v<T, double> && std::is_same_v<TotalOf<E>, float>;
        return sum_tree(out, term_of(std::forward<E>(source)),
                        element_type<std::conditional_t<widens, double, TotalOf<E>>>(), axes, call);
    }
};

template <Extreme Kind>
struct Choosing {
    template <class E>
    using Result = std::conditional_t<Kind.gives_position, std::int64_t, ValueOf<E>>;

    template <class T, class E>
    static Strided run(const Destination& out, const E& source, Axes axes, HostCall call) {
        static_assert(NumberOperand<ValueOf<E>> || (VecOperand<ValueOf<E>> && !Kind.gives_position),
                      "lambent: only numbers have an order; give reduce an operator for a struct");
        return extreme_tree(out, tree_of(source), Kind, axes, call);
    }
};

template <Statistic Kind>
struct Averaging {
    template <class E>
    using Result = std::conditional_t<Kind == Statistic::mean, typename Average<ValueOf<E>>::Mean,
                                      typename Average<ValueOf<E>>::Spread>;

    template <class T, class E>
    static Strided run(const Destination& out, const E& source, Axes axes, HostCall call) {
        using Mean = typename Average<ValueOf<E>>::Mean;
        constexpr bool widens = std::is_same_v<T, double> && std::is_same_v<Mean, float>;
        constexpr Statistic kind = Kind == Statistic::variance && is_complex<Mean> ? Statistic::complex_variance : Kind;
        return statistic_tree(out, tree_of(source), kind, element_type<std::conditional_t<widens, double, Mean>>(),
                              axes, call);
    }
};

template <Statistic Kind>
struct Testing {
    template <class E>
    using Result = std::conditional_t<Kind == Statistic::count, std::int64_t, bool>;

    template <class T, class E>
    static Strided run(const Destination& out, const E& source, Axes axes, HostCall call) {
        static_assert(Number<ValueOf<E>> || is_complex<ValueOf<E>>, "lambent: only a number is true or false");
        return statistic_tree(out, tree_of(source), Kind, element_type<Result<E>>(), axes, call);
    }
};

template <class Kind, int Rank, class E>
auto reduced(E&& source, Axes axes, HostCall call) {
    using T = typename Kind::template Result<E>;
    return Array<T, (Rank > 0 ? Rank : 1)>(Kind::template run<T>(fresh<T>(), std::forward<E>(source), axes, call));
}

template <class Kind, class T, int Rank, class E>
void reduce_to(const Array<T, Rank>& out, E&& source, Axes axes, HostCall call) {
    Kind::template run<T>(destination_of<typename Kind::template Result<E>>(out), std::forward<E>(source), axes, call);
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

#define LAMBENT_DETAIL_REDUCTION(name, ...)                                                                            \
    template <detail::ArrayLike E>                                                                                     \
    auto name(E&& source, detail::Location location = detail::here()) {                                                \
        return detail::reduced<__VA_ARGS__, 1>(std::forward<E>(source), {}, {#name "()", location})                    \
            .read({0, location});                                                                                      \
    }                                                                                                                  \
    template <detail::ArrayLike E, std::convertible_to<detail::Size> Axis>                                             \
    auto name(E&& source, Axis axis, detail::Location location = detail::here()) {                                     \
        return detail::reduced<__VA_ARGS__, detail::rank_of<E> - 1>(std::forward<E>(source), axis,                     \
                                                                    {#name "()", location});                           \
    }                                                                                                                  \
    template <detail::ArrayLike E, std::convertible_to<detail::Size> Axis, std::size_t Count>                          \
    auto name(E&& source, const Axis(&axes)[Count], detail::Location location = detail::here()) {                      \
        return detail::reduced<__VA_ARGS__, detail::rank_of<E> - int(Count)>(                                          \
            std::forward<E>(source), detail::Axes(axes), {#name "()", location});                                      \
    }                                                                                                                  \
    template <detail::ArrayLike E>                                                                                     \
    auto name(E&& source, detail::Axes axes, KeepDims, detail::Location location = detail::here()) {                   \
        return detail::reduced<__VA_ARGS__, detail::rank_of<E>>(std::forward<E>(source), axes.kept(),                  \
                                                                {#name "()", location});                               \
    }                                                                                                                  \
    template <detail::ArrayLike E>                                                                                     \
    auto name(E&& source, KeepDims, detail::Location location = detail::here()) {                                      \
        return lambent::name(std::forward<E>(source), {}, keepdims, location);                                         \
    }                                                                                                                  \
    template <class T, int Rank, detail::ArrayLike E>                                                                  \
    void name##_into(const Array<T, Rank>& out, E&& source, detail::Axes axes = {},                                    \
                     detail::Location location = detail::here()) {                                                     \
        detail::reduce_to<__VA_ARGS__>(out, std::forward<E>(source), axes, {#name "_into()", location});               \
    }                                                                                                                  \
    template <class T, int Rank, detail::ArrayLike E>                                                                  \
    void name##_into(const Array<T, Rank>& out, E&& source, detail::Axes axes, KeepDims,                               \
                     detail::Location location = detail::here()) {                                                     \
        lambent::name##_into(out, std::forward<E>(source), axes.kept(), location);                                     \
    }

// The sum of the elements, which is 0 if there are none. Integers are added in 64 bits, Half and BFloat16 in `float`,
// and Vecs by component; into a `double` array, real numbers are added in `double`. Floating-point sums are pairwise,
// and give the same bits on every run on one device.
LAMBENT_DETAIL_REDUCTION(sum, detail::Summing)

// The mean, and the mean squared distance from it. Integers count as `double`, and no elements give NaN.
LAMBENT_DETAIL_REDUCTION(mean, detail::Averaging<detail::Statistic::mean>)
LAMBENT_DETAIL_REDUCTION(variance, detail::Averaging<detail::Statistic::variance>)

// Whether any element is not zero, whether all are, and how many. A NaN is not zero.
LAMBENT_DETAIL_REDUCTION(any_of, detail::Testing<detail::Statistic::any>)
LAMBENT_DETAIL_REDUCTION(all_of, detail::Testing<detail::Statistic::all>)
LAMBENT_DETAIL_REDUCTION(count_nonzero, detail::Testing<detail::Statistic::count>)

// The least or greatest element, for Vecs by component. It is NaN if any is, and an error if there are no elements.
LAMBENT_DETAIL_REDUCTION(reduce_min, detail::Choosing<detail::Extreme{.is_least = true}>)
LAMBENT_DETAIL_REDUCTION(reduce_max, detail::Choosing<detail::Extreme{.is_least = false}>)

// The first position of that element, in row-major order among the axes that are reduced.
LAMBENT_DETAIL_REDUCTION(argmin, detail::Choosing<detail::Extreme{.is_least = true, .gives_position = true}>)
LAMBENT_DETAIL_REDUCTION(argmax, detail::Choosing<detail::Extreme{.gives_position = true}>)

// The same among the elements that are not NaN. If there are only NaNs, the value is NaN and the position a
// KernelError.
LAMBENT_DETAIL_REDUCTION(nanmin, detail::Choosing<detail::Extreme{.is_least = true, .skips_nan = true}>)
LAMBENT_DETAIL_REDUCTION(nanmax, detail::Choosing<detail::Extreme{.skips_nan = true}>)
LAMBENT_DETAIL_REDUCTION(nanargmin,
                         detail::Choosing<detail::Extreme{.is_least = true, .gives_position = true, .skips_nan = true}>)
LAMBENT_DETAIL_REDUCTION(nanargmax, detail::Choosing<detail::Extreme{.gives_position = true, .skips_nan = true}>)

#undef LAMBENT_DETAIL_REDUCTION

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

template <detail::ArrayLike E, class Initial = detail::ValueOf<E>,
          class F = detail::OperatorOn<detail::FoldedOf<E, Initial>>>
auto reduce(const E& source, const Initial& initial, F op, detail::Axes axes, KeepDims /*unused*/,
            detail::Location location = detail::here()) {
    using T = detail::ResultOf<E, Initial, F>;
    return Array<T, detail::rank_of<E>>(
        detail::reduce_of(detail::fresh<T>(), source, initial, std::move(op), axes.kept(), {"reduce()", location}));
}

template <detail::ArrayLike E, class Initial = detail::ValueOf<E>,
          class F = detail::OperatorOn<detail::FoldedOf<E, Initial>>>
auto reduce(const E& source, const Initial& initial, F op, KeepDims /*unused*/,
            detail::Location location = detail::here()) {
    return lambent::reduce(source, initial, std::move(op), {}, keepdims, location);
}

template <class T, int Rank, detail::ArrayLike E, class Initial = detail::ValueOf<E>,
          class F = detail::OperatorOn<detail::FoldedOf<E, Initial>>>
void reduce_into(const Array<T, Rank>& out, const E& source, const Initial& initial, F op, detail::Axes axes,
                 KeepDims /*unused*/, detail::Location location = detail::here()) {
    lambent::reduce_into(out, source, initial, std::move(op), axes.kept(), location);
}

} // namespace lambent
