#pragma once

#include "jit/src/ir.hpp"

namespace lambent::backends::cuda {

/// Runs several rounds of each small, innermost loop that counts upwards for one test of its counter. A thread then
/// has the loads of all those rounds in flight together. The rounds that are left over run one by one.
void unroll_rounds(jit::Kernel& kernel);

} // namespace lambent::backends::cuda
