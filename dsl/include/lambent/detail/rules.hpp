#pragma once

// How Lambent's own functions tell their derivatives. A kernel that is not differentiated gets only the values.

#include <lambent/detail/members.hpp>

namespace lambent::detail {

template <class V>
concept RealLeaf = std::is_floating_point_v<PlainOf<V>>;

/// `value`, with the derivatives of `surrogate`: for where a function that is smooth has branches, or works on bits.
template <class T>
Var<T> standing_in(const Var<T>& value, const Var<T>& surrogate) {
    Var<T> result{Unbound{}};
    const auto join = []<class Leaf>(std::size_t, Leaf& leaf, const Leaf& own, const Leaf& other) {
        if constexpr (RealLeaf<Leaf>)
            Inside::of(leaf) = compute(Op::stand_in, scalar_of<PlainOf<Leaf>>(), operand(own), operand(other));
        else
            initialize(leaf, own);
    };
    each_leaf(join, 0, result, value, surrogate);
    return result;
}

/// The same value, as a constant.
template <class T>
Var<T> detached(const Var<T>& value) {
    Var<T> result{Unbound{}};
    const auto cut = []<class Leaf>(std::size_t, Leaf& leaf, const Leaf& own) {
        if constexpr (RealLeaf<Leaf>)
            Inside::of(leaf) =
                compute(Op::stand_in, scalar_of<PlainOf<Leaf>>(), operand(own), {0, scalar_of<PlainOf<Leaf>>()});
        else
            initialize(leaf, own);
    };
    each_leaf(cut, 0, result, value);
    return result;
}

} // namespace lambent::detail
