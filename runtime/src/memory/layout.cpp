// The views of an array: arithmetic on shapes and strides that touches no memory.

#include "runtime/src/memory/layout.hpp"

#include "runtime/src/base/host_call.hpp"
#include "runtime/src/memory/allocation.hpp"
#include "support/src/axes.hpp"
#include "support/src/settings.hpp"

#include <lambent/error.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace lambent::detail {
namespace {

void slice_axis(Layout& layout, int axis, const Slice& slice, HostCall call) {
    const std::int64_t extent = layout.shape[axis];
    const std::int64_t step = slice.step.given ? slice.step.value : 1;
    if (step == 0) throw Error(fmt::format("{} needs a step other than 0 for axis {}", describe(call), axis));

    // Going backwards, the position before the first element is -1.
    const std::int64_t lowest = step > 0 ? 0 : -1;
    const std::int64_t highest = extent + lowest;
    const auto position = [&](Bound bound, std::int64_t otherwise) {
        if (!bound.given) return otherwise;
        return std::clamp(bound.value < 0 ? bound.value + extent : bound.value, lowest, highest);
    };
    const std::int64_t begin = position(slice.begin, step > 0 ? lowest : highest);
    const std::int64_t end = position(slice.end, step > 0 ? highest : lowest);
    const bool is_empty = step > 0 ? end <= begin : end >= begin;
    const std::int64_t count = is_empty ? 0 : ((end - begin + (step > 0 ? -1 : 1)) / step) + 1;

    layout.shape[axis] = count;
    if (count > 0) layout.offset += begin * layout.strides[axis] * layout.element_bytes;
    if (count > 1) layout.strides[axis] *= step;
}

/// Gives `to` the strides that name the elements of `from` in the same order, if there are any.
bool find_strides(const Layout& from, Layout& to) {
    int source = from.rank - 1;
    // The run of evenly spaced elements that the next axis is cut from: its length and its stride.
    std::int64_t run = 1;
    std::int64_t stride = 1;
    for (int axis = to.rank - 1; axis >= 0; --axis) {
        for (; run % to.shape[axis] != 0; --source) {
            if (from.shape[source] == 1) continue;
            if (run == 1) stride = from.strides[source];
            if (from.strides[source] != run * stride) return false;
            run *= from.shape[source];
        }
        to.strides[axis] = stride;
        stride *= to.shape[axis];
        run /= to.shape[axis];
    }
    return true;
}

} // namespace

Layout row_major(std::span<const std::int64_t> shape, std::size_t element_bytes, HostCall call) {
    Layout layout{0, static_cast<std::int32_t>(shape.size()), static_cast<std::int32_t>(element_bytes)};
    std::int64_t stride = 1;
    auto bytes = static_cast<std::int64_t>(element_bytes);
    for (int axis = layout.rank - 1; axis >= 0; --axis) {
        if (shape[axis] < 0) {
            throw Error(
                fmt::format("{} needs extents of 0 or more, but got {}", describe(call), describe_shape(shape)));
        }
        const std::int64_t factor = std::max<std::int64_t>(shape[axis], 1);
        if (__builtin_mul_overflow(bytes, factor, &bytes)) {
            throw Error(fmt::format("{} needs a size under 2^63 bytes, but got {} elements of {}", describe(call),
                                    describe_shape(shape), support::describe_size(layout.element_bytes)));
        }
        layout.shape[axis] = shape[axis];
        layout.strides[axis] = stride;
        stride *= factor;
    }
    return layout;
}

bool is_contiguous(const Layout& layout) {
    std::int64_t stride = 1;
    for (int axis = layout.rank - 1; axis >= 0; --axis) {
        if (layout.shape[axis] != 1 && layout.strides[axis] != stride) return element_count(layout) == 0;
        stride *= layout.shape[axis];
    }
    return true;
}

std::int64_t extent_of(const Layout& layout, int axis, Location location) {
    if (const auto problem = support::axes_problem(std::array<std::int64_t, 1>{axis}, layout.rank))
        throw Error(describe(HostCall{"shape()", location}) + " " + *problem);
    return layout.shape[(axis + layout.rank) % layout.rank];
}

Strided index_array(const Strided& array, const Size* indices, int count, HostCall call) {
    const Layout& from = array.layout;
    Layout to{from.offset, from.rank - count, from.element_bytes};
    for (int axis = 0; axis < count; ++axis) {
        const std::int64_t index = indices[axis];
        if (index < -from.shape[axis] || index >= from.shape[axis]) {
            throw Error(fmt::format("{} needs an index within the shape {}, but got {} for axis {}", describe(call),
                                    describe_shape(from), index, axis));
        }
        to.offset += (index < 0 ? index + from.shape[axis] : index) * from.strides[axis] * from.element_bytes;
    }
    std::copy_n(from.shape.begin() + count, to.rank, to.shape.begin());
    std::copy_n(from.strides.begin() + count, to.rank, to.strides.begin());
    return {array.allocation, to};
}

