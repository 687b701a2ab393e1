// Making arrays, and choosing the way for each copy: a stream's own, a kernel, or through host memory.

#include "runtime/src/array/copy_kernels.hpp"
#include "runtime/src/base/host_call.hpp"
#include "runtime/src/memory/allocation.hpp"
#include "runtime/src/memory/device_state.hpp"
#include "runtime/src/memory/layout.hpp"
#include "runtime/src/queue/journal.hpp"
#include "runtime/src/queue/queue_state.hpp"
#include "runtime/src/queue/recording.hpp"
#include "runtime/src/queue/witness.hpp"

#include <lambent/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace lambent::detail {
namespace {

/// Beyond this, waiting for the queue costs less than a second copy on the host.
constexpr std::int64_t most_staged_bytes = std::int64_t{1} << 20;

/// A GPU's driver takes longer to reach memory that is not pinned than the host takes to copy this much.
constexpr std::int64_t most_staged_download = 4096;

/// A contiguous array of the same shape, which the caller writes whole.
Strided allocate_like(DeviceState& device, const Layout& like, HostCall call) {
    const Layout layout = row_major(shape_of(like), like.element_bytes, call);
    Strided array{allocate_bytes(device, Allocation::Kind::array, byte_count(layout), call).allocation, layout};
    if (current_journal != nullptr) current_journal->allocated(array);
    return array;
}

/// The given queue if it is one of the array's device, and otherwise that device's default.
QueueState& queue_for(QueueState* queue, const Strided& array) {
    DeviceState& device = array.allocation->device;
    return queue != nullptr && &queue->device == &device ? *queue : default_queue(device);
}

void require_device(const QueueState* queue, const Strided& array, HostCall call) {
    if (queue == nullptr || !array.allocation || &queue->device == &array.allocation->device) return;
    throw LaunchError(fmt::format("{} needs an array on its queue's device, {}, but got one on {}", describe(call),
                                  queue->device.name, array.allocation->device.name));
}

void require_count(const Strided& array, std::size_t count, HostCall call) {
    if (std::cmp_equal(count, element_count(array.layout))) return;
    throw Error(fmt::format("{} needs {} host elements for an array of shape {}, but got {}", describe(call),
                            element_count(array.layout), describe_shape(array.layout), count));
}

/// The array itself if it is contiguous, and otherwise a copy that is.
Strided packed(QueueState& queue, const Strided& array, HostCall call) {
    if (is_contiguous(array.layout)) return array;
    Strided copy = allocate_like(queue.device, array.layout, call);
    launch_copy(queue, copy, array, call.location);
    return copy;
}

/// Calls `write` with a contiguous array, whose elements then become those of `to`.
template <class Write>
void write_packed(QueueState& queue, const Strided& to, HostCall call, const Write& write) {
    if (is_contiguous(to.layout)) return write(to);
    const Strided temporary = allocate_like(queue.device, to.layout, call);
    write(temporary);
    launch_copy(queue, to, temporary, call.location);
}

void copy_apart(QueueState& queue, const Strided& to, const Strided& from, HostCall call) {
    if (is_contiguous(to.layout) && is_contiguous(from.layout)) return move_bytes(queue, to, from);
    launch_copy(queue, to, from, call.location);
}

void copy_within_device(QueueState& queue, const Strided& to, const Strided& from, HostCall call) {
    if (to.allocation == from.allocation && to.layout == from.layout) return;
    if (!may_overlap(to, from)) return copy_apart(queue, to, from, call);
    const Strided temporary = allocate_like(queue.device, from.layout, call);
    copy_apart(queue, temporary, from, call);
    copy_apart(queue, to, temporary, call);
}

void copy_between_devices(QueueState* queue, const Strided& to, const Strided& from, HostCall call) {
    QueueState& sender = queue_for(queue, from);
    QueueState& receiver = queue_for(queue, to);
    const Strided source = packed(sender, from, call);
    write_packed(receiver, to, call, [&](const Strided& target) {
        const bool is_apart = !may_overlap(target, source);
        if (is_apart && source.allocation->is_on_host()) return move_bytes(receiver, target, source);
        if (is_apart && target.allocation->is_on_host()) {
            move_bytes(sender, target, source);
            return enqueue(receiver, Transfer::Kind::touch, target);
        }
        if (is_apart && move_bytes_between_peers(receiver, target, source)) return;
        const Strided staging = allocate_bytes(sender.device, Allocation::Kind::pinned, byte_count(to.layout), call);
        move_bytes(sender, staging, source);
        move_bytes(receiver, target, staging);
    });
}

/// Pinned memory with these bytes of the host's, unless it is better to wait for the upload.
Strided pinned_source(DeviceState& device, const void* from, std::int64_t bytes, bool may_read_later, HostCall call) {
    if (Strided source = may_read_later ? find_pinned(from, bytes) : Strided{}; source.allocation) return source;
    if (bytes > most_staged_bytes && current_recording == nullptr) return {};
    Strided staging = allocate_bytes(device, Allocation::Kind::pinned, bytes, call);
    std::memcpy(host_address(staging), from, bytes);
    return staging;
}

void upload_contiguous(QueueState& queue, const Strided& to, const void* from, const Strided& pinned) {
    if (pinned.allocation) return move_bytes(queue, to, pinned);
    const ArrayUse use{&to, true};
    const Transfer upload{Transfer::Kind::upload, pointer_of(to), {const_cast<void*>(from)}, byte_count(to.layout)};
    queue.complete(enqueue(queue, upload, {&use, 1}));
}

void download(QueueState& queue, void* to, const Strided& pinned, const Strided& from, HostCall call) {
    const std::int64_t bytes = byte_count(from.layout);
    const Strided source = packed(queue, from, call);
    const ArrayUse use{&source, false};
    if (pinned.allocation) {
        move_bytes(queue, pinned, source);
    } else if (bytes <= most_staged_download && !source.allocation->is_on_host()) {
        const Strided staging = allocate_bytes(queue.device, Allocation::Kind::pinned, bytes, call);
        move_bytes(queue, staging, source);
        queue.finish();
        std::memcpy(to, host_address(staging), bytes);
    } else {
        enqueue(queue, {Transfer::Kind::download, {to}, pointer_of(source), bytes}, {&use, 1});
    }
}

/// The queue for a transfer. A Graph may do it again when the one that it was given has gone.
QueueState* lasting_queue(QueueState* queue, const Strided& array) {
    return &queue_for(current_recording != nullptr ? nullptr : queue, array);
}

} // namespace

