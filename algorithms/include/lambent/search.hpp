#pragma once

// Binary search in numbers that are in the order of `sort`, which has NaNs last.

#include <lambent/reduce.hpp>

namespace lambent {
namespace detail {

/// The first position whose element does not come before `value`, or with `is_upper`, that comes after it. They
/// compare in the type `common`.
Index search(const ViewData& sorted, Scalar element, Operand value, Scalar common, bool is_upper, Location location);

template <class S, class A>
Index search_in(const S& sorted, A&& value, bool is_upper, Location location) {
    using T = std::remove_const_t<typename ViewTraits<S>::Element>;
    static_assert(ViewTraits<S>::rank == 1 && Number<T>, "lambent: a search needs one axis of numbers");
    locate(location);
    const View<const T> view(sorted);
    return search(Inside::of(view), scalar_of<T>(), operand(std::forward<A>(value)), scalar_of<CounterOf<T, A>>(),
                  is_upper, location);
}

template <class S, class E>
Strided search_each(const Destination& out, const S& sorted, const E& values, bool is_upper, HostCall call) {
    const auto line = array_of(sorted, call);
    const auto find = [&](const Var<ValueOf<E>>& value) { return search_in(line, value, is_upper, call.location); };
    return assign_tree(out, tree_of(lambent::transform(find, values)), call);
}

} // namespace detail

#define LAMBENT_DETAIL_SEARCH(name, is_upper)                                                                          \
    template <detail::Viewable S, detail::NumberOperand A>                                                             \
    Index name(const S& sorted, A&& value, detail::Location location = detail::here()) {                               \
        return detail::search_in(sorted, std::forward<A>(value), is_upper, location);                                  \
    }                                                                                                                  \
    template <detail::ArrayLike S, detail::ArrayLike E>                                                                \
    auto name(const S& sorted, const E& values, detail::Location location = detail::here()) {                          \
        return Array<std::int64_t, detail::rank_of<E>>(                                                                \
            detail::search_each(detail::fresh<std::int64_t>(), sorted, values, is_upper, {#name "()", location}));     \
    }                                                                                                                  \
    template <std::integral T, detail::ArrayLike S, detail::ArrayLike E>                                               \
    void name##_into(const Array<T, detail::rank_of<E>>& out, const S& sorted, const E& values,                        \
                     detail::Location location = detail::here()) {                                                     \
        detail::search_each(detail::destination(out), sorted, values, is_upper, {#name "_into()", location});          \
    }

// The first position at which a value could go into `sorted`, and the last. In a kernel it is for one number, and on
// the host for each of an array of them.
LAMBENT_DETAIL_SEARCH(lower_bound, false)
LAMBENT_DETAIL_SEARCH(upper_bound, true)

#undef LAMBENT_DETAIL_SEARCH

} // namespace lambent
