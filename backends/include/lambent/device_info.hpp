#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace lambent {

/// What a device is, and what it can do.
struct DeviceInfo {
    std::string model;  ///< Such as "NVIDIA H100 80GB HBM3".
    std::string driver; ///< The software that runs it, with its version.
    bool is_gpu = false;
    std::int64_t memory_bytes = 0;
    int compute_units = 0; ///< Multiprocessors, or threads on a CPU.

    int max_block_threads = 0;
    std::array<int, 3> max_block{};           ///< Threads along x, y and z.
    std::array<std::int64_t, 3> max_blocks{}; ///< Blocks along x, y and z.
    std::int64_t max_shared_bytes = 0;        ///< For one block.
    std::int64_t max_local_bytes = 0;         ///< For one thread.

    bool has_double = true;
    bool has_64_bit_atomics = true;
    bool has_forward_progress = true; ///< A block may wait for one that has already started.

    /// Each rule of the language that this device cannot keep, as a sentence.
    std::vector<std::string> deviations;
};

} // namespace lambent
