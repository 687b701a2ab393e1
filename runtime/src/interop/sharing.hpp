#pragma once

// The two steps behind every kind of interop: taking in foreign memory, and letting foreign code at our own.

#include "runtime/src/memory/allocation.hpp"

#include <lambent/interop.hpp>

namespace lambent::detail {

Vendor vendor_of(const DeviceState& device);

/// An array in the user's memory. The layout's offset counts from `memory`, which for OpenCL is a buffer; where it is
/// an address, the elements may lie on both sides of it.
Strided adopt_memory(DeviceState& device, Allocation::Kind kind, void* memory, Layout layout, std::size_t alignment,
                     HostCall call);

/// Puts `queue` behind the work that conflicts with reading or writing the array; without a queue, the host waits for
/// that work. A write counts as done from here on.
void hand_over(const Strided& array, bool writes, const Queue* queue, HostCall call);

} // namespace lambent::detail
