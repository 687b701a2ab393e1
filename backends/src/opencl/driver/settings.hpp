#pragma once

// Faulty passes of some drivers can be switched off only through the environment, and Intel's CPU runtime reads that
// once, when the process makes its first context. So in a program that links OpenCL itself, this is also done as the
// library loads, for the drivers that the loader's files name.

#include "backends/src/opencl/driver/device.hpp"

namespace lambent::backends::opencl {

void switch_off_faulty_passes(const Properties& device);

} // namespace lambent::backends::opencl
