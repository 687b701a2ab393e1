#pragma once

#include "backends/src/opencl/compiler/prepare.hpp"

namespace lambent::backends::opencl {

enum class SpirvForm : std::uint8_t { binary, text, llvm };

/// Whether this build's LLVM has the SPIR-V back end.
bool can_make_spirv();

/// The kernel as a SPIR-V module for OpenCL, or as the LLVM module that it is made from. Throws DeviceError unless
/// can_make_spirv.
std::string spirv(const Prepared& prepared, const Target& target, SpirvForm form);

} // namespace lambent::backends::opencl
