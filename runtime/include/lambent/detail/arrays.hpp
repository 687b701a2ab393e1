#pragma once

// The compiled core of Array. Where a call takes a queue, null stands for the default queue of the array's device.

#include <lambent/detail/record.hpp>
#include <lambent/detail/strided.hpp>
#include <lambent/device.hpp>

#include <atomic>

namespace lambent {

/// What the host does with a mapped array.
enum class Access : std::uint8_t { read, write, read_write };

namespace detail {

struct QueueState;

/// A call that the user made, for messages.
struct HostCall {
    const char* operation; ///< Such as "slice()".
    Location location;
};

/// A bound of a slice: an integer, or `{}` for none.
struct Bound {
    Bound() = default;
    template <std::convertible_to<Size> T>
    Bound(T bound) : value(Size(bound)), given(true) {}

    std::int64_t value = 0;
    bool given = false;
};

struct Slice {
    Bound begin{}, end{}, step{};
};

inline std::int64_t element_count(const Layout& layout) {
    std::int64_t count = 1;
    for (std::size_t axis = 0; axis < static_cast<std::size_t>(layout.rank); ++axis) count *= layout.shape[axis];
    return count;
}

/// A new row-major array, whose bytes count as never written.
Strided allocate_array(Device device, const std::int64_t* shape, int rank, std::size_t element_bytes, HostCall call);
/// A new row-major array on `device` with the same elements.
Strided clone_array(Device device, const Strided& from, HostCall call);
/// The preferred device, for an array that has no memory.
Device device_of(const Strided& array);

/// For a Graph that this thread is recording: an Array is about to name other memory, or to be destroyed.
void note_rebinding(Strided& handle) noexcept;
void note_handle_end(Strided& handle) noexcept;

/// `element` points at the value, or is null for zeros.
void fill_array(const Strided& to, const void* element, HostCall call);
/// The shapes must be equal. The two may overlap, and may be on different devices.
void copy_array(QueueState* queue, const Strided& to, const Strided& from, HostCall call);
/// The caller may change `from` on return, unless it is pinned and either a queue is given or a Graph is recording.
void upload_array(QueueState* queue, const Strided& to, const void* from, std::size_t count, HostCall call);
/// Waits, unless a queue is given and `to` is pinned.
void download_array(QueueState* queue, void* to, std::size_t count, const Strided& from, HostCall call);
/// The elements as nested lists. `append` adds the text of one.
std::string format_array(const Strided& array, void (*append)(std::string& text, const void* element), HostCall call);
void append_number(std::string& text, Scalar type, const void* number);

std::int64_t extent_of(const Layout& layout, int axis, Location location);
/// Fixes the first `count` indices. A negative one counts from the end.
Strided index_array(const Strided& array, const Size* indices, int count, HostCall call);
/// Takes max_rank slices.
Strided slice_array(const Strided& array, const Slice* slices, Location location);
Strided reshape_array(const Strided& array, const std::int64_t* shape, int rank, Location location);
Strided transpose_array(const Strided& array);
Strided permute_array(const Strided& array, const std::int64_t* axes, Location location);
Strided reinterpret_array(const Strided& array, std::size_t element_bytes, std::size_t alignment, Location location);
/// Repeats `array` to the shape of `like`, by NumPy's rules.
Strided broadcast_array(const Strided& array, const Layout& like, HostCall call);

/// Whether the ranges of addresses that two arrays span have a byte in common.
bool may_overlap(const Strided& a, const Strided& b);
/// Turns true once a write to any of the array's elements has been enqueued.
std::shared_ptr<const std::atomic<bool>> watch_for_writes(const Strided& array);

/// The elements in row-major order, in host memory. The mapping ends with the last copy of the pointer.
std::shared_ptr<void> map_array(const Strided& array, Access access, bool is_const, Location location);
/// Zeroed host memory that queues copy to and from without waiting.
std::shared_ptr<void> allocate_pinned(Device device, std::int64_t count, std::size_t element_bytes, Location location);

} // namespace detail
} // namespace lambent
