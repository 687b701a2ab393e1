#pragma once

// What the compiler and the driver agree on: how a compiled kernel is called, and what it calls.

#include "backends/src/driver.hpp"

namespace lambent::backends::cpu {

/// Some of a launch's items or blocks; never empty. Here the fastest axis comes first for both kinds of launch.
/// For an extent, `begin[0]` is a multiple of the packet's width.
struct Box {
    std::array<std::int64_t, jit::max_rank> begin{};
    std::array<std::int64_t, jit::max_rank> end{};
};

/// How one thread takes part in a launch.
struct Part {
    std::byte* scratch = nullptr;
    /// The thread gathers its updates of the start of some buffers in tallies of its own, which lie side by side.
    std::byte* tallies = nullptr;
    std::int64_t tally_bytes = 0; ///< Of each: a multiple of `tally_unit`.
    bool streams = false;         ///< The output is too large for the caches, and the kernel may write past them.
    bool is_first = true;         ///< This is the thread's first box.
};

inline constexpr std::int64_t tally_unit = 256;

/// Runs a box on the calling thread. The next three arguments are Launch's own. If there are tallies, a last call with
/// no box applies them.
using Entry = void (*)(const Box* box, const std::int64_t* size, const std::uint64_t* parameters,
                       const Pointer* buffers, const Part* part);

inline constexpr std::string_view entry_symbol = "lambent_kernel";

inline constexpr std::int64_t cache_line = 64;

/// The names of an Executable's figures.
namespace figure {
inline constexpr const char* scratch_bytes = "scratch_bytes";   ///< `scratch` starts on a cache line.
inline constexpr const char* work = "work";                     ///< Estimate::work.
inline constexpr const char* streamed_bytes = "streamed_bytes"; ///< Estimate::streamed_bytes.
inline constexpr const char* tallies = "tallies";
inline constexpr const char* updates = "updates";             ///< Estimate::updates.
inline constexpr const char* waits = "waits";                 ///< 1 if it may wait for another thread, or for the host.
inline constexpr const char* shared_rounds = "shared_rounds"; ///< GridStride::rounds.
inline constexpr const char* rounds_parameter = "rounds_parameter"; ///< GridStride::parameter, plus one.
} // namespace figure

/// The symbol by which compiled code calls the jit::Evaluator of a math function.
inline std::string evaluator_symbol(jit::Op op, jit::Type type) {
    return "lambent_" + std::string(jit::info(op).name) + "_" + std::string(jit::name_of(type));
}

} // namespace lambent::backends::cpu
