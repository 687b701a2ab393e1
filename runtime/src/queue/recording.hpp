#pragma once

#include "runtime/src/base/host_call.hpp"
#include "runtime/src/memory/uses.hpp"
#include "runtime/src/queue/submit.hpp"

#include <lambent/detail/record.hpp>

#include <unordered_map>
#include <utility>
#include <variant>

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

/// The work that a Graph's body has enqueued.
struct Recording {
    /// A Submission that owns its arguments.
    struct Launch {
        Submission submission;
        std::vector<std::uint64_t> parameters;
        std::vector<backends::Pointer> buffers;
        std::shared_ptr<const CodeOwner> owner;
    };

    /// Part of an allocation, which the recording keeps alive.
    struct Operand {
        Strided bytes;
        bool writes;
    };

    /// Both throw LaunchError if the queue is not one of the device of the earlier steps.
    void add(QueueState& queue, const Submission& submission);
    void add(QueueState& queue, const Transfer& transfer, std::span<const ArrayUse> uses);

    Location location;
    DeviceState* device = nullptr;
    std::vector<std::variant<Launch, Transfer>> steps{};
    std::vector<Operand> operands{};
    std::unordered_map<Strided*, Strided>
        rebound{};              ///< Live Arrays that the body assigned to, and what they named first.
    Recording* outer = nullptr; ///< That of a Graph whose body makes this one.

private:
    void add_uses(QueueState& queue, std::span<const ArrayUse> uses);
};

/// Sets `current_recording` while it lives.
class RecordingScope {
public:
    explicit RecordingScope(Recording* recording) : outer_(std::exchange(current_recording, recording)) {}
    ~RecordingScope() { current_recording = outer_; }
    RecordingScope(const RecordingScope&) = delete;
    RecordingScope& operator=(const RecordingScope&) = delete;

private:
    Recording* outer_;
};

} // namespace lambent::detail
