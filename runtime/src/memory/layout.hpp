#pragma once

#include "runtime/src/memory/uses.hpp"

#include <lambent/detail/arrays.hpp>
#include <lambent/detail/strided.hpp>

#include <span>

namespace lambent::detail {

/// Throws Error if an extent is negative, or if the size in bytes overflows.
Layout row_major(std::span<const std::int64_t> shape, std::size_t element_bytes, HostCall call);

inline Layout byte_layout(std::int64_t offset, std::int64_t bytes) { return {offset, 1, 1, {bytes}, {1}}; }

inline std::span<const std::int64_t> shape_of(const Layout& layout) {
    return std::span(layout.shape).first(layout.rank);
}

inline std::int64_t byte_count(const Layout& layout) { return element_count(layout) * layout.element_bytes; }

/// Whether the elements follow each other in row-major order, with no gaps.
bool is_contiguous(const Layout& layout);

/// From the lowest byte of an array to its highest. Empty if the array is.
inline ByteRange range_of(const Layout& layout) {
    ByteRange range{layout.offset, layout.offset + layout.element_bytes};
    for (int axis = 0; axis < layout.rank; ++axis) {
        if (layout.shape[axis] == 0) return {};
        const std::int64_t reach = (layout.shape[axis] - 1) * layout.strides[axis] * layout.element_bytes;
        (reach < 0 ? range.begin : range.end) += reach;
    }
    return range;
}

/// Whether two of its elements may be the same, as after broadcasting.
bool overlaps_itself(const Layout& layout);

/// Whether `part` is a slice of `whole`, with its axes in any order; or any view within it, if `whole` has no gaps.
bool is_part_of(const Layout& part, const Layout& whole);

/// Whether two views of one allocation have a byte in common. Unlike their ranges of addresses, it tells two columns
/// apart. Views so tangled that a short search cannot settle it count as sharing.
bool share_bytes(const Layout& a, const Layout& b);

} // namespace lambent::detail
