#pragma once

#include <lambent/detail/tree.hpp>

namespace lambent {
namespace detail {

void sort_arrays(const Destination& keys, const Destination* values, HostCall call);

} // namespace detail

/// Sorts numbers in place, in ascending order, and does not wait. It is stable: -0.0 equals 0.0, and NaNs come last in
/// the order that they had.
template <class T>
void sort(const Array<T>& keys, detail::Location location = detail::here()) {
    static_assert(detail::Number<std::remove_const_t<T>>, "lambent: sort needs numbers; use sort_by_key for the rest");
    detail::sort_arrays(detail::destination(keys), nullptr, {"sort()", location});
}

/// Sorts `keys` as `sort` does, and moves each of `values` with its key. Values may be numbers, Vecs or structs.
template <class K, class V>
void sort_by_key(const Array<K>& keys, const Array<V>& values, detail::Location location = detail::here()) {
    static_assert(detail::Number<std::remove_const_t<K>>, "lambent: the keys of sort_by_key must be numbers");
    const detail::Destination payload = detail::destination(values);
    detail::sort_arrays(detail::destination(keys), &payload, {"sort_by_key()", location});
}

} // namespace lambent
