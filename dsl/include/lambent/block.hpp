#pragma once

// Reductions and scans across a block of any size. Every live thread must reach them, and those that have exited are
// skipped. Values combine within each warp as in `warp_sum`, and then warp by warp from the first. An operator must be
// associative, but need not commute.

#include <lambent/view.hpp>
#include <lambent/warp.hpp>

namespace lambent {
namespace detail {

/// The warps of this block. Making one starts an exchange between them, with a barrier.
struct Warps {
    Warps();

    /// Ends the exchange with a barrier. Gives a bit for each warp that has a live lane.
    Var<std::uint32_t> meet() const;

    Var<int> count;
    Var<int> own;
    Var<bool> everyone;  ///< No thread can have exited. Asked only once, because a bounds check also counts as an exit.
    Var<bool> is_leader; ///< This is the first live lane of its warp.
    View<std::uint32_t> arrivals;
};

/// Combines the totals of the live warps, in order. With `only_earlier`, it takes only those before this thread's own,
/// and `found` tells whether there were any.
template <class T, class F>
Var<T> across_warps(const Var<T>& total, F& op, bool only_earlier, Var<bool>& found) {
    const View<T> totals = shared<T>(32);
    const Warps warps;
    LAMBENT_IF (warps.is_leader) {
        totals[warps.own] = total;
    }
    const Var<std::uint32_t> live = warps.meet();
    const Var<int> first = countr_zero(live);
    const Var<int> end = only_earlier ? warps.own : warps.count;
    Var<T> result = totals[first];
    for (auto warp : range(first + 1, warps.count)) {
        LAMBENT_IF (((live >> warp) & 1) != 0 && warp < end) {
            result = combine<T>(op, result, totals[warp]);
        }
    }
    found = first < end;
    return result;
}

template <class T, class F>
Var<T> block_total(const Var<T>& own, F op) {
    const LibraryScope library;
    Var<bool> found;
    return across_warps(warp_tree(own, op, [](const auto&...) {}), op, false, found);
}

/// The combination of the values of all earlier threads, if `found` says that there are any.
template <class T, class F>
Var<T> block_prefix(const Var<T>& own, F& op, Var<bool>& found) {
    Var<T> prefix{Unbound{}};
    each_leaf([](std::size_t, auto& leaf) { initialize(leaf, 0); }, 0, prefix);
    const auto prepend = [&](const Var<bool>& exists, const Var<T>& earlier) {
        LAMBENT_IF (exists) {
            LAMBENT_IF (found) {
                prefix = combine<T>(op, earlier, prefix);
            } else {
                prefix = earlier;
            }
            found = true;
        }
    };
    const Var<T> total = warp_tree(own, op, [&](const Sibling& sibling, const Var<T>& other) {
        prepend(sibling.exists && sibling.is_lower, other);
    });
    Var<bool> has_carry;
    const Var<T> carry = across_warps(total, op, true, has_carry);
    prepend(has_carry, carry);
    return prefix;
}

template <class T, class F>
Var<T> block_inclusive(Var<T> own, F op) {
    const LibraryScope library;
    Var<bool> found;
    const Var<T> prefix = block_prefix(own, op, found);
    LAMBENT_IF (found) {
        own = combine<T>(op, prefix, own);
    }
    return own;
}

/// The type in which a scan's first value meets the others.
template <class A, class Initial>
using StartOf =
    typename std::conditional_t<NumberOperand<A>, Common<PlainOf<A>, PlainOf<Initial>>, Plain<PlainOf<A>>>::type;

} // namespace detail

/// The sum over the block, in every thread.
template <class A>
Var<detail::SumOf<A>> block_sum(A&& value, detail::Location location = detail::here()) {
    return detail::block_total(detail::contribution<detail::SumOf<A>>(std::forward<A>(value), location),
                               detail::Plus{});
}

/// The block's values combined by `op(a, b)`, in every thread. As in the scans, the result has the type that `op`
/// returns, and `op` may be `min` or `max`.
template <class A, class F = detail::NamedOperator<detail::PlainOf<A>>>
auto block_reduce(A&& value, F op, detail::Location location = detail::here()) {
    using T = detail::CombinedOf<F, detail::PlainOf<A>>;
    return detail::block_total(detail::contribution<T>(std::forward<A>(value), location), op);
}

/// The sum of the values of this thread and all earlier ones, counting with x fastest.
template <class A>
Var<detail::SumOf<A>> block_inclusive_scan(A&& value, detail::Location location = detail::here()) {
    return detail::block_inclusive(detail::contribution<detail::SumOf<A>>(std::forward<A>(value), location),
                                   detail::Plus{});
}

/// The same with `op(a, b)` in place of the sum.
template <class A, class F = detail::NamedOperator<detail::PlainOf<A>>>
auto block_inclusive_scan(A&& value, F op, detail::Location location = detail::here()) {
    using T = detail::CombinedOf<F, detail::PlainOf<A>>;
    return detail::block_inclusive(detail::contribution<T>(std::forward<A>(value), location), op);
}

/// The sum of the values of all earlier threads, which is zero in the first.
template <class A>
Var<detail::SumOf<A>> block_exclusive_scan(A&& value, detail::Location location = detail::here()) {
    const auto own = detail::contribution<detail::SumOf<A>>(std::forward<A>(value), location);
    const detail::LibraryScope library;
    detail::Plus plus;
    Var<bool> found;
    return detail::block_prefix(own, plus, found);
}

/// `initial` and the values of all earlier threads, combined by `op(a, b)`.
template <class A, class Initial, class F = detail::NamedOperator<detail::StartOf<A, Initial>>>
auto block_exclusive_scan(A&& value, Initial&& initial, F op, detail::Location location = detail::here()) {
    using T = detail::CombinedOf<F, detail::StartOf<A, Initial>>;
    const Var<T> own = detail::contribution<T>(std::forward<A>(value), location);
    Var<T> result = detail::contribution<T>(std::forward<Initial>(initial), location);
    const detail::LibraryScope library;
    Var<bool> found;
    const Var<T> prefix = detail::block_prefix(own, op, found);
    LAMBENT_IF (found) {
        result = detail::combine<T>(op, result, prefix);
    }
    return result;
}

} // namespace lambent
