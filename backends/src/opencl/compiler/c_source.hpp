#pragma once

#include "backends/src/opencl/compiler/prepare.hpp"

namespace lambent::backends::opencl {

/// The kernel as an OpenCL C program.
std::string c_source(const Prepared& prepared, const Target& target);

/// Whether that program uses something that OpenCL C 1.2 lacks: sub-groups, or a fence for the whole device.
bool needs_newer_c(const Prepared& prepared, const Target& target);

} // namespace lambent::backends::opencl
