#pragma once

// A stand-in for libcuda.so.1, for one thread. Its memory is the host's, it runs no kernel, and it does queued work as
// late as CUDA allows. GPU 0 is too old, GPU 1 is closed to computing, and the rest are sound.

#include <cstdint>
#include <vector>

namespace mock_cuda {

inline constexpr int gpu_count = 10;

struct Controls {
    int next_error = 0;    ///< What the next wait for a stream returns.
    int context_waits = 0; ///< Calls of cuCtxSynchronize.
    /// For each launch that has run with its arguments in a table, the first word that it found there.
    std::vector<std::uint64_t> first_words;
};

Controls& controls();

} // namespace mock_cuda
