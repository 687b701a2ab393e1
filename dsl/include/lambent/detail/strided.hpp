#pragma once

#include <lambent/detail/op.hpp>

#include <array>
#include <concepts>
#include <cstdint>
#include <memory>
#include <type_traits>

namespace lambent::detail {

[[noreturn]] void throw_size_out_of_range(std::uint64_t size);

/// An extent or a bound, from any integer type, with its range checked.
struct Size {
    template <class T>
        requires std::integral<T> || (std::is_enum_v<T> && std::is_convertible_v<T, int>)
    constexpr Size(T size) : value(static_cast<std::int64_t>(size)) {
        if (value < 0 && size > 0) throw_size_out_of_range(static_cast<std::uint64_t>(size));
    }

    constexpr operator std::int64_t() const { return value; }

    std::int64_t value;
};

/// A block of device memory. Only the runtime knows what is inside.
struct Allocation;

/// Which bytes of an allocation an array names.
struct Layout {
    std::int64_t offset = 0; ///< Of the first element, in bytes.
    std::int32_t rank = 0;
    std::int32_t element_bytes = 0;
    std::array<std::int64_t, max_rank> shape{};
    std::array<std::int64_t, max_rank> strides{}; ///< In elements.

    friend bool operator==(const Layout&, const Layout&) = default;
};

/// An Array without its type.
struct Strided {
    std::shared_ptr<Allocation> allocation;
    Layout layout;
};

} // namespace lambent::detail
