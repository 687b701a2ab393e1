#include "runtime/src/base/host_call.hpp"
#include "runtime/src/memory/allocation.hpp"
#include "runtime/src/memory/device_state.hpp"
#include "runtime/src/memory/layout.hpp"
#include "support/src/settings.hpp"

#include <lambent/detail/parcel.hpp>
#include <lambent/error.hpp>
#include <lambent/interop.hpp>

#include <fmt/core.h>

namespace lambent::detail {
namespace {

/// "cuda" for "cuda:1".
std::string backend_of(const Device& device) { return device.name().substr(0, device.name().find(':')); }

} // namespace

Parcel::Parcel(const Strided& array, Access access, bool reaches_cuda, HostCall call) : array_(array), call_(call) {
    require_can_wait(call);
    const Layout& layout = array.layout;
    const std::int64_t count = element_count(layout);
    if (count == 0) return;
    const Device device = device_of(array);
    const std::string backend = backend_of(device);
    if (backend != "cpu" && !(backend == "cuda" && reaches_cuda)) {
        pinned_ = allocate_pinned(device, count, layout.element_bytes, call.location);
        data_ = pinned_.get();
        if (access != Access::write) download_array(nullptr, data_, count, array, call);
        return;
    }
    context_ = driver_of(state_of(device)).hold_context();
    if (is_contiguous(layout))
        packed_ = array;
    else if (access == Access::write)
        packed_ = allocate_array(device, layout.shape.data(), layout.rank, layout.element_bytes, call);
    else
        packed_ = clone_array(device, array, call);
    data_ = expose_memory(backend == "cpu" ? Vendor::host : Vendor::cuda, packed_, access != Access::read, nullptr,
                          call.location);
}

void Parcel::deliver() const {
    if (pinned_) {
        const Queue queue = device_of(array_).queue();
        upload_array(Inside::of(queue).get(), array_, data_, element_count(array_.layout), call_);
    } else if (packed_.allocation && packed_.allocation != array_.allocation) {
        copy_array(nullptr, array_, packed_, call_);
    }
}

Slabs halo_slabs(const Strided& array, int axis, std::int64_t width, HostCall call) {
    const int rank = array.layout.rank;
    if (axis < -rank || axis >= rank) {
        fail_message(call, fmt::format("needs an axis from {} to {} for the shape {}, but got {}", -rank, rank - 1,
                                       describe_shape(array.layout), axis));
    }
    axis = (axis + rank) % rank;
    const std::int64_t extent = array.layout.shape[axis];
    if (width < 0 || width > extent / 3) {
        fail_message(call, fmt::format("needs a width from 0 to {}, a third of axis {} of the shape {}, but got {}",
                                       extent / 3, axis, describe_shape(array.layout), width));
    }
    const auto slab = [&](std::int64_t begin) {
        std::array<Slice, max_rank> slices{};
        slices[axis] = {begin, begin + width};
        return slice_array(array, slices.data(), call.location);
    };
    return {slab(0), slab(width), slab(extent - (2 * width)), slab(extent - width)};
}

Device device_of_local_rank(int rank) {
    const Device preferred = Device::preferred();
    const bool is_numbered = support::setting("LAMBENT_DEVICE").find(':') != std::string::npos;
    if (is_numbered || !preferred.info().is_gpu) return preferred;
    std::vector<Device> gpus = Device::all();
    std::erase_if(
        gpus, [&](const Device& other) { return !other.info().is_gpu || backend_of(other) != backend_of(preferred); });
    return gpus[rank % gpus.size()];
}

void fail_message(HostCall call, const std::string& problem) { throw Error(describe(call) + " " + problem); }

} // namespace lambent::detail
