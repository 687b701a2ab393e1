#pragma once

#include "backends/src/cuda/compiler/loops.hpp"

namespace lambent::backends::cuda {

/// Runs several rounds of each of these loops for one test of its counter. A thread then has the loads of all
/// those rounds in flight together.
void unroll(jit::Kernel& kernel, const std::map<jit::Value, CountedLoop>& loops);

} // namespace lambent::backends::cuda
