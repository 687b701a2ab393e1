#pragma once

// What every call from the host checks first, and how its messages start.

#include <lambent/detail/arrays.hpp>

#include <atomic>
#include <cstdint>
#include <span>

namespace lambent::detail {

struct Recording;

/// Where this thread's work goes instead of into a queue; usually null.
inline constinit thread_local Recording* current_recording = nullptr;

/// Set in the child of a fork, where the parent's threads, locks and device contexts are of no use.
inline constinit std::atomic<bool> in_forked_child = false;

/// Set once `exit` has begun. Destructors then leave a driver's objects alone, since it may have ended.
inline constinit std::atomic<bool> process_is_exiting = false;
/// Set if a signal handler called `exit` in the middle of a call of ours, whose locks will never be let go.
inline constinit std::atomic<bool> was_interrupted = false;

/// Whether a destructor must neither take a lock nor wait.
inline bool devices_are_abandoned() { return in_forked_child || was_interrupted; }

/// Arranges for `in_forked_child` to be set.
void watch_for_forks();

/// Throws DeviceError in the child of a fork. It comes before any lock is taken.
void require_own_process();

/// Also throws TraceError inside a kernel.
void require_host(HostCall call);

/// Also throws Error while a Graph is being recorded, when nothing runs.
void require_can_wait(HostCall call);

/// "slice() at blur.cpp:31"
std::string describe(HostCall call);

/// "(480, 640)"
std::string describe_shape(std::span<const std::int64_t> shape);
std::string describe_shape(const Layout& layout);

/// What stats() reads.
struct Counters {
    std::atomic<std::int64_t> traces, compiles, memory_hits, disk_hits, launches, tuning_compiles, tunings;
    std::atomic<std::int64_t> allocations, live_bytes, peak_bytes;
};

inline constinit Counters counters{};

inline void count(std::atomic<std::int64_t>& counter) { counter.fetch_add(1, std::memory_order_relaxed); }

} // namespace lambent::detail
