#pragma once

#include "backends/src/cuda/compiler/machinery.hpp"
#include "backends/src/cuda/compiler/tiles/cores.hpp"

#include <memory>

namespace lambent::backends::cuda {

/// Cores that emit `machine` operations, and list their PTX in `machinery`.
std::unique_ptr<Cores> make_ptx_cores(int capability, Machinery& machinery);

} // namespace lambent::backends::cuda
