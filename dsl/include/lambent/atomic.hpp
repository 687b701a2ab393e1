#pragma once

// Atomic operations on an element of global or shared memory. They are relaxed and device-wide, and those that write
// return the old value.

#include <lambent/struct.hpp>

#include <concepts>

namespace lambent {
namespace detail {

Place atomic(Op op, Place element, const Operand* values, int count, Location location);

template <class T, class... A>
Var<T> atomic(Op op, const Var<T>& element, Location location, A&&... values) {
    static_assert(Number<T> && sizeof(T) >= 4, "lambent: an atomic operation needs a number of 32 or 64 bits");
    const Operand operands[] = {operand(std::forward<A>(values))..., Operand{}};
    return Var<T>(atomic(op, Inside::of(element), operands, sizeof...(A), location));
}

} // namespace detail

#define LAMBENT_DETAIL_ATOMIC(name, Kind)                                                                              \
    template <Kind T, detail::NumberOperand A>                                                                         \
    Var<T> name(Var<T>& element, A&& value, detail::Location location = detail::here()) {                              \
        return detail::atomic(detail::Op::name, element, location, std::forward<A>(value));                            \
    }

LAMBENT_DETAIL_ATOMIC(atomic_add, detail::Number)
LAMBENT_DETAIL_ATOMIC(atomic_min, detail::Number)
LAMBENT_DETAIL_ATOMIC(atomic_max, detail::Number)
LAMBENT_DETAIL_ATOMIC(atomic_exchange, detail::Number)
LAMBENT_DETAIL_ATOMIC(atomic_and, std::integral)
LAMBENT_DETAIL_ATOMIC(atomic_or, std::integral)
LAMBENT_DETAIL_ATOMIC(atomic_xor, std::integral)

#undef LAMBENT_DETAIL_ATOMIC

/// Adds to each component of a Vec or complex number, by an operation of its own.
template <class T>
    requires detail::VecOperand<T> || detail::ComplexOperand<T>
Var<T> atomic_add(Var<T>& element, const std::type_identity_t<Var<T>>& value,
                  detail::Location location = detail::here()) {
    const Var<T> terms = value;
    Var<T> old{detail::Unbound{}};
    const auto add = [&](std::size_t, auto& before, auto& part, const auto& term) {
        detail::initialize(before, atomic_add(part, term, location));
    };
    detail::each_leaf(add, 0, old, element, terms);
    return old;
}

/// Stores `desired` if the element has the bits of `expected`.
template <class T, detail::NumberOperand A, detail::NumberOperand B>
Var<T> atomic_compare_exchange(Var<T>& element, A&& expected, B&& desired, detail::Location location = detail::here()) {
    return detail::atomic(detail::Op::atomic_compare_exchange, element, location, std::forward<A>(expected),
                          std::forward<B>(desired));
}

template <class T>
Var<T> atomic_load(const Var<T>& element, detail::Location location = detail::here()) {
    return detail::atomic(detail::Op::atomic_load, element, location);
}

template <class T, detail::NumberOperand A>
void atomic_store(Var<T>& element, A&& value, detail::Location location = detail::here()) {
    detail::atomic(detail::Op::atomic_store, element, location, std::forward<A>(value));
}

/// A sequentially consistent fence for the whole device.
void fence(detail::Location location = detail::here());

} // namespace lambent