Strided slice_array(const Strided& array, const Slice* slices, Location location) {
    const HostCall call{"slice()", location};
    Strided result = array;
    for (int axis = 0; axis < max_rank; ++axis) {
        const Slice& slice = slices[axis];
        if (!slice.begin.given && !slice.end.given && !slice.step.given) continue;
        if (axis >= array.layout.rank) {
            throw Error(fmt::format("{} needs at most one slice for each axis of the shape {}, but got {}",
                                    describe(call), describe_shape(array.layout), axis + 1));
        }
        slice_axis(result.layout, axis, slice, call);
    }
    return result;
}

Strided reshape_array(const Strided& array, const std::int64_t* shape, int rank, Location location) {
    const HostCall call{"reshape()", location};
    const Layout& from = array.layout;
    const std::int64_t count = element_count(from);
    const std::span<const std::int64_t> asked(shape, rank);

    std::array<std::int64_t, max_rank> storage{};
    const std::span<std::int64_t> extents = std::span(storage).first(rank);
    std::ranges::copy(asked, extents.begin());
    if (std::ranges::count(extents, -1) == 1) {
        std::int64_t& inferred = *std::ranges::find(extents, -1) = 1;
        const std::int64_t others = element_count(row_major(extents, from.element_bytes, call));
        if (others != 0) inferred = count / others;
    }

    Layout to = row_major(extents, from.element_bytes, call);
    to.offset = from.offset;
    if (element_count(to) != count) {
        throw Error(fmt::format("{} needs a shape with the {} elements of {}, but got {}", describe(call), count,
                                describe_shape(from), describe_shape(asked)));
    }
    if (count != 0 && !find_strides(from, to)) {
        throw Error(fmt::format("{} cannot give the shape {} to a view of shape {} with strides {}; clone() it first",
                                describe(call), describe_shape(to), describe_shape(from),
                                describe_shape(std::span(from.strides).first(from.rank))));
    }
    return {array.allocation, to};
}

Strided transpose_array(const Strided& array) {
    Strided result = array;
    std::ranges::reverse(std::span(result.layout.shape).first(array.layout.rank));
    std::ranges::reverse(std::span(result.layout.strides).first(array.layout.rank));
    return result;
}

Strided permute_array(const Strided& array, const std::int64_t* axes, Location location) {
    const int rank = array.layout.rank;
    if (const auto problem = support::axes_problem({axes, axes + rank}, rank))
        throw Error(describe(HostCall{"permuted()", location}) + " " + *problem);
    Strided result = array;
    for (int axis = 0; axis < rank; ++axis) {
        result.layout.shape[axis] = array.layout.shape[(axes[axis] + rank) % rank];
        result.layout.strides[axis] = array.layout.strides[(axes[axis] + rank) % rank];
    }
    return result;
}

Strided reinterpret_array(const Strided& array, std::size_t element_bytes, std::size_t alignment, Location location) {
    const HostCall call{"as()", location};
    const Layout& from = array.layout;
    const bool is_empty = element_count(from) == 0;
    if (const std::uint64_t excess = address_of(array) % alignment; excess != 0 && !is_empty) {
        throw Error(fmt::format("{} needs elements aligned to {} bytes, but the first is {} past that", describe(call),
                                alignment, excess));
    }
    const auto size = static_cast<std::int32_t>(element_bytes);
    if (size == from.element_bytes) return array;

    const int last = from.rank - 1;
    if (from.strides[last] != 1 && from.shape[last] > 1) {
        throw Error(fmt::format("{} needs a stride of 1 along the last axis to change the size of the elements, but "
                                "got {}",
                                describe(call), from.strides[last]));
    }
    const auto in_new_elements = [&](std::int64_t elements, const char* what) {
        const std::int64_t bytes = elements * from.element_bytes;
        if (bytes % size != 0) {
            throw Error(fmt::format("{} needs {} to be a multiple of {} bytes, but it is {}", describe(call), what,
                                    size, bytes));
        }
        return bytes / size;
    };
    Layout to = from;
    to.element_bytes = size;
    to.shape[last] = in_new_elements(from.shape[last], "the last axis");
    to.strides[last] = 1;
    for (int axis = 0; axis < last; ++axis) {
        const bool is_used = from.shape[axis] > 1 && !is_empty;
        to.strides[axis] = is_used ? in_new_elements(from.strides[axis], "each stride") : to.shape[last];
    }
    return {array.allocation, to};
}

Strided broadcast_array(const Strided& array, const Layout& like, HostCall call) {
    const Layout& from = array.layout;
    Layout to{from.offset, like.rank, from.element_bytes, like.shape};
    for (int axis = 0; axis < from.rank; ++axis) {
        const int target = axis + like.rank - from.rank;
        if (target >= 0 && from.shape[axis] == like.shape[target]) {
            to.strides[target] = from.strides[axis];
        } else if (from.shape[axis] != 1) {
            throw Error(fmt::format("{} needs a source that broadcasts to the shape {}, but got {}", describe(call),
                                    describe_shape(like), describe_shape(from)));
        }
    }
    return {array.allocation, to};
}

} // namespace lambent::detail
