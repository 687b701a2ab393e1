#pragma once

// What the compiler and the driver agree on: how items map to threads, and how arguments reach a kernel.
//
// A kernel's arguments are 64-bit words: the address of each global buffer, then its parameters, then a zero. For an
// extent there follow the number of packets, the threads along each axis of the extent, slowest first, and the index
// of the first block along x, y and z, as far as the rank goes.

#include "backends/src/compiler.hpp"

namespace lambent::backends::cuda {

/// With more words than this, a kernel's only argument is the address of a table that holds them.
inline constexpr std::size_t most_direct_words = 4096 / sizeof(std::uint64_t);

/// A kernel with more shared memory than this gets all of it at launch, and must ask for it first.
inline constexpr std::int64_t most_static_shared_bytes = 48 << 10;

inline constexpr std::array<std::int64_t, 3> most_blocks{(std::int64_t{1} << 31) - 1, 65535, 65535};

/// The compiler's choices that a launch must follow. They travel in a Binary's figures.
struct Layout {
    /// For a Grid, the threads of a block. For an extent, the shape to aim for, whose product is the most allowed.
    std::array<std::int64_t, 3> block{1, 1, 1};
    /// A packet is this many neighbouring items of an extent, which one thread runs together.
    std::int64_t packet_items = 1;
    /// The axis along which they are neighbours.
    std::int64_t packet_axis = 0;

    static Layout of(const Binary& binary);
    void store_in(Binary& binary) const;
};

/// The threads that run one extent.
struct Cover {
    std::int64_t packets = 0; ///< Along the packet axis, the threads that run a packet. Each later one runs one item.
    std::array<std::int64_t, jit::max_rank> threads{}; ///< Along each axis of the extent.
    std::array<std::int64_t, 3> block{1, 1, 1};
    std::array<std::int64_t, 3> blocks{1, 1, 1}; ///< May pass most_blocks, and then takes several launches.
};

Cover cover(std::span<const std::int64_t> extent, const Layout& layout);

} // namespace lambent::backends::cuda
