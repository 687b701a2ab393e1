#pragma once

#include "backends/src/driver.hpp"

namespace lambent::detail {

/// False if the library has no compiler, and the exports that it has loaded hold nothing for this device. The folder
/// `compiler` defines it, or without that `compiler_absent`.
bool may_have_kernels(const backends::Driver& driver);

} // namespace lambent::detail
