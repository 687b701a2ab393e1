#pragma once

#include <lambent/device_info.hpp>

#include <string_view>

namespace lambent {

class Queue;

namespace detail {
struct DeviceState;
struct Inside;
} // namespace detail

/// Something that runs kernels. It is a cheap handle, and copies compare equal.
class Device {
public:
    /// "cpu", "cuda", "cuda:1", "opencl", "opencl:1" or "check". Any other is a DeviceError that lists the devices.
    explicit Device(std::string_view name);
    explicit Device(detail::DeviceState& state) : inside_(&state) {}

    /// Every device of this machine. It loads each vendor's driver.
    static std::vector<Device> all();
    /// The one that LAMBENT_DEVICE names, or else a CUDA GPU, an OpenCL GPU or the CPU, in that order.
    static Device preferred();

    /// "cuda" for the first device of its kind, then "cuda:1" and so on.
    const std::string& name() const;
    const DeviceInfo& info() const;

    /// The queue that `launch` and the members of Array use.
    Queue queue() const;
    /// Waits for all its queues. Shows what their kernels printed, and throws what they raised.
    void wait() const;
    /// Gives the memory of dropped arrays back to the system, so that another library can have it.
    void trim() const;

    friend bool operator==(const Device&, const Device&) = default;

private:
    friend detail::Inside;
    detail::DeviceState* inside_;
};

} // namespace lambent
