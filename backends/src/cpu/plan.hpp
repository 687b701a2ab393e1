#pragma once

#include "backends/src/cpu/target.hpp"
#include "jit/src/lanes.hpp"

namespace lambent::backends::cpu {

/// Where a shared or local buffer lies in a thread's scratch memory.
struct Placement {
    std::int64_t offset = 0;
    std::int64_t packet_bytes = 0; ///< Local: the distance between the copies of two packets that are alive at once.
    /// Local: the size of every access to it, if they agree. The lanes then take turns by element, so that one index
    /// is one vector. Otherwise it is 0, and each lane has `lane_bytes` in one piece.
    int element_bytes = 0;
    std::int64_t lane_bytes = 0;
};

/// What is decided about a kernel before any code is emitted.
struct Plan {
    Plan(const jit::Kernel& kernel, const Target& target);

    /// Takes more scratch memory, and gives its offset. A vector that starts or ends inside it is inside the scratch.
    std::int64_t reserve(std::int64_t bytes);

    int width = 0;     ///< The lanes of a packet: a power of two, up to 32. With one, every value is uniform.
    int mask_bits = 1; ///< Of each lane of a varying boolean.

    /// For a Grid: the axis along which a packet's threads lie, or -1 if a packet may span rows.
    int lane_axis = -1;
    int row_packets = 1;   ///< In each row along `lane_axis`, or in the block if there is none.
    int block_packets = 1; ///< In a block.
    bool has_barriers = false;

    std::vector<jit::Range> ranges;
    jit::Lanes lanes;
    std::vector<bool> used;            ///< For each value.
    std::vector<Placement> placements; ///< For each buffer.
    std::int64_t scratch_bytes = 0;
};

} // namespace lambent::backends::cpu
