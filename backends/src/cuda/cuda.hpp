#pragma once

#include "backends/src/backend.hpp"

#include <array>
#include <cstdint>

namespace lambent::backends::cuda {

/// The oldest compute capability that runs kernels.
inline constexpr int least_capability = 50;

// What the compiler and the driver agree on. Each argument reaches a kernel as a 64-bit word.

/// With more words than this, a kernel's only argument is the address of a table that holds them.
inline constexpr std::size_t most_direct_words = 4096 / sizeof(std::uint64_t);

/// A kernel with more shared memory than this gets all of it at launch, and must ask for it first.
inline constexpr std::int64_t most_static_shared_bytes = 48 << 10;

/// The first arguments may be tensor maps. The driver works each out from the arguments that stand in its words.
inline constexpr std::size_t tensor_map_words = 16;
namespace map_word {
enum : std::uint8_t { address, element_bytes, width, lines, stride, span, box_lines };
}
/// A map's third axis goes in steps of 16 bytes, and has its array's first element here.
inline constexpr int map_middle = 1 << 30;

inline constexpr std::array<std::int64_t, 3> most_blocks{(std::int64_t{1} << 31) - 1, 65535, 65535};

} // namespace lambent::backends::cuda
