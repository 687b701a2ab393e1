#pragma once

// What the launch path needs of devices, memory and queues. None of it allocates once it is warm.

#include "backends/src/driver.hpp"
#include "jit/src/reports.hpp"
#include "runtime/src/memory/allocation.hpp"
#include "runtime/src/queue/stopwatch.hpp"

#include <lambent/detail/strided.hpp>

namespace lambent::detail {

/// What is behind a Queue.
struct QueueState;

/// An array that a launch names.
struct ArrayUse {
    const Strided* array = nullptr;
    bool writes = false;
    // Only for the profile.
    bool reads = false;
    std::int32_t item_bytes = 0; ///< The most of it that one item or thread touches, or 0 if there is no telling.
};

/// What a launch's program and source belong to. It lasts until the launch has run, and longer for whoever shares it.
struct CodeOwner : std::enable_shared_from_this<CodeOwner> {
    std::string title; ///< Of its row, while a profile is being taken.
};

/// A launch that is compiled, checked and not empty.
struct Submission {
    const CodeOwner* owner = nullptr;
    const backends::Program* program = nullptr;
    jit::ReportingLaunch shape;
    std::span<std::uint64_t> parameters;
    std::span<backends::Pointer> buffers;
    std::span<const ArrayUse> uses; ///< Only the arrays that the compiled kernel touches.
    /// If the kernel reports: the buffer that `submit` points at the queue's reports, and the parameter that it sets
    /// to the launch's serial.
    int reports_buffer = -1;
    int serial_parameter = -1;
    Stopwatch* stopwatch = nullptr; ///< If the launch is to be timed. Never in a Graph.
    std::int64_t kept_bytes = 0;    ///< What it moves, for the profile, once a Graph has taken its `uses`.
};

/// Orders the launch after conflicting work on other queues, and enqueues it, or adds it to the Graph that is being
/// recorded. Counts it in stats(). Throws LaunchError if it conflicts with a mapping.
void submit(QueueState& queue, const Submission& submission);

DeviceState& preferred_device();
DeviceState& device_of(const QueueState& queue);
QueueState& default_queue(DeviceState& device);

/// A new array of bytes on the queue's device, with a copy of `bytes` queued into it.
Strided upload_table(QueueState& queue, std::span<const std::byte> bytes);

} // namespace lambent::detail
