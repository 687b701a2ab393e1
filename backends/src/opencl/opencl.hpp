#pragma once

// The back end for any OpenCL 1.2 device. A Pointer's `memory` is a `cl_mem`. OpenCL's handles appear here as `void*`.

#include "backends/src/backend.hpp"

namespace lambent::backends::opencl {

/// The names of an Executable's figures.
namespace figure {
inline constexpr const char* local_bytes = "local_bytes"; ///< Of each thread's own arrays, as the kernel declared them.
inline constexpr const char* newer_c = "newer_c";         ///< It uses something that OpenCL C 1.2 lacks.
inline constexpr const char* fast_math = "fast_math";
inline constexpr const char* device_binary = "device_binary"; ///< Present once the code is the driver's own.
} // namespace figure

/// A driver for one device of the user's own `cl_context`, which it keeps alive.
std::unique_ptr<Driver> adopt(void* context, void* device);

} // namespace lambent::backends::opencl
