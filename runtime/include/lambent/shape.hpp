#pragma once

#include <lambent/detail/strided.hpp>

namespace lambent {

/// The extents of an array, slowest axis first. It is made from integers of any type, and can be the extent of a
/// launch.
template <int Rank>
struct Shape : std::array<std::int64_t, Rank> {
    Shape() : std::array<std::int64_t, Rank>{} {}

    template <std::convertible_to<detail::Size>... Extent>
        requires(sizeof...(Extent) == Rank)
    Shape(Extent... extents) : std::array<std::int64_t, Rank>{detail::Size(extents)...} {}

    // With one axis, a std::array could as well be an array's elements, so it does not convert by itself.
    template <std::convertible_to<detail::Size> Extent>
    explicit(Rank == 1) Shape(const std::array<Extent, Rank>& extents) : Shape() {
        for (std::size_t axis = 0; axis < Rank; ++axis) (*this)[axis] = detail::Size(extents[axis]);
    }
};

} // namespace lambent
