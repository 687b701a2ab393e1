#pragma once

#include "runtime/src/memory/uses.hpp"
#include "runtime/src/queue/submit.hpp"

namespace lambent::detail {

/// One call of a stream other than a launch. A host address stands in `memory`.
struct Transfer {
    enum class Kind : std::uint8_t { zero, copy, upload, download, forget, touch };

    Kind kind;
    backends::Pointer to, from;
    std::int64_t bytes;

    void run(backends::Stream& stream) const;
};

/// Orders a transfer like a launch and enqueues it, or adds it to the Graph that is being recorded. Returns its ticket,
/// unless it was recorded.
Ticket enqueue(QueueState& queue, const Transfer& transfer, std::span<const ArrayUse> uses);

/// A transfer that has only a destination, for all the bytes that an array spans.
void enqueue(QueueState& queue, Transfer::Kind kind, const Strided& to);

/// Copies between contiguous arrays that are apart, on a queue of either's device. If the other is not in that
/// device's memory, it is in the host's.
void move_bytes(QueueState& queue, const Strided& to, const Strided& from);

/// Copies between contiguous arrays of two devices, if the drivers have a direct way. The queue is one of `to`'s.
bool move_bytes_between_peers(QueueState& queue, const Strided& to, const Strided& from);

} // namespace lambent::detail
