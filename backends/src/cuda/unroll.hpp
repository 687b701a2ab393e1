#pragma once

#include "jit/src/ir.hpp"

namespace lambent::backends::cuda {

/// Runs several rounds of each loop of choose_loops for one test of its counter. A thread then has the loads of all
/// those rounds in flight together. Returns whether there was such a loop.
bool unroll_rounds(jit::Kernel& kernel);

} // namespace lambent::backends::cuda
