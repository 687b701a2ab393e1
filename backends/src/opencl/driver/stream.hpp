#pragma once

#include "backends/src/driver.hpp"
#include "backends/src/opencl/driver/device.hpp"

namespace lambent::backends::opencl {

/// A stream on a command queue that runs in order.
std::unique_ptr<Stream> make_stream(Owned<cl_command_queue> queue, const Properties& device);

} // namespace lambent::backends::opencl
