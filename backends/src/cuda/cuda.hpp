#pragma once

#include "backends/src/backend.hpp"

namespace lambent::backends::cuda {

/// The oldest compute capability that runs kernels.
inline constexpr int least_capability = 50;

Discovery discover();

/// `target` starts with the device's architecture, as in "sm_90", which may be newer than LLVM.
std::unique_ptr<Compiler> make_compiler(std::string_view target);

} // namespace lambent::backends::cuda
