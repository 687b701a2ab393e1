
#include "runtime/src/memory/allocation.hpp"
#include "runtime/src/memory/device_state.hpp"
#include "runtime/src/memory/layout.hpp"
#include "runtime/src/queue/profile.hpp"
#include "runtime/src/queue/queue_state.hpp"
#include "runtime/src/queue/recording.hpp"
#include "runtime/src/queue/witness.hpp"

namespace lambent::detail {
namespace {

/// What a profile calls it; null if it takes no time.
const char* name_of(Transfer::Kind kind) {
    switch (kind) {
    case Transfer::Kind::zero: return "zero";
    case Transfer::Kind::copy: return "copy";
    case Transfer::Kind::upload: return "upload";
    case Transfer::Kind::download: return "download";
    default: return nullptr;
    }
}

bool is_in_memory_of(const Strided& array, const DeviceState& device) {
    return &array.allocation->device == &device && array.allocation->kind != Allocation::Kind::pinned;
}

} // namespace

void Transfer::run(backends::Stream& stream) const {
    switch (kind) {
    case Kind::zero: return stream.zero(to, bytes);
    case Kind::copy: return stream.copy(to, from, bytes);
    case Kind::upload: return stream.upload(to, from.memory, bytes);
    case Kind::download: return stream.download(to.memory, from, bytes);
    case Kind::forget: return stream.forget(to, bytes);
    case Kind::touch: return stream.touch(to, bytes);
    }
}

Ticket enqueue(QueueState& queue, const Transfer& transfer, std::span<const ArrayUse> uses) {
    if (current_witness != nullptr) current_witness->did_something_else();
    if (current_recording != nullptr) {
        current_recording->add(queue, transfer, uses);
        return 0;
    }
    Turn turn(queue, uses);
    {
        const DeviceSpan span(turn, name_of(transfer.kind), transfer.bytes);
        transfer.run(turn.stream());
    }
    // Copies with host memory are what other queues and the pool wait for, and a marker costs little beside them.
    if (uses.size() == 2 && transfer.kind != Transfer::Kind::copy) turn.mark();
    return turn.ticket();
}

void enqueue(QueueState& queue, Transfer::Kind kind, const Strided& to) {
    const ByteRange range = range_of(to.layout);
    if (range.begin == range.end) return;
    const ArrayUse use{&to, true};
    enqueue(queue, {kind, {to.allocation->memory(), range.begin}, {}, range.end - range.begin}, {&use, 1});
}

void move_bytes(QueueState& queue, const Strided& to, const Strided& from) {
    Transfer transfer{Transfer::Kind::copy, pointer_of(to), pointer_of(from), byte_count(to.layout)};
    if (!is_in_memory_of(from, queue.device)) {
        transfer.kind = Transfer::Kind::upload;
        transfer.from = {host_address(from)};
    } else if (!is_in_memory_of(to, queue.device)) {
        transfer.kind = Transfer::Kind::download;
        transfer.to = {host_address(to)};
    }
    const std::array uses{ArrayUse{&to, true}, ArrayUse{&from, false}};
    enqueue(queue, transfer, uses);
}

bool move_bytes_between_peers(QueueState& queue, const Strided& to, const Strided& from) {
    if (current_recording != nullptr) return false;
    const std::array uses{ArrayUse{&to, true}, ArrayUse{&from, false}};
    Turn turn(queue, uses);
    const std::int64_t bytes = byte_count(to.layout);
    const DeviceSpan span(turn, "copy", bytes);
    return turn.stream().copy_from_peer(pointer_of(to), *from.allocation->device.driver, pointer_of(from), bytes);
}

} // namespace lambent::detail
