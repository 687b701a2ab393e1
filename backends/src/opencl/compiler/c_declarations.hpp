#pragma once

#include "jit/src/ir.hpp"

namespace lambent::backends::opencl {

/// Declares the built-in functions of OpenCL C 1.2 that `c_source` may call for this kernel, as Clang's own header
/// does.
std::string c_declarations(const jit::Kernel& kernel);

} // namespace lambent::backends::opencl
