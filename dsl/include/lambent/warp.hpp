#pragma once

// Operations across the 32 lanes of a warp. Every live lane must reach them. They skip lanes that have exited, or
// that a block's last warp does not have.

#include <lambent/bit.hpp>
#include <lambent/thread.hpp>

namespace lambent {

/// Bit k is set where lane k's condition is true.
Var<std::uint32_t> ballot(detail::Condition condition, detail::Location location = detail::here());

/// Whether the condition is true in any live lane.
Var<bool> warp_any(detail::Condition condition, detail::Location location = detail::here());

/// Whether the condition is true in every live lane.
Var<bool> warp_all(detail::Condition condition, detail::Location location = detail::here());

namespace detail {

/// Throws TraceError, which names `what`, in a launch over an extent.
void require_grid(const char* what, Location location);

/// True only if no thread can have exited yet. It is a constant by the time that the kernel is compiled.
Var<bool> all_live();

/// Likewise, and every warp has all its lanes.
Var<bool> warps_are_full();

/// The lanes of this warp that are live.
Var<std::uint32_t> live_lanes();

/// One of the IR's shuffles, as it is: what comes from a dead lane is undefined.
Place shuffle_number(Op op, Operand value, Operand lane);

template <class T>
Var<T> raw_shuffle(Op op, const Var<T>& value, const Var<int>& lane) {
    Var<T> result{Unbound{}};
    const auto move = [&](std::size_t, auto& leaf, const auto& source) {
        Inside::of(leaf) = shuffle_number(op, operand(source), operand(lane));
    };
    each_leaf(move, 0, result, value);
    return result;
}

/// Whether a shuffle with this operand reads a live lane, or else gives the caller's own value by itself.
Var<bool> shuffle_is_defined(Op op, const Var<int>& amount);

template <class A, class B>
Var<PlainOf<A>> shuffle_or_own(Op op, A&& value, B&& by, Location location) {
    require_grid("a shuffle", location);
    const auto own = variable<PlainOf<A>>(std::forward<A>(value));
    const Var<int> amount = converted<int>(std::forward<B>(by));
    const LibraryScope library;
    const Var<bool> defined = shuffle_is_defined(op, amount);
    return select(defined, raw_shuffle(op, own, amount & 31), own);
}

/// The lane that a shuffle within groups of `width` lanes reads, which is the caller's own if it would leave the group.
Var<int> lane_in_group(Op op, Operand amount, int width, Location location);

/// One level of the tree that warps combine along: aligned groups of `size` lanes meet in pairs.
struct Sibling {
    explicit Sibling(int group_size);

    /// The value that all live lanes of the other group hold.
    template <class T>
    Var<T> fetch(const Var<T>& value) const {
        const Var<T> direct = raw_shuffle(Op::shuffle_xor, value, size);
        return select(full, direct, raw_shuffle(Op::shuffle, value, lane));
    }

    Var<int> size;
    Var<bool> full;
    Var<bool> exists;   ///< The other group has a live lane.
    Var<bool> is_lower; ///< The other group comes first.
    Var<int> lane;      ///< Its first live lane.
};

/// The operator of sums. It is known to commute, which saves putting its operands in order.
struct Plus {
    template <class T>
    Var<T> operator()(const Var<T>& a, const Var<T>& b) const {
        return a + b;
    }
};

template <class T, class F>
Var<T> combine(F& op, Var<T> a, Var<T> b) {
    if constexpr (std::is_same_v<F, Plus>) {
        return op(a, b);
    } else {
        const UserScope user;
        return op(a, b);
    }
}

/// The start of a reduction or scan.
template <class T, class A>
Var<T> contribution(A&& value, Location location) {
    require_grid("a reduction or scan across threads", location);
    return variable<T>(std::forward<A>(value));
}

/// Combines a warp's values. `visit(sibling, its total)` sees each level.
template <class T, class F, class Visit>
Var<T> warp_tree(Var<T> total, F& op, Visit visit) {
    for (int size = 1; size < 32; size *= 2) {
        const Sibling sibling(size);
        const Var<T> other = sibling.fetch(total);
        visit(sibling, other);
        LAMBENT_IF (sibling.exists) {
            if constexpr (std::is_same_v<F, Plus>) {
                total = combine<T>(op, total, other);
            } else {
                const Var<T> lower = select(sibling.is_lower, other, total);
                total = combine<T>(op, lower, select(sibling.is_lower, total, other));
            }
        }
    }
    return total;
}

/// The type that `op` gives, which is the one that it combines in.
template <class F, class T>
using CombinedOf = PlainOf<std::invoke_result_t<F&, Var<T>&, Var<T>&>>;

/// As the default for an operator's type, it picks one function from a name such as `max`.
template <class T>
using NamedOperator = Var<T> (*)(const Var<T>&, const Var<T>&);

template <class A>
using SumOf = PlainOf<decltype(std::declval<Var<PlainOf<A>>>() + std::declval<Var<PlainOf<A>>>())>;

} // namespace detail

#define LAMBENT_DETAIL_SHUFFLE(name)                                                                                   \
    template <class A, detail::IntegerOperand B>                                                                       \
    Var<detail::PlainOf<A>> name(A&& value, B&& amount, detail::Location location = detail::here()) {                  \
        return detail::shuffle_or_own(detail::Op::name, std::forward<A>(value), std::forward<B>(amount), location);    \
    }                                                                                                                  \
    template <class A, detail::IntegerOperand B>                                                                       \
    Var<detail::PlainOf<A>> name(A&& value, B&& amount, int width, detail::Location location = detail::here()) {       \
        const Var<int> lane =                                                                                          \
            detail::lane_in_group(detail::Op::name, detail::operand(std::forward<B>(amount)), width, location);        \
        return detail::shuffle_or_own(detail::Op::shuffle, std::forward<A>(value), lane, location);                    \
    }

// A number, Vec or struct from another lane, or the caller's own if that lane is absent or has exited. With a
// `width`, which is a power of two, each group of so many lanes acts as a warp by itself.
LAMBENT_DETAIL_SHUFFLE(shuffle)      ///< From the lane `amount`, modulo 32.
LAMBENT_DETAIL_SHUFFLE(shuffle_up)   ///< From `lane_id() - amount`.
LAMBENT_DETAIL_SHUFFLE(shuffle_down) ///< From `lane_id() + amount`.
LAMBENT_DETAIL_SHUFFLE(shuffle_xor)  ///< From `lane_id() ^ amount`.

#undef LAMBENT_DETAIL_SHUFFLE

/// The sum over the warp, in every lane. Neighbours are added first, then neighbouring pairs, and so on.
template <class A>
Var<detail::SumOf<A>> warp_sum(A&& value, detail::Location location = detail::here()) {
    const auto own = detail::contribution<detail::SumOf<A>>(std::forward<A>(value), location);
    const detail::LibraryScope library;
    detail::Plus plus;
    return detail::warp_tree(own, plus, [](const auto&...) {});
}

/// The same with `op(a, b)` in place of the sum. It must be associative, but need not commute, and may be `min` or
/// `max`. The result has the type that it returns.
template <class A, class F = detail::NamedOperator<detail::PlainOf<A>>>
auto warp_reduce(A&& value, F op, detail::Location location = detail::here()) {
    const auto own = detail::contribution<detail::CombinedOf<F, detail::PlainOf<A>>>(std::forward<A>(value), location);
    const detail::LibraryScope library;
    return detail::warp_tree(own, op, [](const auto&...) {});
}

} // namespace lambent
