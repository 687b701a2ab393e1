// Host pointers, CUDA's pointers and streams, and OpenCL's contexts, buffers and queues.

#include "runtime/src/base/host_call.hpp"
#include "runtime/src/interop/sharing.hpp"
#include "runtime/src/memory/device_state.hpp"
#include "runtime/src/memory/layout.hpp"
#include "runtime/src/queue/queue_state.hpp"

#include <lambent/error.hpp>

#include <fmt/format.h>

namespace lambent {
namespace detail {
namespace {

/// How messages speak of a vendor.
struct Words {
    const char* wrap;
    const char* expose;
    const char* device;
};

const Words& words_for(Vendor vendor) {
    static constexpr std::array<Words, 3> words{{{"wrap()", "host_span()", "cpu or check"},
                                                 {"wrap_cuda_pointer()", "cuda_pointer()", "a CUDA device"},
                                                 {"wrap_opencl_buffer()", "opencl_buffer()", "an OpenCL device"}}};
    return words[static_cast<std::size_t>(vendor)];
}

DeviceState& require_vendor(Vendor vendor, const Device& device, HostCall call) {
    require_host(call);
    if (vendor_of(state_of(device)) != vendor) {
        throw Error(
            fmt::format("{} works only on {}, not on {}", describe(call), words_for(vendor).device, device.name()));
    }
    return state_of(device);
}

Queue wrap_stream(Vendor vendor, void* stream, const Device& device, HostCall call) {
    DeviceState& state = require_vendor(vendor, device, call);
    return Queue(state.queues->open(state.driver->wrap_stream(stream)));
}

void* expose_stream(Vendor vendor, const Queue& queue, HostCall call) {
    require_vendor(vendor, queue.device(), call);
    return Inside::of(queue)->native_stream();
}

} // namespace

Strided wrap_memory(Vendor vendor, Device device, const void* memory, std::int64_t count, ElementSize element,
                    Location location) {
    const HostCall call{words_for(vendor).wrap, location};
    DeviceState& state = require_vendor(vendor, device, call);
    // The vendors' own ways to free memory wait for the work on it, but the host's do not.
    const auto kind = vendor == Vendor::host ? Allocation::Kind::owned : Allocation::Kind::borrowed;
    return adopt_memory(state, kind, const_cast<void*>(memory), row_major({&count, 1}, element.bytes, call),
                        element.alignment, call);
}

void* expose_memory(Vendor vendor, const Strided& array, bool writes, const Queue* queue, Location location) {
    const HostCall call{words_for(vendor).expose, location};
    if (!array.allocation) return nullptr;
    require_vendor(vendor, device_of(array), call);
    if (!is_contiguous(array.layout)) {
        throw Error(fmt::format("{} needs contiguous elements, but got the shape {} with the strides {}; clone() it, "
                                "or use to_dlpack(), which keeps strides",
                                describe(call), describe_shape(array.layout),
                                describe_shape(std::span(array.layout.strides).first(array.layout.rank))));
    }
    hand_over(array, writes, queue, call);
    if (element_count(array.layout) == 0) return nullptr;
    return vendor == Vendor::opencl ? array.allocation->memory() : reinterpret_cast<void*>(address_of(array));
}

} // namespace detail

using detail::Vendor;

Queue wrap_cuda_stream(CUstream_st* stream, Device device, detail::Location location) {
    const detail::HostCall call{"wrap_cuda_stream()", location};
    constexpr std::uintptr_t per_thread = 2; // CU_STREAM_PER_THREAD
    if (reinterpret_cast<std::uintptr_t>(stream) == per_thread) {
        throw Error(detail::describe(call) + " needs one stream, but cudaStreamPerThread is another in each thread");
    }
    return detail::wrap_stream(Vendor::cuda, stream, device, call);
}

CUstream_st* cuda_stream(const Queue& queue, detail::Location location) {
    return static_cast<CUstream_st*>(detail::expose_stream(Vendor::cuda, queue, {"cuda_stream()", location}));
}

Device wrap_opencl_context(_cl_context* context, _cl_device_id* device, detail::Location location) {
    detail::require_host({"wrap_opencl_context()", location});
    return Device(detail::adopt_device("opencl", context, device));
}

Queue wrap_opencl_queue(_cl_command_queue* queue, Device device, detail::Location location) {
    return detail::wrap_stream(Vendor::opencl, queue, device, {"wrap_opencl_queue()", location});
}

_cl_context* opencl_context(Device device, detail::Location location) {
    const detail::DeviceState& state = detail::require_vendor(Vendor::opencl, device, {"opencl_context()", location});
    return static_cast<_cl_context*>(state.driver->native_context());
}

_cl_device_id* opencl_device_id(Device device, detail::Location location) {
    const detail::DeviceState& state = detail::require_vendor(Vendor::opencl, device, {"opencl_device_id()", location});
    return static_cast<_cl_device_id*>(state.driver->native_device());
}

_cl_command_queue* opencl_queue(const Queue& queue, detail::Location location) {
    return static_cast<_cl_command_queue*>(detail::expose_stream(Vendor::opencl, queue, {"opencl_queue()", location}));
}

} // namespace lambent
