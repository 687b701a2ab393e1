#pragma once

// Running totals and filtering. Each takes the elements of an array or expression in row-major order, and gives an
// array of one axis. With an axis last, a scan runs along that, and its result has the shape of the source. An `_into`
// form writes to `out`, which may be the source, and does not wait.

#include <lambent/reduce.hpp>

namespace lambent {
namespace detail {

/// With `initial` the scan is exclusive. Without `op` it adds. It works in the type `total`.
Strided scan_tree(const Destination& out, const Tree& tree, const ElementType& total, const Tree& initial,
                  const Function* op, const Size* axis, HostCall call);

/// `flags` says which elements to keep. With no `count`, it waits and gives an array of just those.
Strided copy_tree_if(const Destination& out, const Destination& count, const Tree& tree, const Tree& flags,
                     HostCall call);

/// The type of `a + b`.
template <class A, class B = A>
using PlusOf = PlainOf<decltype(std::declval<Var<A>>() + std::declval<Var<B>>())>;

/// The type in which many values of type T are added.
template <class T>
using AccumulatorOf = std::conditional_t<Short<T>, float, T>;

template <class T, class E>
Strided add_scan(const Destination& out, const E& source, bool exclusive, HostCall call, const Size* axis = nullptr) {
    using Sum = AccumulatorOf<PlusOf<std::remove_const_t<T>, ValueOf<E>>>;
    require_conversion<Sum, T>();
    return scan_tree(out, tree_of(source), element_type<Sum>(), exclusive ? tree_of(Sum{}) : nullptr, nullptr, axis,
                     call);
}

/// It combines values of type `Given`, or of what `op` makes of those. With `initial` it is exclusive.
template <class Given, class E, class F, class... Initial>
Strided operator_scan(const Destination& out, const E& source, F op, const Size* axis, HostCall call,
                      const Initial&... initial) {
    using T = typename Combined<Given, F>::Working;
    require_conversion<ValueOf<E>, T>();
    const Function function = erased<T, T, T>(std::move(op));
    return scan_tree(out, tree_of(source), element_type<T>(), Tree(initial_tree<T>(initial)...), &function, axis, call);
}

template <class E, class P>
Strided filter(const Destination& out, const Destination& count, const E& source, P predicate, HostCall call) {
    const Expression<ValueOf<E>, rank_of<E>> elements = source;
    if constexpr (ArrayLike<P>)
        return copy_tree_if(out, count, tree_of(elements), tree_of(cast<bool>(predicate)), call);
    else
        return copy_tree_if(out, count, tree_of(elements),
                            tree_of(cast<bool>(lambent::transform(std::move(predicate), elements))), call);
}

} // namespace detail

/// At each position, the sum of that element and all earlier ones, with the type of `x + x`. Floating-point results
/// have the same bits on every run on one device.
template <detail::ArrayLike E>
auto inclusive_scan(const E& source, detail::Location location = detail::here()) {
    using T = detail::PlusOf<detail::ValueOf<E>>;
    return Array<T>(detail::add_scan<T>(detail::fresh<T>(), source, false, {"inclusive_scan()", location}));
}

/// It adds in the type of `out`, if that is wider than the source's.
template <class T, detail::ArrayLike E>
void inclusive_scan_into(const Array<T>& out, const E& source, detail::Location location = detail::here()) {
    detail::add_scan<T>(detail::destination(out), source, false, {"inclusive_scan_into()", location});
}

/// At each position, the sum of all earlier elements.
template <detail::ArrayLike E>
auto exclusive_scan(const E& source, detail::Location location = detail::here()) {
    using T = detail::PlusOf<detail::ValueOf<E>>;
    return Array<T>(detail::add_scan<T>(detail::fresh<T>(), source, true, {"exclusive_scan()", location}));
}

template <class T, detail::ArrayLike E>
void exclusive_scan_into(const Array<T>& out, const E& source, detail::Location location = detail::here()) {
    detail::add_scan<T>(detail::destination(out), source, true, {"exclusive_scan_into()", location});
}

/// With `op(a, b)` in place of the sum, as for `reduce`. The elements have the type that it returns.
template <detail::ArrayLike E, class F = detail::OperatorOn<detail::ValueOf<E>>>
    requires(!std::convertible_to<F, detail::Size>)
auto inclusive_scan(const E& source, F op, detail::Location location = detail::here()) {
    using T = detail::ResultOf<E, detail::ValueOf<E>, F>;
    return Array<T>(detail::operator_scan<detail::ValueOf<E>>(detail::fresh<T>(), source, std::move(op), nullptr,
                                                              {"inclusive_scan()", location}));
}

template <class T, detail::ArrayLike E, class F = detail::OperatorOn<detail::FoldedOf<E, T>>>
    requires(!std::convertible_to<F, detail::Size>)
void inclusive_scan_into(const Array<T>& out, const E& source, F op, detail::Location location = detail::here()) {
    detail::operator_scan<detail::FoldedOf<E, T>>(detail::destination(out), source, std::move(op), nullptr,
                                                  {"inclusive_scan_into()", location});
}

/// At each position, `initial` and all earlier elements, combined by `op(a, b)`.
template <detail::ArrayLike E, class Initial = detail::ValueOf<E>,
          class F = detail::OperatorOn<detail::FoldedOf<E, Initial>>>
auto exclusive_scan(const E& source, const Initial& initial, F op, detail::Location location = detail::here()) {
    using T = detail::ResultOf<E, Initial, F>;
    return Array<T>(detail::operator_scan<detail::FoldedOf<E, Initial>>(
        detail::fresh<T>(), source, std::move(op), nullptr, {"exclusive_scan()", location}, initial));
}

template <class U, detail::ArrayLike E, class Initial = detail::ValueOf<E>,
          class F = detail::OperatorOn<typename detail::Folded<detail::FoldedOf<E, Initial>, U>::type>>
void exclusive_scan_into(const Array<U>& out, const E& source, const Initial& initial, F op,
                         detail::Location location = detail::here()) {
    using T = typename detail::Folded<detail::FoldedOf<E, Initial>, U>::type;
    detail::operator_scan<T>(detail::destination(out), source, std::move(op), nullptr,
                             {"exclusive_scan_into()", location}, initial);
}

#define LAMBENT_DETAIL_SUMS_ALONG(name, is_exclusive)                                                                  \
    template <detail::ArrayLike E>                                                                                     \
    auto name(const E& source, detail::Size axis, detail::Location location = detail::here()) {                        \
        using T = detail::PlusOf<detail::ValueOf<E>>;                                                                  \
        return Array<T, detail::rank_of<E>>(                                                                           \
            detail::add_scan<T>(detail::fresh<T>(), source, is_exclusive, {#name "()", location}, &axis));             \
    }                                                                                                                  \
    template <class T, detail::ArrayLike E>                                                                            \
    void name##_into(const Array<T, detail::rank_of<E>>& out, const E& source, detail::Size axis,                      \
                     detail::Location location = detail::here()) {                                                     \
        detail::add_scan<T>(detail::destination(out), source, is_exclusive, {#name "_into()", location}, &axis);       \
    }
LAMBENT_DETAIL_SUMS_ALONG(inclusive_scan, false)
LAMBENT_DETAIL_SUMS_ALONG(exclusive_scan, true)
#undef LAMBENT_DETAIL_SUMS_ALONG

template <detail::ArrayLike E, class F = detail::OperatorOn<detail::ValueOf<E>>>
auto inclusive_scan(const E& source, F op, detail::Size axis, detail::Location location = detail::here()) {
    using T = detail::ResultOf<E, detail::ValueOf<E>, F>;
    return Array<T, detail::rank_of<E>>(detail::operator_scan<detail::ValueOf<E>>(
        detail::fresh<T>(), source, std::move(op), &axis, {"inclusive_scan()", location}));
}

template <class T, detail::ArrayLike E, class F = detail::OperatorOn<detail::FoldedOf<E, T>>>
void inclusive_scan_into(const Array<T, detail::rank_of<E>>& out, const E& source, F op, detail::Size axis,
                         detail::Location location = detail::here()) {
    detail::operator_scan<detail::FoldedOf<E, T>>(detail::destination(out), source, std::move(op), &axis,
                                                  {"inclusive_scan_into()", location});
}

template <detail::ArrayLike E, class Initial = detail::ValueOf<E>,
          class F = detail::OperatorOn<detail::FoldedOf<E, Initial>>>
auto exclusive_scan(const E& source, const Initial& initial, F op, detail::Size axis,
                    detail::Location location = detail::here()) {
    using T = detail::ResultOf<E, Initial, F>;
    return Array<T, detail::rank_of<E>>(detail::operator_scan<detail::FoldedOf<E, Initial>>(
        detail::fresh<T>(), source, std::move(op), &axis, {"exclusive_scan()", location}, initial));
}

template <class U, detail::ArrayLike E, class Initial = detail::ValueOf<E>,
          class F = detail::OperatorOn<typename detail::Folded<detail::FoldedOf<E, Initial>, U>::type>>
void exclusive_scan_into(const Array<U, detail::rank_of<E>>& out, const E& source, const Initial& initial, F op,
                         detail::Size axis, detail::Location location = detail::here()) {
    using T = typename detail::Folded<detail::FoldedOf<E, Initial>, U>::type;
    detail::operator_scan<T>(detail::destination(out), source, std::move(op), &axis,
                             {"exclusive_scan_into()", location}, initial);
}

/// The elements for which `predicate` holds, in order. It is a function of a Var, or an array or expression of
/// conditions. This waits, to learn the size of the result.
template <detail::ArrayLike E, class P>
Array<detail::ValueOf<E>> copy_if(const E& source, P predicate, detail::Location location = detail::here()) {
    using T = detail::ValueOf<E>;
    return Array<T>(detail::filter(detail::fresh<T>(), {}, source, std::move(predicate), {"copy_if()", location}));
}

/// Writes as many of them as fit to the start of `out`, and to the one element of `count` how many there are in all.
template <class T, std::integral Count, detail::ArrayLike E, class P>
void copy_if_into(const Array<T>& out, const Array<Count>& count, const E& source, P predicate,
                  detail::Location location = detail::here()) {
    detail::filter(detail::destination_of<detail::ValueOf<E>>(out), detail::destination(count), source,
                   std::move(predicate), {"copy_if_into()", location});
}

} // namespace lambent
