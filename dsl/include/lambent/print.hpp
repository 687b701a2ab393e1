#pragma once

#include <lambent/control.hpp>

#include <concepts>
#include <string_view>

namespace lambent {
namespace detail {

/// A format, with its line.
struct PrintFormat {
    template <std::convertible_to<std::string_view> Text>
    PrintFormat(const Text& format, Location where = here()) : text(format), location(where) {}

    std::string_view text;
    Location location;
};

void record_print(PrintFormat format, const Leaves* arguments, std::size_t count);
void record_assert(Condition condition, std::string_view claim, Location location = here());

} // namespace detail

/// Writes to standard output at the next wait, in the order of launches and then of items or threads. The format is
/// that of `std::format`. A Vec or struct appears in parentheses, with the field's format applied to each number.
template <class... A>
    requires((detail::NumberOperand<A> || detail::Compound<detail::PlainOf<A>>) && ...)
void print(detail::PrintFormat format, A&&... arguments) {
    static_assert((!std::convertible_to<A, std::string_view> && ...),
                  "lambent: print takes text only in its format, which may be a string that is made at run time");
    const std::array<detail::Leaves, sizeof...(A)> leaves{detail::Leaves(std::forward<A>(arguments))...};
    detail::record_print(format, leaves.data(), leaves.size());
}

} // namespace lambent

/// Where the condition is false, ends the item or thread, and makes the next wait throw KernelError.
#define LAMBENT_ASSERT(...) ::lambent::detail::record_assert((__VA_ARGS__), "$assert(" #__VA_ARGS__ ") failed")
