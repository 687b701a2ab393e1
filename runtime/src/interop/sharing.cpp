#include "runtime/src/interop/sharing.hpp"

#include "runtime/src/base/host_call.hpp"
#include "runtime/src/memory/allocation.hpp"
#include "runtime/src/memory/device_state.hpp"
#include "runtime/src/memory/layout.hpp"
#include "runtime/src/queue/journal.hpp"
#include "runtime/src/queue/queue_state.hpp"
#include "runtime/src/queue/recording.hpp"
#include "support/src/settings.hpp"

#include <lambent/error.hpp>

#include <fmt/format.h>

namespace lambent::detail {

Vendor vendor_of(const DeviceState& device) {
    if (device.driver->is_host_memory()) return Vendor::host;
    return device.name.starts_with("cuda") ? Vendor::cuda : Vendor::opencl;
}

Device host_device() {
    // Without the setting, finding the preferred device would load the GPUs' drivers.
    const bool is_chosen = !support::setting("LAMBENT_DEVICE").empty() && vendor_of(preferred_device()) == Vendor::host;
    return is_chosen ? Device::preferred() : Device("cpu");
}

Strided adopt_memory(DeviceState& device, Allocation::Kind kind, void* memory, Layout layout, std::size_t alignment,
                     HostCall call) {
    const ByteRange range = range_of(layout);
    if (range.begin == range.end) {
        layout.offset = 0;
        return {std::make_shared<Allocation>(device, kind, Block{}, 0), layout};
    }
    if (memory == nullptr) {
        throw Error(
            fmt::format("{} needs memory for {} elements, but got null", describe(call), element_count(layout)));
    }

    std::uintptr_t first = layout.offset;
    std::int64_t bytes = range.end;
    if (device.driver->has_addresses()) {
        first += reinterpret_cast<std::uintptr_t>(memory);
        memory = static_cast<std::byte*>(memory) + range.begin;
        layout.offset -= range.begin;
        bytes -= range.begin;
    } else if (range.begin < 0) {
        throw Error(fmt::format("{} needs elements within their buffer, but one is {} bytes before its start",
                                describe(call), -range.begin));
    }
    if (first % alignment != 0) {
        throw Error(fmt::format("{} needs memory that is aligned to {} bytes, but the first element is off by {}",
                                describe(call), alignment, first % alignment));
    }

    std::shared_ptr<void> retained = device.driver->wrap_memory(memory, bytes);
    auto allocation = std::make_shared<Allocation>(device, kind, Block{.memory = memory, .bytes = bytes}, bytes);
    allocation->owner = std::move(retained);
    if (device.driver->has_addresses()) {
        if (const Strided pinned = find_pinned(memory, bytes); pinned.allocation) list_alias(*pinned.allocation);
    }
    list_alias(*allocation);
    return {std::move(allocation), layout};
}

void hand_over(const Strided& array, bool writes, const Queue* queue, HostCall call) {
    require_can_wait(call);
    if (element_count(array.layout) == 0) return;
    DeviceState& device = array.allocation->device;
    QueueState& state = queue != nullptr ? *Inside::of(*queue) : default_queue(device);
    if (&state.device != &device) {
        throw Error(fmt::format("{} needs a queue of the array's device, {}, but got one of {}", describe(call),
                                device.name, state.device.name));
    }
    exchange_with_host(array, writes ? HostUse::edits : HostUse::reads, call, [] {});
    list_alias(*array.allocation);
    if (writes) {
        exchange_with_host(array, HostUse::writes, call, [&] { enqueue(state, Transfer::Kind::touch, array); });
    } else {
        const ArrayUse use{&array, false};
        static_cast<void>(Turn(state, {&use, 1}));
    }
    if (queue == nullptr) state.finish();
}

} // namespace lambent::detail