Strided allocate_array(Device device, const std::int64_t* shape, int rank, std::size_t element_bytes, HostCall call) {
    require_host(call);
    DeviceState& owner = state_of(device);
    Strided array = allocate_like(owner, row_major({shape, static_cast<std::size_t>(rank)}, element_bytes, call), call);
    const WitnessScope unseen(nullptr);
    if (unseen.outer != nullptr) unseen.outer->allocated(array);
    if (owner.driver->is_referee()) enqueue(default_queue(owner), Transfer::Kind::forget, array);
    return array;
}

Strided clone_array(Device device, const Strided& from, HostCall call) {
    require_host(call);
    Strided copy = allocate_like(state_of(device), from.layout, call);
    copy_array(nullptr, copy, from, call);
    return copy;
}

void fill_array(const Strided& to, const void* element, HostCall call) {
    require_host(call);
    if (element_count(to.layout) == 0) return;
    QueueState& queue = queue_for(nullptr, to);
    const auto* bytes = static_cast<const unsigned char*>(element);
    const bool is_zero =
        element == nullptr || std::count(bytes, bytes + to.layout.element_bytes, 0) == to.layout.element_bytes;
    const auto fill = [&] {
        if (!is_zero || !is_contiguous(to.layout)) return launch_fill(queue, to, element, call.location);
        const WitnessScope unseen(nullptr);
        if (unseen.outer != nullptr) unseen.outer->zeroed(to);
        enqueue(queue, Transfer::Kind::zero, to);
    };
    through_journal(fill, [&](Journal& journal, Body work) {
        const std::size_t size = to.layout.element_bytes;
        journal.fill(to, is_zero ? std::string(size, 0) : std::string(bytes, bytes + size), call, work);
    });
}

void copy_array(QueueState* queue, const Strided& to, const Strided& from, HostCall call) {
    require_host(call);
    if (!std::ranges::equal(shape_of(to.layout), shape_of(from.layout))) {
        throw Error(fmt::format("{} needs a source of the shape {}, but got {}", describe(call),
                                describe_shape(to.layout), describe_shape(from.layout)));
    }
    if (element_count(to.layout) == 0) return;
    if (queue != nullptr && &queue->device != &from.allocation->device) require_device(queue, to, call);
    const auto copy = [&] {
        if (&to.allocation->device != &from.allocation->device) return copy_between_devices(queue, to, from, call);
        copy_within_device(queue_for(queue, to), to, from, call);
    };
    through_journal(copy, [&](Journal& journal, Body work) { journal.copy(to, from, call, work); });
}

void upload_array(QueueState* queue, const Strided& to, const void* from, std::size_t count, HostCall call) {
    require_host(call);
    require_device(queue, to, call);
    require_count(to, count, call);
    if (count == 0) return;
    QueueState* used = lasting_queue(queue, to);
    const bool may_read_later = queue != nullptr || current_recording != nullptr;
    const Strided pinned = pinned_source(used->device, from, byte_count(to.layout), may_read_later, call);
    exchange_with_host(to, HostUse::writes, call, [=] {
        write_packed(*used, to, call, [&](const Strided& target) { upload_contiguous(*used, target, from, pinned); });
    });
}

void download_array(QueueState* queue, void* to, std::size_t count, const Strided& from, HostCall call) {
    require_host(call);
    require_device(queue, from, call);
    require_count(from, count, call);
    const Strided pinned = find_pinned(to, byte_count(from.layout));
    const bool waits = queue == nullptr || !pinned.allocation;
    if (waits) require_can_wait(call);
    if (!from.allocation) return;

    QueueState* used = lasting_queue(queue, from);
    if (count != 0) exchange_with_host(from, HostUse::reads, call, [=] { download(*used, to, pinned, from, call); });
    if (waits) used->finish();
}

Strided upload_table(QueueState& queue, std::span<const std::byte> bytes) {
    const HostCall call{"a kernel's table", nowhere()};
    const RecordingScope unrecorded(nullptr);
    Strided table = allocate_bytes(queue.device, Allocation::Kind::array, std::ssize(bytes), call);
    if (!bytes.empty())
        upload_contiguous(queue, table, bytes.data(),
                          pinned_source(queue.device, bytes.data(), std::ssize(bytes), false, call));
    return table;
}

} // namespace lambent::detail
