#pragma once

#include "backends/src/cpu/compiler/target.hpp"
#include "jit/src/ir.hpp"

namespace lambent::backends::cpu {

/// The lanes of the packet that works on a kernel's tiles.
int tile_width(const jit::Kernel& kernel, const Target& target);

/// Keeps tiles in the block's memory, and has its first `width` threads go over them as the lanes of one vector. If the
/// other threads have nothing of their own to do, the block loses them.
void loop_over_tiles(jit::Kernel& kernel, const Target& target, int width);

} // namespace lambent::backends::cpu
