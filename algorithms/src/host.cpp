#include "algorithms/src/host.hpp"

#include "runtime/src/launch/rehearsal.hpp"
#include "runtime/src/memory/layout.hpp"
#include "support/src/axes.hpp"

#include <lambent/error.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace lambent::algorithms {
namespace {

void launch_domain(const Domain& domain, HostCall call, const std::function<void()>& body,
                   const LaunchOptions& options = {}) {
    const auto trace = [&] {
        const LibraryScope library(call.location);
        body();
    };
    launch_traced(nullptr, domain, Body(trace), options, call.location);
}

} // namespace

void fail(HostCall call, const std::string& problem) { throw LaunchError(describe(call) + " " + problem); }

Extents shape_of(const Strided& array) {
    return {array.layout.shape.begin(), array.layout.shape.begin() + array.layout.rank};
}

int64_t product(const Extents& shape, std::size_t first, std::size_t last) {
    int64_t count = 1;
    for (std::size_t axis = first; axis < std::min(last, shape.size()); ++axis) count *= shape[axis];
    return count;
}

void require_countable(const Extents& shape, HostCall call) {
    int64_t count = 1;
    for (const int64_t extent : shape) {
        if (extent < 0) fail(call, "needs extents of 0 or more, but got the shape " + describe_shape(shape));
        if (__builtin_mul_overflow(count, std::max<int64_t>(extent, 1), &count)) {
            fail(call, "needs fewer than 2^63 elements, but got the shape " + describe_shape(shape));
        }
    }
}

std::optional<Extents> broadcast_shape(const Extents& a, const Extents& b) {
    if (a.size() < b.size()) return broadcast_shape(b, a);
    Extents shape = a;
    auto extent = shape.end() - std::ssize(b);
    for (const int64_t other : b) {
        if (*extent == 1) *extent = other;
        if (*extent++ != other && other != 1) return std::nullopt;
    }
    return shape;
}

std::vector<std::size_t> axes_of(std::span<const int64_t> axes, const Extents& shape, HostCall call) {
    const int rank = static_cast<int>(shape.size());
    if (support::axes_problem(axes, rank))
        fail(call, *support::axes_problem(axes, rank, " for the shape " + describe_shape(shape)));
    std::vector<std::size_t> own;
    for (const int64_t axis : axes) own.push_back((axis + rank) % rank);
    return own;
}

std::size_t axis_of(int64_t axis, const Extents& shape, HostCall call) { return axes_of({&axis, 1}, shape, call)[0]; }

Typed with_axis_last(Typed array, std::size_t axis) {
    Layout& layout = array.array.layout;
    for (auto* numbers : {layout.shape.data(), layout.strides.data()})
        std::rotate(numbers + axis, numbers + axis + 1, numbers + layout.rank);
    return array;
}

std::optional<Device> common_device(std::optional<Device> a, std::optional<Device> b, HostCall call) {
    if (a && b && *a != *b)
        fail(call,
             fmt::format("needs its arrays on one device, but got some on {} and some on {}", a->name(), b->name()));
    return a ? a : b;
}

Typed allocate(Device device, const ElementType& type, const Extents& shape, HostCall call) {
    if (!is_rehearsing())
        return {allocate_array(device, shape.data(), static_cast<int>(shape.size()), type.size, call), type};
    // Nothing will touch its elements.
    const int64_t one = 1;
    return {{allocate_array(device, &one, 1, type.size, call).allocation, row_major(shape, type.size, call)}, type};
}

Typed result_array(const Destination& out, const Extents& shape, std::optional<Device> device, HostCall call) {
    if (!out.array) return allocate(device ? *device : Device::preferred(), out.type, shape, call);
    const Extents given = shape_of(*out.array);
    const bool both_single = product(shape) == 1 && product(given) == 1;
    if (given != shape && !both_single) {
        fail(call,
             fmt::format("needs a destination of shape {}, but got {}", describe_shape(shape), describe_shape(given)));
    }
    if (device && out.array->allocation && *device != device_of(*out.array)) {
        fail(call, fmt::format("needs its arrays on one device, but the source is on {} and the destination on {}",
                               device->name(), device_of(*out.array).name()));
    }
    return {*out.array, out.type};
}

std::optional<Typed> flattened(const Typed& array) {
    const Layout& layout = array.array.layout;
    int64_t size = 1;
    int64_t stride = 1;
    for (int axis = layout.rank - 1; axis >= 0; --axis) {
        if (layout.shape[axis] == 1) continue;
        if (size == 1) stride = layout.strides[axis];
        if (layout.strides[axis] != stride * size) return std::nullopt;
        size *= layout.shape[axis];
    }
    return Typed{{array.array.allocation, {layout.offset, 1, layout.element_bytes, {size}, {stride}}}, array.type};
}

void write_result(const Typed& out, bool safe, HostCall call, const std::function<void(const Typed&)>& write) {
    if (safe) return write(out);
    const Typed temporary = allocate(device_of(out.array), out.type, shape_of(out.array), call);
    write(temporary);
    copy_array(nullptr, out.array, temporary.array, call);
}

Strided trimmed(Strided array, const Strided& count, HostCall call) {
    require_can_wait(call);
    const int64_t room = std::exchange(array.layout.shape[0], Array<int64_t>(count).read({0, call.location}));
    return array.layout.shape[0] < room / 2 ? clone_array(device_of(array), array, call) : array;
}

void launch_blocks(int64_t blocks, int threads, HostCall call, const std::function<void()>& body,
                   const LaunchOptions& options) {
    launch_domain(domain_of(Grid{.blocks = {blocks}, .threads = {threads}}), call, body, options);
}

void launch_items(const Extents& extent, HostCall call, const std::function<void(const Indices&)>& body) {
    Domain domain{static_cast<int>(extent.size())};
    std::copy(extent.begin(), extent.end(), domain.size.begin());
    launch_domain(domain, call, [&] {
        Indices indices(extent.size());
        for (int axis = 0; axis < domain.rank; ++axis) indices[axis] = held(item_index(axis), scalar_of<int64_t>());
        body(indices);
    });
}

} // namespace lambent::algorithms
