#pragma once

#include "backends/src/cuda/layout.hpp"

namespace lambent::backends::cuda {

/// A kernel as the GPU's threads will run it.
struct Plan {
    jit::Kernel kernel;
    jit::Geometry geometry;
    std::vector<jit::Argument> arguments; ///< The global buffers, then the parameters, then the first blocks.
    bool groups_loads = false; ///< It was unrolled in order to have many loads in flight, which takes registers.
};

/// Chooses packets and the shape of blocks, and guards the edges of an extent.
Plan make_plan(const jit::Kernel& kernel);

} // namespace lambent::backends::cuda
