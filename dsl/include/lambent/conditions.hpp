#pragma once

// `&&`, `||` and `select`, which do not load what they do not need.

#include <lambent/control.hpp>

namespace lambent {
namespace detail {

/// A lambda that stands for an operand, and is traced only where that operand is needed.
template <class A>
concept Lazy = std::is_class_v<std::remove_cvref_t<A>> && !Traced<A> && requires(A lazy) {
    { lazy() };
    requires !std::is_void_v<decltype(lazy())>;
};

template <class A>
concept ConditionOperand = (Traced<A> && NumberOperand<A>) || std::is_arithmetic_v<std::remove_cvref_t<A>> || Lazy<A>;

template <class A>
decltype(auto) force(A&& value) {
    if constexpr (Lazy<A>)
        return value();
    else
        return std::forward<A>(value);
}

/// The left side of `&&` or `||`. C++ makes it before it evaluates the right side, so it can open a block around that.
class ShortCircuit {
public:
    ShortCircuit(Operand left, bool is_and, Location location);
    ~ShortCircuit();
    ShortCircuit(const ShortCircuit&) = delete;
    ShortCircuit& operator=(const ShortCircuit&) = delete;

    template <class B>
    Var<bool> join(B&& right) {
        if constexpr (Lazy<B>) allow_effects();
        return Var<bool>(close(operand(force(std::forward<B>(right)))));
    }

private:
    void allow_effects();
    Place close(Operand right);

    std::size_t depth_ = 0;
    std::uint32_t left_ = 0;
    bool is_and_;
    bool open_ = true;
};

template <bool IsAnd>
struct LeftSide : ShortCircuit {
    template <ConditionOperand A>
    LeftSide(A&& left, Location location = here())
        : ShortCircuit(operand(force(std::forward<A>(left))), IsAnd, location) {}
};

template <class A>
concept Selectable = NumberOperand<A> || Compound<PlainOf<A>> || Lazy<A>;

template <class T, class First, class Second>
Var<T> branch(Condition condition, const First& first, const Second& second) {
    Var<T> result;
    LAMBENT_IF (condition) {
        result = first();
    } else {
        result = second();
    }
    return result;
}

template <class A, class B>
Var<PlainOf<A>> select_members(Condition condition, const A& a, const B& b) {
    const Var<bool> choice(declare(scalar_of<bool>(), condition.value));
    Var<PlainOf<A>> result{Unbound{}};
    const auto choose = []<class Leaf>(const Var<bool>& which, Leaf& leaf, auto& p, auto& q) {
        if constexpr (NumberOperand<Leaf>)
            Inside::of(leaf) = compute(Op::select, scalar_of<PlainOf<Leaf>>(), operand(which), operand(p), operand(q));
        else
            initialize(leaf, select(which, p, q));
    };
    each_leaf([&](std::size_t, auto& leaf, auto& p, auto& q) { choose(choice, leaf, p, q); }, 0, result, a, b);
    return result;
}

} // namespace detail

/// The right side's loads happen only if the left side is true. A write there needs a lambda around it.
template <detail::ConditionOperand B>
Var<bool> operator&&(detail::LeftSide<true>&& left, B&& right) {
    return left.join(std::forward<B>(right));
}

/// The right side's loads happen only if the left side is false. A write there needs a lambda around it.
template <detail::ConditionOperand B>
Var<bool> operator||(detail::LeftSide<false>&& left, B&& right) {
    return left.join(std::forward<B>(right));
}

// With a host number on either side, the built-in operator would be as good a match as those above. A host number on
// the left cannot open a block, so there the right side is one arm of a select.
#define LAMBENT_DETAIL_WITH_HOST(symbol, ...)                                                                          \
    template <class A, class B>                                                                                        \
        requires detail::TracedNumbers<A, B> && (detail::Traced<A> != detail::Traced<B>)                               \
    Var<bool> operator symbol(A&& left, B&& right) {                                                                   \
        return detail::record<bool>(detail::Op::select, std::forward<A>(left), __VA_ARGS__);                           \
    }
LAMBENT_DETAIL_WITH_HOST(&&, std::forward<B>(right), detail::fixed(false))
LAMBENT_DETAIL_WITH_HOST(||, detail::fixed(true), std::forward<B>(right))
#undef LAMBENT_DETAIL_WITH_HOST

/// `condition ? a : b` for numbers, Vecs and structs; with a Vec of conditions, for each component. A load that feeds
/// only one arm happens only when that arm is chosen, and all of a lambda's work does.
template <class C, detail::Selectable A, detail::Selectable B>
    requires detail::NumberOperand<C> || detail::VecOperand<C>
constexpr auto select(C&& condition, A&& a, B&& b) {
    if constexpr (detail::Lazy<A> || detail::Lazy<B>) {
        const auto first = [&] { return detail::force(std::forward<A>(a)); };
        const auto second = [&] { return detail::force(std::forward<B>(b)); };
        using T = detail::CommonOf<decltype(first()), decltype(second())>;
        if constexpr (detail::Traced<C> || detail::Traced<decltype(first())> || detail::Traced<decltype(second())>) {
            return detail::branch<T>(std::forward<C>(condition), first, second);
        } else {
            return condition ? T(first()) : T(second());
        }
    } else if constexpr (detail::TracedNumbers<C, A, B>) {
        return detail::record<detail::CommonOf<A, B>>(detail::Op::select, std::forward<C>(condition),
                                                      std::forward<A>(a), std::forward<B>(b));
    } else if constexpr (detail::HostNumbers<C, A, B>) {
        return condition ? detail::CommonOf<A, B>(a) : detail::CommonOf<A, B>(b);
    } else if constexpr (detail::Vecs<C, A, B>) {
        return LAMBENT_DETAIL_MAP_COMPONENTS(select(std::forward<Part>(part)...), std::forward<C>(condition),
                                             std::forward<A>(a), std::forward<B>(b));
    } else if constexpr (detail::Traced<C> || detail::Traced<A> || detail::Traced<B>) {
        static_assert(std::is_same_v<detail::PlainOf<A>, detail::PlainOf<B>>,
                      "lambent: select needs two of one struct");
        return detail::select_members(std::forward<C>(condition), a, b);
    } else {
        return condition ? a : b;
    }
}

} // namespace lambent
