#pragma once

// The kernels that copy and fill arrays of any strides. They see only bytes, so a few serve all element types.
// Messages, the profile and the cache put them under the caller's line.

#include <lambent/detail/arrays.hpp>

namespace lambent::detail {

/// The arrays have one shape, are apart, are not empty, and are on the queue's device.
void launch_copy(QueueState& queue, Strided to, Strided from, Location caller);

/// The array is not empty, and is on the queue's device. A null `element` stands for zeros.
void launch_fill(QueueState& queue, Strided to, const void* element, Location caller);

} // namespace lambent::detail
