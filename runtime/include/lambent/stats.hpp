#pragma once

#include <cstdint>

namespace lambent {

/// Counters for the whole process, over all devices.
struct Stats {
    std::int64_t traces = 0;          ///< Times that a kernel's body was recorded.
    std::int64_t compiles = 0;        ///< Kernels compiled.
    std::int64_t memory_hits = 0;     ///< Launches whose kernel was already loaded.
    std::int64_t disk_hits = 0;       ///< Kernels loaded from the disk cache.
    std::int64_t launches = 0;        ///< Kernels enqueued, Lambent's own and those of a replayed Graph included.
    std::int64_t allocations = 0;     ///< Times that the pool had to ask a driver for memory.
    std::int64_t live_bytes = 0;      ///< Held by arrays now. Pinned and wrapped memory do not count.
    std::int64_t peak_bytes = 0;      ///< The most that `live_bytes` has been.
    std::int64_t tuning_compiles = 0; ///< Other schedules of kernels, compiled to be tried. They are no `compiles`.
    std::int64_t tunings = 0;         ///< Times that a kernel has settled on a schedule, for one class of launch size.
};

/// The counters as they are now.
Stats stats();

} // namespace lambent
