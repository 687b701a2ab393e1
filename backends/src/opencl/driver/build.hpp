#pragma once

#include "backends/src/compiler.hpp"
#include "backends/src/opencl/compiler/prepare.hpp"
#include "backends/src/opencl/driver/device.hpp"

namespace lambent::backends::opencl {

/// Has the driver build the compiler's output, or what `device_binary` gave. Throws DeviceError, with the driver's log.
Owned<cl_program> build(cl_context context, const Properties& device, const Prepared& prepared, const Binary& binary);

/// `binary` with its code replaced by the driver's own form of the program that was built from it.
Binary device_binary(cl_program program, const Properties& device, Binary binary);
bool is_device_binary(const Binary& binary);

} // namespace lambent::backends::opencl
