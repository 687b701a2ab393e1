#include "backends/src/compiler.hpp"
#include "jit/src/remarks.hpp"

#include <algorithm>
#include <bit>

namespace lambent::backends {

jit::Execution Compiler::execution(const jit::Kernel& kernel, const Schedule& /*schedule*/) const {
    constexpr int thread_registers = 255, block_registers = 1 << 16;
    // A warp that spans several short rows of a block is judged by one of them.
    const int axis = !kernel.is_grid() ? kernel.rank - 1 : kernel.block[0] > 1 ? 0 : kernel.block[1] > 1 ? 1 : 2;
    const int row = kernel.is_grid() ? std::min(kernel.block[axis], jit::warp_size) : jit::warp_size;
    jit::Packing packing = jit::Packing::along(axis, static_cast<int>(std::bit_floor(static_cast<unsigned>(row))));
    packing.is_warp = packing.width == jit::warp_size;
    packing.may_assume = true;
    return {.lanes = find_lanes(kernel, find_ranges(kernel), packing),
            .width = packing.width,
            .is_gpu = true,
            .registers = std::min(thread_registers, block_registers / kernel.block_threads())};
}

} // namespace lambent::backends
