#pragma once

// Tiles on CUDA. From sm_80 on, products run on tensor cores, and a loop's factors are copied rounds ahead of their
// use.

#include "backends/src/cuda/compiler/tiles/cores.hpp"
#include "jit/src/schedule.hpp"

namespace lambent::backends::cuda {

/// The best guess first. They all use the same instructions for each product, and so give the same bits.
std::vector<jit::Schedule> tile_schedules(const jit::Kernel& kernel, int capability, bool only_guess);

/// Gives whether any loop is pipelined. Throws TilesTooLarge.
bool expand_tiles(jit::Kernel& kernel, int capability, const jit::Schedule& schedule, Cores& cores);

} // namespace lambent::backends::cuda
