#pragma once

#include "runtime/src/capture/capture.hpp"

#include <lambent/device.hpp>

#include <optional>

namespace lambent::capture {

/// What a captured launch did on one device.
struct Outcome {
    std::optional<std::string> failure; ///< The message of its KernelError.
    std::vector<double> seconds;        ///< The device's time for each run, in order.
    Memories memories;                  ///< After the first. Those that the kernel does not write are left empty.

    /// The first element of one of the capture's arrays.
    const char* elements(const Capture& capture, const View& array) const {
        const std::string& after = memories[array.memory];
        return (after.empty() ? capture.memories[array.memory] : after).data() + array.layout.offset;
    }
};

/// Compiles a verified capture with every index checked, and runs it under the device's first guess at a schedule. Each
/// run starts from the captured bytes. Without a number of `runs`, it takes as many as a steady time needs. A kernel
/// that prints or fails runs once.
Outcome replay(const Capture& capture, Device device, std::optional<int> runs);

} // namespace lambent::capture
