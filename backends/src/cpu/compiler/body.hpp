#pragma once

#include "backends/src/cpu/compiler/access.hpp"

namespace lambent::backends::cpu {

/// What a kernel's code takes from the loops around it.
struct Surroundings {
    std::vector<llvm::Value*> parameters;
    std::vector<Base> buffers;
    /// `item_index` or `thread_index`, by axis: a scalar for lane 0 if it is strided, and otherwise a vector.
    std::array<llvm::Value*, jit::max_rank> position{};
    std::array<llvm::Value*, 3> block_index{};
    std::array<llvm::Value*, 3> grid_size{};
    llvm::Value* warp_is_waiting = nullptr; ///< With Plan::sweeps_warps: a byte that a lane sets at a warp barrier.
};

/// Emits the tests of the assumptions of `packet.path`, which go to `otherwise` if one fails.
void emit_assumptions(Packet& packet, const Surroundings& surroundings, llvm::BasicBlock* otherwise);

/// Emits the kernel's code for one packet, starting with the lanes of `packet.mask`. A barrier becomes a plain jump
/// to a block that nothing else leads to; those blocks are the result. Some blocks may be unreachable.
std::vector<llvm::BasicBlock*> emit_body(Packet& packet, const Surroundings& surroundings);

} // namespace lambent::backends::cpu
