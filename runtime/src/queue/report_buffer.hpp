#pragma once

#include "runtime/src/queue/submit.hpp"

namespace lambent::detail {

/// Where the kernels of one queue leave their prints and failures. The caller holds the queue's lock.
class ReportBuffer {
public:
    bool is_empty() const { return launches_.empty(); }
    /// Whether it has to be collected before the next `add`.
    bool is_full() const;

    /// Notes a launch that may report, and returns its serial. The memory is made by the first.
    std::uint32_t add(DeviceState& device, backends::Stream& stream, const Submission& submission);
    backends::Pointer pointer() const { return {memory_}; }

    /// Shows the prints, empties the buffer, and throws KernelError for the first failure. The stream has finished.
    void collect(backends::Stream& stream);

private:
    void* memory_ = nullptr;
    std::vector<jit::ReportingLaunch> launches_;
    std::vector<std::shared_ptr<const CodeOwner>> owners_; ///< Of their sources.
};

} // namespace lambent::detail
