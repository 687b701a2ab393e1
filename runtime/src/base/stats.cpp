#include "runtime/src/base/host_call.hpp"

#include <lambent/stats.hpp>

namespace lambent {

Stats stats() {
    const detail::Counters& now = detail::counters;
    return {.traces = now.traces,
            .compiles = now.compiles,
            .memory_hits = now.memory_hits,
            .disk_hits = now.disk_hits,
            .launches = now.launches,
            .allocations = now.allocations,
            .live_bytes = now.live_bytes,
            .peak_bytes = now.peak_bytes,
            .tuning_compiles = now.tuning_compiles,
            .tunings = now.tunings};
}

} // namespace lambent
