#pragma once

// What every algorithm does on the host: messages, results, temporaries and launches.

#include "algorithms/src/value.hpp"
#include "runtime/src/base/host_call.hpp"

#include <lambent/launch.hpp>

#include <optional>
#include <span>

namespace lambent::algorithms {

using Extents = std::vector<int64_t>;

/// Throws a LaunchError that names the call and its line, followed by `problem`.
[[noreturn]] void fail(HostCall call, const std::string& problem);

Extents shape_of(const Strided& array);
int64_t product(const Extents& shape, std::size_t first = 0, std::size_t last = SIZE_MAX);
/// Fails if an extent is negative, or if there are more elements than an index can count.
void require_countable(const Extents& shape, HostCall call);
/// The shape that NumPy's broadcasting gives, if there is one.
std::optional<Extents> broadcast_shape(const Extents& a, const Extents& b);

/// The axes as numbers from 0. Fails if one is repeated, or is not one of the shape's.
std::vector<std::size_t> axes_of(std::span<const int64_t> axes, const Extents& shape, HostCall call);
std::size_t axis_of(int64_t axis, const Extents& shape, HostCall call);
/// The same elements, with this axis after the others.
Typed with_axis_last(Typed array, std::size_t axis);

/// Whichever is known. Fails if they differ.
std::optional<Device> common_device(std::optional<Device> a, std::optional<Device> b, HostCall call);

/// A new array, not yet written.
Typed allocate(Device device, const ElementType& type, const Extents& shape, HostCall call);

/// The user's array, which must have this shape, or else a new one on `device`, or else on the preferred device.
Typed result_array(const Destination& out, const Extents& shape, std::optional<Device> device, HostCall call);

/// The same elements on one axis, if one stride reaches them all in row-major order.
std::optional<Typed> flattened(const Typed& array);

/// Calls `write(out)`. Unless that is `safe`, it lets it write a row-major temporary instead, and copies that over.
void write_result(const Typed& out, bool safe, HostCall call, const std::function<void(const Typed&)>& write);

/// The first elements of an array of one axis, as many as `count` holds. It waits, and lets go of much room to spare.
Strided trimmed(Strided array, const Strided& count, HostCall call);

/// These launch a kernel of the library's own, which messages and profiles attribute to the user's call.
void launch_blocks(int64_t blocks, int threads, HostCall call, const std::function<void()>& body,
                   const LaunchOptions& options = {});
void launch_items(const Extents& extent, HostCall call, const std::function<void(const Indices&)>& body);

} // namespace lambent::algorithms
