#pragma once

#include "backends/src/opencl/target.hpp"
#include "jit/src/ir.hpp"

namespace lambent::backends::opencl {

/// Throws jit::EndlessWait unless every wait of one thread for another in `source` is sure to end on the target.
/// `prepared` is that kernel, with all the barriers that the target needs; it is changed so that the driver adds no
/// more.
void admit_waits(const jit::Kernel& source, jit::Kernel& prepared, const Target& target);

} // namespace lambent::backends::opencl
