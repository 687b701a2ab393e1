#pragma once

// Sorts, and what follows from them. The order is ascending and stable: -0.0 equals 0.0, and NaNs come last in the
// order that they had. Each line along the last axis, or along the one given, is sorted by itself.

#include <lambent/scan.hpp>

namespace lambent {

/// What `reduce_by_key` gives: the key of each run, and the combination of its values.
template <class K, class V>
struct Runs {
    Array<K> keys;
    Array<V> values;
};

namespace detail {

void sort_arrays(const Destination& keys, const Destination* values, std::int64_t axis, HostCall call);
Strided argsort_tree(const Destination& out, const Tree& keys, std::int64_t axis, HostCall call);

/// With no array for `count`, it waits, and gives arrays of just the runs.
struct RunResults {
    Destination keys, values, count;
};

/// Without `values`, the keys are sorted first. Without `op`, the values are added in the type `total`.
std::array<Strided, 2> reduce_runs(const RunResults& out, const Tree& keys, const Tree& values,
                                   const ElementType& total, const Function* op, HostCall call);

template <class K>
constexpr void require_keys() {
    static_assert(Number<std::remove_const_t<K>>,
                  "lambent: only numbers have an order; use them as the keys of sort_by_key for the rest");
}

/// For values of type V, and at most one operator.
template <class V, class... F>
struct RunTypes {
    using Result = typename Total<V>::type;
    using Working = Result;
};
template <class V, class F>
struct RunTypes<V, F> : Combined<V, F> {};

template <class K, class V, class... F>
std::array<Strided, 2> runs_of(const RunResults& out, const K& keys, const V& values, HostCall call, F... op) {
    static_assert(rank_of<K> == 1 && rank_of<V> == 1, "lambent: reduce_by_key needs keys and values of one axis");
    using T = typename RunTypes<ValueOf<V>, F...>::Working;
    const Function combine{erased<T, T, T>(std::move(op))...};
    return reduce_runs(out, tree_of(keys), tree_of(values), element_type<T>(), sizeof...(F) > 0 ? &combine : nullptr,
                       call);
}

template <class K, class V, class... F>
auto new_runs(const K& keys, const V& values, Location location, F... op) {
    using T = typename RunTypes<ValueOf<V>, F...>::Result;
    auto [found, totals] =
        runs_of({fresh<ValueOf<K>>(), fresh<T>(), {}}, keys, values, {"reduce_by_key()", location}, std::move(op)...);
    return Runs<ValueOf<K>, T>{Array<ValueOf<K>>(std::move(found)), Array<T>(std::move(totals))};
}

} // namespace detail

/// Sorts numbers in place, and does not wait.
template <class T, int Rank>
void sort(const Array<T, Rank>& keys, detail::Size axis = -1, detail::Location location = detail::here()) {
    detail::require_keys<T>();
    detail::sort_arrays(detail::destination(keys), nullptr, axis, {"sort()", location});
}

/// Sorts `keys` as `sort` does, and moves each of `values` with its key. Values may be numbers, Vecs or structs.
template <class K, class V, int Rank>
void sort_by_key(const Array<K, Rank>& keys, const Array<V, Rank>& values, detail::Size axis = -1,
                 detail::Location location = detail::here()) {
    detail::require_keys<K>();
    const detail::Destination payload = detail::destination(values);
    detail::sort_arrays(detail::destination(keys), &payload, axis, {"sort_by_key()", location});
}

/// The positions along the axis, in the order that `sort` would give their keys.
template <detail::ArrayLike E>
auto argsort(const E& keys, detail::Size axis = -1, detail::Location location = detail::here()) {
    detail::require_keys<detail::ValueOf<E>>();
    return Array<std::int64_t, detail::rank_of<E>>(
        detail::argsort_tree(detail::fresh<std::int64_t>(), detail::tree_of(keys), axis, {"argsort()", location}));
}

template <std::integral T, detail::ArrayLike E>
void argsort_into(const Array<T, detail::rank_of<E>>& out, const E& keys, detail::Size axis = -1,
                  detail::Location location = detail::here()) {
    detail::require_keys<detail::ValueOf<E>>();
    detail::argsort_tree(detail::destination(out), detail::tree_of(keys), axis, {"argsort_into()", location});
}

/// The different numbers among all the elements, in order, with all NaNs as one. It waits, to learn how many.
template <detail::ArrayLike E>
Array<detail::ValueOf<E>> unique(const E& source, detail::Location location = detail::here()) {
    using T = detail::ValueOf<E>;
    detail::require_keys<T>();
    return Array<T>(detail::reduce_runs({detail::fresh<T>(), {}, {}}, detail::tree_of(source), nullptr, {}, nullptr,
                                        {"unique()", location})[0]);
}

/// Writes as many of them as fit to the start of `out`, and to the one element of `count` how many there are in all.
template <class T, std::integral Count, detail::ArrayLike E>
void unique_into(const Array<T>& out, const Array<Count>& count, const E& source,
                 detail::Location location = detail::here()) {
    detail::require_keys<detail::ValueOf<E>>();
    detail::reduce_runs({detail::destination_of<detail::ValueOf<E>>(out), {}, detail::destination(count)},
                        detail::tree_of(source), nullptr, {}, nullptr, {"unique_into()", location});
}

/// For each run of equal neighbours among the keys: that key, and the `sum` of its values. Sort them first to get each
/// key once. It waits, to learn how many there are.
template <detail::ArrayLike K, detail::ArrayLike V>
auto reduce_by_key(const K& keys, const V& values, detail::Location location = detail::here()) {
    return detail::new_runs(keys, values, location);
}

/// With `op(a, b)` in place of the sum, as for `reduce`.
template <detail::ArrayLike K, detail::ArrayLike V, class F = detail::OperatorOn<detail::ValueOf<V>>>
auto reduce_by_key(const K& keys, const V& values, F op, detail::Location location = detail::here()) {
    return detail::new_runs(keys, values, location, std::move(op));
}

/// As `unique_into`, into two arrays of one length.
template <class T, class U, std::integral Count, detail::ArrayLike K, detail::ArrayLike V>
void reduce_by_key_into(const Array<T>& out_keys, const Array<U>& out_values, const Array<Count>& count, const K& keys,
                        const V& values, detail::Location location = detail::here()) {
    detail::runs_of({detail::destination_of<detail::ValueOf<K>>(out_keys),
                     detail::destination_of<detail::TotalOf<V>>(out_values), detail::destination(count)},
                    keys, values, {"reduce_by_key_into()", location});
}

template <class T, class U, std::integral Count, detail::ArrayLike K, detail::ArrayLike V,
          class F = detail::OperatorOn<detail::ValueOf<V>>>
void reduce_by_key_into(const Array<T>& out_keys, const Array<U>& out_values, const Array<Count>& count, const K& keys,
                        const V& values, F op, detail::Location location = detail::here()) {
    detail::runs_of({detail::destination_of<detail::ValueOf<K>>(out_keys),
                     detail::destination_of<detail::ValueOf<V>>(out_values), detail::destination(count)},
                    keys, values, {"reduce_by_key_into()", location}, std::move(op));
}

} // namespace lambent
