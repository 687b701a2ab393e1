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

} // namespace lambent::detail
