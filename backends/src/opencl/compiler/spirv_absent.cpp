// Built in place of spirv.cpp where LLVM has no SPIR-V back end that is recent enough.

#include "backends/src/opencl/compiler/compiler.hpp"

#include <lambent/error.hpp>

namespace lambent::backends::opencl {

bool can_make_spirv() { return false; }

std::string spirv(const Prepared& /*prepared*/, const Target& /*target*/, SpirvForm /*form*/) {
    throw DeviceError("this build of Lambent cannot make SPIR-V: that takes LLVM 22 with its SPIR-V back end");
}

} // namespace lambent::backends::opencl
