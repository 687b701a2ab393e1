#pragma once

#include "backends/src/opencl/driver/device.hpp"
#include "backends/src/opencl/opencl.hpp"

namespace lambent::backends::opencl {

/// Has the driver build the compiler's output, or what `device_binary` gave. Throws DeviceError, with the driver's log.
Owned<cl_program> build(cl_context context, const Properties& device, const Executable& executable);

/// `binary` with its code replaced by the driver's own form of the program that was built from it.
Executable device_binary(cl_program program, const Properties& device, Executable executable);
bool is_device_binary(const Executable& executable);

} // namespace lambent::backends::opencl
