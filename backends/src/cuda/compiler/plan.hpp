#pragma once

#include "backends/src/cuda/layout.hpp"

namespace lambent::backends::cuda {

/// A kernel as the GPU's threads will run it, with every parameter that layout.hpp lists but for the first blocks.
struct Plan {
    jit::Kernel kernel;
    Layout layout;
    bool groups_loads = false; ///< It was unrolled in order to have many loads in flight, which takes registers.
};

/// Chooses packets and the shape of blocks, and guards the edges of an extent.
Plan make_plan(const jit::Kernel& kernel);

} // namespace lambent::backends::cuda
