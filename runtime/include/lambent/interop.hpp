#pragma once

// Memory and queues that are shared with other code, without copies. Work that does not go through Lambent is the
// caller's to order.

#include <lambent/queue.hpp>

#include <span>

// The vendors' own types: cudaStream_t is a CUstream_st*, cl_mem is a _cl_mem*, and so on.
// NOLINTBEGIN(readability-identifier-naming)
struct CUstream_st;
struct _cl_context;
struct _cl_device_id;
struct _cl_command_queue;
struct _cl_mem;
// NOLINTEND(readability-identifier-naming)

namespace lambent {

/// Where an array's elements start in OpenCL's memory.
struct OpenclBuffer {
    _cl_mem* buffer = nullptr; ///< Null for an empty array.
    std::int64_t offset = 0;   ///< In bytes.
};

namespace detail {

/// Whose memory an array is in.
enum class Vendor : std::uint8_t { host, cuda, opencl };

/// What the compiled code needs to know of an array's elements.
struct ElementSize {
    std::size_t bytes;
    std::size_t alignment;
};

template <class T>
constexpr ElementSize element_size_of() {
    static_assert(std::is_trivially_copyable_v<T>, "lambent: an Array holds only trivially copyable types");
    return {sizeof(T), alignof(T)};
}

/// The device that LAMBENT_DEVICE names if that works in host memory, and otherwise `cpu`.
Device host_device();

Strided wrap_memory(Vendor vendor, Device device, const void* memory, std::int64_t count, ElementSize element,
                    Location location);

/// The address of the first element, or for OpenCL its buffer. It orders `queue` behind the work on the array, or
/// without a queue waits for that work.
void* expose_memory(Vendor vendor, const Strided& array, bool writes, const Queue* queue, Location location);

template <class T, int Rank>
T* expose(Vendor vendor, const Array<T, Rank>& array, const Queue* queue, Location location) {
    return static_cast<T*>(expose_memory(vendor, Inside::of(array), !std::is_const_v<T>, queue, location));
}

template <class T, int Rank>
OpenclBuffer expose_buffer(const Array<T, Rank>& array, const Queue* queue, Location location) {
    void* buffer = expose_memory(Vendor::opencl, Inside::of(array), !std::is_const_v<T>, queue, location);
    return {static_cast<_cl_mem*>(buffer), buffer == nullptr ? 0 : Inside::of(array).layout.offset};
}

} // namespace detail

/// The caller's host memory as an array of `cpu` or `check`. The last array that names it waits for its work.
template <class T, std::size_t Extent>
Array<T> wrap(std::span<T, Extent> host, Device device = detail::host_device(),
              detail::Location location = detail::here()) {
    return Array<T>(detail::wrap_memory(detail::Vendor::host, device, host.data(), detail::Size(host.size()),
                                        detail::element_size_of<T>(), location));
}

/// Likewise for a contiguous range that is no temporary, such as a vector.
template <class Range>
    requires requires(Range& range) { std::span(range); }
auto wrap(Range& host, Device device = detail::host_device(), detail::Location location = detail::here()) {
    return wrap(std::span(host), device, location);
}

/// The elements of a contiguous array of `cpu` or `check`, once the work on them has finished.
template <class T, int Rank>
std::span<T> host_span(const Array<T, Rank>& array, detail::Location location = detail::here()) {
    return {detail::expose(detail::Vendor::host, array, nullptr, location), static_cast<std::size_t>(array.size())};
}

/// The caller's CUDA memory as an array. Nothing waits when it is destroyed, so the memory must outlive its work.
template <class T>
Array<T> wrap_cuda_pointer(T* first, detail::Size size, Device device = Device("cuda"),
                           detail::Location location = detail::here()) {
    return Array<T>(
        detail::wrap_memory(detail::Vendor::cuda, device, first, size, detail::element_size_of<T>(), location));
}

/// A queue that adds to the caller's stream, which must outlive it. Null is CUDA's default stream.
Queue wrap_cuda_stream(CUstream_st* stream, Device device = Device("cuda"), detail::Location location = detail::here());

/// The first element of a contiguous array of a CUDA device, once the work on the array has finished.
template <class T, int Rank>
T* cuda_pointer(const Array<T, Rank>& array, detail::Location location = detail::here()) {
    return detail::expose(detail::Vendor::cuda, array, nullptr, location);
}

/// Likewise without waiting: it is for work that is added to the stream of `queue` from here on.
template <class T, int Rank>
T* cuda_pointer(const Array<T, Rank>& array, const Queue& queue, detail::Location location = detail::here()) {
    return detail::expose(detail::Vendor::cuda, array, &queue, location);
}

/// The stream of a queue of a CUDA device. It lasts as long as the queue.
CUstream_st* cuda_stream(const Queue& queue, detail::Location location = detail::here());

/// The device that works in the caller's OpenCL context, which is retained for the rest of the process.
Device wrap_opencl_context(_cl_context* context, _cl_device_id* device, detail::Location location = detail::here());

/// The start of a buffer of the device's context as an array, which retains it.
template <class T>
Array<T> wrap_opencl_buffer(_cl_mem* buffer, detail::Size size, Device device,
                            detail::Location location = detail::here()) {
    return Array<T>(
        detail::wrap_memory(detail::Vendor::opencl, device, buffer, size, detail::element_size_of<T>(), location));
}

/// A queue that retains and adds to an in-order command queue of the device's context.
Queue wrap_opencl_queue(_cl_command_queue* queue, Device device, detail::Location location = detail::here());

/// Where a contiguous array of an OpenCL device is, once the work on it has finished. The buffer is not retained.
template <class T, int Rank>
OpenclBuffer opencl_buffer(const Array<T, Rank>& array, detail::Location location = detail::here()) {
    return detail::expose_buffer(array, nullptr, location);
}

/// Likewise without waiting: it is for work that is added to the command queue of `queue` from here on.
template <class T, int Rank>
OpenclBuffer opencl_buffer(const Array<T, Rank>& array, const Queue& queue,
                           detail::Location location = detail::here()) {
    return detail::expose_buffer(array, &queue, location);
}

/// The handles behind an OpenCL device and its queues. They are not retained.
_cl_context* opencl_context(Device device, detail::Location location = detail::here());
_cl_device_id* opencl_device_id(Device device, detail::Location location = detail::here());
_cl_command_queue* opencl_queue(const Queue& queue, detail::Location location = detail::here());

} // namespace lambent
