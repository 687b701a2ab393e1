#pragma once

#include "backends/src/driver.hpp"
#include "jit/src/reports.hpp"

namespace lambent::detail {

struct DeviceState;

/// Where the kernels of one queue leave their prints and failures. The caller holds the queue's lock.
class ReportBuffer {
public:
    bool is_empty() const { return launches_.empty(); }
    /// Whether it has to be collected before the next `add`.
    bool is_full() const;

    /// Notes a launch that may report, and returns its serial. The memory is made by the first.
    std::uint32_t add(DeviceState& device, backends::Stream& stream, const jit::ReportingLaunch& launch);
    backends::Pointer pointer() const { return {memory_}; }

    /// Shows the prints, empties the buffer, and throws KernelError for the first failure. The stream has finished.
    void collect(backends::Stream& stream);

private:
    void* memory_ = nullptr;
    std::vector<jit::ReportingLaunch> launches_;
};

} // namespace lambent::detail
