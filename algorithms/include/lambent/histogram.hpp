#pragma once

#include <lambent/reduce.hpp>

namespace lambent {
namespace detail {

/// The span of a histogram's bins.
struct Interval {
    double low, high;
};

/// Without an interval, each element is the number of its bin.
Strided histogram_tree(const Destination& out, const Tree& tree, std::int64_t bins, const Interval* interval,
                       HostCall call);

template <class E>
Strided count_integers(const Destination& out, const E& source, std::int64_t bins, HostCall call) {
    static_assert(IntegerOperand<ValueOf<E>>, "lambent: a histogram of real numbers needs its low and high bounds");
    return histogram_tree(out, tree_of(source), bins, nullptr, call);
}

template <class E>
Strided count_numbers(const Destination& out, const E& source, std::int64_t bins, Interval interval, HostCall call) {
    static_assert(NumberOperand<ValueOf<E>>, "lambent: a histogram counts numbers");
    return histogram_tree(out, tree_of(source), bins, &interval, call);
}

template <class T>
concept Counter = std::integral<T> && sizeof(T) >= 4;

} // namespace detail

/// How many elements equal each of 0 to `bins` - 1. Others are not counted.
template <detail::ArrayLike E>
Array<std::int64_t> histogram(const E& source, detail::Size bins, detail::Location location = detail::here()) {
    return Array<std::int64_t>(
        detail::count_integers(detail::fresh<std::int64_t>(), source, bins, {"histogram()", location}));
}

/// How many elements fall in each of `bins` equal parts of the interval from `low` to `high`. As in NumPy, a bin holds
/// its lower edge, and the last holds `high` too; the edges are rounded to the type of real elements; and equal bounds
/// move apart by 0.5 each. Other elements, and NaNs, are not counted.
template <detail::ArrayLike E>
Array<std::int64_t> histogram(const E& source, detail::Size bins, double low, double high,
                              detail::Location location = detail::here()) {
    return Array<std::int64_t>(
        detail::count_numbers(detail::fresh<std::int64_t>(), source, bins, {low, high}, {"histogram()", location}));
}

/// These replace the elements of `out`, one for each bin, and do not wait.
template <detail::Counter T, detail::ArrayLike E>
void histogram_into(const Array<T>& out, const E& source, detail::Location location = detail::here()) {
    detail::count_integers(detail::destination(out), source, out.size(), {"histogram_into()", location});
}

template <detail::Counter T, detail::ArrayLike E>
void histogram_into(const Array<T>& out, const E& source, double low, double high,
                    detail::Location location = detail::here()) {
    detail::count_numbers(detail::destination(out), source, out.size(), {low, high}, {"histogram_into()", location});
}

} // namespace lambent
