#pragma once

#include <atomic>
#include <cstdint>

namespace lambent::detail {

/// What stats() reads.
struct Counters {
    std::atomic<std::int64_t> traces, compiles, memory_hits, disk_hits, launches;
    std::atomic<std::int64_t> allocations, live_bytes, peak_bytes;
};

inline constinit Counters counters{};

inline void count(std::atomic<std::int64_t>& counter) { counter.fetch_add(1, std::memory_order_relaxed); }

} // namespace lambent::detail
