#pragma once

// What the compiler and the driver agree on: how items map to threads, and how arguments reach a kernel, each as a
// 64-bit word.

#include "jit/src/executable.hpp"

namespace lambent::backends::cuda {

/// With more words than this, a kernel's only argument is the address of a table that holds them.
inline constexpr std::size_t most_direct_words = 4096 / sizeof(std::uint64_t);

/// A kernel with more shared memory than this gets all of it at launch, and must ask for it first.
inline constexpr std::int64_t most_static_shared_bytes = 48 << 10;

inline constexpr std::array<std::int64_t, 3> most_blocks{(std::int64_t{1} << 31) - 1, 65535, 65535};

/// The threads that run one extent.
struct Cover {
    std::int64_t packets = 0; ///< Along the packet axis, the threads that run a packet. Each later one runs one item.
    std::array<std::int64_t, jit::max_rank> threads{}; ///< Along each axis of the extent.
    std::array<std::int64_t, 3> block{1, 1, 1};
    std::array<std::int64_t, 3> blocks{1, 1, 1}; ///< May pass most_blocks, and then takes several launches.
};

Cover cover(std::span<const std::int64_t> extent, const jit::Geometry& geometry);

} // namespace lambent::backends::cuda
