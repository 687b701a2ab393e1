#pragma once

// Finishing queued work when the process ends.

#include "runtime/src/memory/uses.hpp"

namespace lambent::detail {

struct DeviceState;

/// Called when a device gets its first queue. Its work is then finished at exit, before its driver ends.
void finish_at_exit(DeviceState& device);

/// The work so far of each queue, on any device, that nobody has waited for.
std::vector<Point> unsettled_work();

/// Waits for that work, and shows what it printed and raised. It calls no driver if there is none.
void finish_unsettled_work() noexcept;

/// Called once `exit` has begun. Tells whether a signal handler called it, having stopped our own code or a thread
/// that may be a driver's. If it stopped a driver, whose own exit handler would wait for ever for the locks that this
/// thread holds, that handler is given a second or two, and then `exit` goes on with the rest.
/// If it stopped `malloc`, and `exit` then waits for that, the process flushes its streams and ends.
bool survive_interruption();

} // namespace lambent::detail
