#pragma once

#include <cstdint>
#include <functional>

namespace lambent::backends {

enum class Sharing : std::uint8_t {
    stolen, ///< Idle threads take over parts, for work whose cost varies.
    even,   ///< One part for each thread.
};

/// Calls `work(first, last)` for parts of a range, on the host's threads, and splits no part of `grain` or less. It
/// shares those threads with the program's own use of TBB, and nothing else: cancelling the caller's tasks does not
/// cancel it, and a thread that waits for it takes on none of them, since they might wait for this very work.
void in_parallel(std::int64_t first, std::int64_t last, std::int64_t grain, Sharing sharing,
                 const std::function<void(std::int64_t, std::int64_t)>& work);

} // namespace lambent::backends
