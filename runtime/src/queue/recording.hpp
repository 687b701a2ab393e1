#pragma once

#include "runtime/src/base/host_call.hpp"
#include "runtime/src/queue/transfer.hpp"

#include <lambent/detail/record.hpp>

#include <unordered_map>
#include <utility>
#include <variant>

namespace lambent::detail {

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
