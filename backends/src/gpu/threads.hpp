#pragma once

#include "backends/src/driver.hpp"

namespace lambent::backends::gpu {

using Triple = std::array<std::int64_t, 3>; ///< Along x, y and z.

/// The threads that run the items of an extent. For a Grid it says nothing.
struct Threads {
    Threads(const std::array<std::int64_t, jit::max_rank>& size, const jit::Geometry& geometry);

    /// A block of the shape to aim for, as far as the threads and the device allow.
    Triple block(const std::array<int, 3>& aim, const Triple& most_along, std::int64_t most) const;

    /// What a launch passes for any number but an offset, a first place or a run.
    std::uint64_t bits_of(const jit::Argument& number, const Launch& launch) const;

    std::int64_t packets = 0; ///< Along the packet axis, those that run a packet. Each later one runs one item.
    std::array<std::int64_t, jit::max_rank> counts; ///< Along each axis of the extent.
    Triple along{1, 1, 1}; ///< The last axis is x and the one before it y. All the others share z.
};

constexpr std::int64_t pieces(std::int64_t total, std::int64_t piece) { return ((total - 1) / piece) + 1; }

} // namespace lambent::backends::gpu
