#pragma once

// Expressions and arrays that are made from positions, or from pieces of others. A shape is an integer, integers in
// braces, or the `shape()` of an array.

#include <lambent/launch.hpp>
#include <lambent/reduce.hpp>

namespace lambent {
namespace detail {

/// The index along one axis of a shape, laid over that shape.
Tree index_tree(const Domain& shape, int axis, HostCall call);

/// With no axis, `source` counts as flat.
Tree take_tree(const Typed& source, const Tree& indices, const std::int64_t* axis, HostCall call);

Strided concatenate_trees(const Destination& out, const std::vector<Tree>& parts, std::int64_t axis, HostCall call);

template <class D>
concept ExtentLike = DomainLike<D> && !std::is_same_v<D, Grid>;

template <int>
using IndexFor = std::int64_t;

template <class F, class Axes>
struct OverIndices;
template <class F, int... Axis>
struct OverIndices<F, std::integer_sequence<int, Axis...>> {
    static_assert(std::is_invocable_v<const F&, Var<IndexFor<Axis>>&...>,
                  "lambent: the function must take one Index for each axis");
    using Result = PlainOf<std::invoke_result_t<const F&, Var<IndexFor<Axis>>&...>>;
    static_assert(!std::is_void_v<Result>, "lambent: the function must return a value for its index");

    /// With its result converted to T.
    template <class T = Result>
    static Function erase(F function) {
        return erased<T, IndexFor<Axis>...>(std::move(function));
    }

    static Tree tree(const Domain& shape, F function, HostCall call) {
        return transform_tree(call.operation, element_type<Result>(), erase(std::move(function)),
                              {index_tree(shape, Axis, call)...});
    }
};

/// A function of an Index for each axis.
template <class F, int Rank>
using IndexFunction = OverIndices<F, std::make_integer_sequence<int, Rank>>;

template <int Rank, class F>
auto generated(const RankedDomain<Rank>& shape, F function, Location location) {
    using Over = IndexFunction<F, Rank>;
    return Expression<typename Over::Result, Rank>(Over::tree(shape, std::move(function), {"generate()", location}));
}

template <int Rank, class T>
auto filled(const RankedDomain<Rank>& shape, const T& value, Location location) {
    const Expression<std::int64_t, Rank> everywhere(
        position_tree(shape.size.data(), Rank, nullptr, {"full()", location}));
    return map_elements("full()", [](const Index&, const Var<T>& same) { return same; }, everywhere, value);
}

template <class Parts>
Strided concatenated(const Destination& out, const Parts& parts, Size axis, HostCall call) {
    std::vector<Tree> trees;
    trees.reserve(std::size(parts));
    for (const auto& part : parts) trees.push_back(tree_of(part));
    return concatenate_trees(out, trees, axis, call);
}

} // namespace detail

/// The expression whose element is `function(Index...)`. The function is as that of a `transform`.
template <detail::ExtentLike D, class F>
    requires std::is_invocable_v<const F&, Index&> || (!std::convertible_to<D, detail::Size>)
auto generate(const D& shape, F function, detail::Location location = detail::here()) {
    return detail::generated(detail::domain_of(shape), std::move(function), location);
}

template <std::size_t Rank, class F>
auto generate(const detail::Size (&shape)[Rank], F function, detail::Location location = detail::here()) {
    return detail::generated(detail::domain_of(shape), std::move(function), location);
}

/// The expression that is `value` everywhere.
template <detail::ExtentLike D, class T>
    requires detail::Number<T> || detail::Compound<T>
auto full(const D& shape, const T& value, detail::Location location = detail::here()) {
    return detail::filled(detail::domain_of(shape), value, location);
}

template <std::size_t Rank, class T>
    requires detail::Number<T> || detail::Compound<T>
auto full(const detail::Size (&shape)[Rank], const T& value, detail::Location location = detail::here()) {
    return detail::filled(detail::domain_of(shape), value, location);
}

/// The expression of `count` evenly spaced numbers, with both ends among them. Integers count as `double`, unless the
/// other end is real.
template <detail::Number A, detail::Number B, std::convertible_to<detail::Size> Count>
auto linspace(A first, B last, Count count, detail::Location location = detail::here()) {
    using T = detail::WideOf<detail::CommonOf<A, B>>;
    const std::int64_t gaps = std::int64_t{detail::Size(count)} - 1;
    const T from = first, to = gaps > 0 ? T(last) : from;
    const auto element = [](const Index& k, const Var<T>& start, const Var<T>& step, const Index& end,
                            const Var<T>& stop) {
        const Var<T> distance = k * step;
        return select(k == end, stop, start + distance);
    };
    return detail::map_elements("linspace()", element,
                                detail::positions(Shape<1>(count), nullptr, {"linspace()", location}), from,
                                (to - from) / static_cast<T>(gaps > 0 ? gaps : 1), gaps, to);
}

/// The expression of the elements of `source` at these row-major positions, in the shape of `indices`. A position
/// outside it, and so any negative one, is a KernelError.
template <detail::ArrayLike E, detail::ArrayLike I>
auto take(const E& source, const I& indices, detail::Location location = detail::here()) {
    static_assert(std::is_integral_v<detail::ValueOf<I>>, "lambent: take needs indices that are integers");
    const detail::HostCall call{"take()", location};
    return Expression<detail::ValueOf<E>, detail::rank_of<I>>(
        detail::take_tree(detail::typed(detail::array_of(source, call)), detail::tree_of(indices), nullptr, call));
}

/// The same along one axis, whose place the axes of `indices` take.
template <detail::ArrayLike E, detail::ArrayLike I>
auto take(const E& source, const I& indices, detail::Size axis, detail::Location location = detail::here()) {
    static_assert(std::is_integral_v<detail::ValueOf<I>>, "lambent: take needs indices that are integers");
    constexpr int rank = detail::rank_of<E> + detail::rank_of<I> - 1;
    static_assert(rank <= detail::max_rank, "lambent: an Array has 1 to 6 axes");
    const detail::HostCall call{"take()", location};
    return Expression<detail::ValueOf<E>, rank>(
        detail::take_tree(detail::typed(detail::array_of(source, call)), detail::tree_of(indices), &axis.value, call));
}

/// A new array of the parts, one after another along an axis. Their other extents must be equal.
template <detail::ArrayLike E>
auto concatenate(std::initializer_list<E> parts, detail::Size axis = 0, detail::Location location = detail::here()) {
    using T = detail::ValueOf<E>;
    return Array<T, detail::rank_of<E>>(
        detail::concatenated(detail::fresh<T>(), parts, axis, {"concatenate()", location}));
}

template <detail::ArrayLike E>
auto concatenate(const std::vector<E>& parts, detail::Size axis = 0, detail::Location location = detail::here()) {
    using T = detail::ValueOf<E>;
    return Array<T, detail::rank_of<E>>(
        detail::concatenated(detail::fresh<T>(), parts, axis, {"concatenate()", location}));
}

/// Here arrays and expressions may be mixed.
template <class T, int Rank>
void concatenate_into(const Array<T, Rank>& out, const std::vector<std::type_identity_t<Expression<T, Rank>>>& parts,
                      detail::Size axis = 0, detail::Location location = detail::here()) {
    detail::concatenated(detail::destination(out), parts, axis, {"concatenate_into()", location});
}

} // namespace lambent
