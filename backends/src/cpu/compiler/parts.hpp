#pragma once

// The parts of the emitter, each in a file of this folder.

#include "backends/src/cpu/compiler/access.hpp"
#include "backends/src/cpu/compiler/packet.hpp"
#include "backends/src/cpu/compiler/plan.hpp"

namespace llvm {
class Function;
class Module;
} // namespace llvm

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
void emit_assumptions(Emitter& packet, const Surroundings& surroundings, llvm::BasicBlock* otherwise);

/// Emits the kernel's code for one packet, starting with the lanes of `packet.mask`. A barrier becomes a plain jump
/// to a block that nothing else leads to; those blocks are the result. Some blocks may be unreachable.
std::vector<llvm::BasicBlock*> emit_body(Emitter& packet, const Surroundings& surroundings);

/// Adds the kernel's Entry to a module, in SSA form. Adds to the plan's scratch memory what outlives a barrier.
llvm::Function& emit_function(llvm::Module& module, const jit::Kernel& kernel, Plan& plan, const Target& target);

/// Emits a load or a store for the active lanes, and gives its result if it has one. An inactive lane touches no global
/// memory that could fault, and writes none. The fields of a record are all emitted, and defined, at its place.
llvm::Value* emit_load_or_store(Emitter& packet, jit::Value value, const Base& base);

/// Emits an atomic operation for the active lanes, and gives its result if that is used.
llvm::Value* emit_atomic(Emitter& packet, jit::Value value, const Base& base);

/// Empties the thread's tally for a buffer that has one.
void open_tally(Emitter& packet, std::uint32_t buffer, const Base& base);

/// Applies what that tally has gathered to the buffer itself.
void close_tally(Emitter& packet, std::uint32_t buffer, const Base& base);

/// Emits an effect-free operation that has operands.
llvm::Value* emit_computation(Emitter& packet, jit::Value value);

/// Emits a ballot or a shuffle. The packet is a whole warp.
llvm::Value* emit_warp_operation(Emitter& packet, jit::Value value);

/// Emits an operation for which jit::needs_math_library holds. The result depends on the operands and the target
/// alone: not on whether they are constant or uniform, nor on the packet's width or its other lanes.
llvm::Value* emit_math(Emitter& packet, jit::Value value);

/// Writes out one of the commonest functions, for a scalar or a vector, or gives null for any other. A call would make
/// the kernel put every live vector on the stack. Each is within 2 ULP.
llvm::Value* emit_elementary(Emitter& packet, jit::Op op, llvm::Value* operand);

// Tests, on scalars alone, that a packet lies away from the edges at which a strided value stops being one.

/// An i1 that says whether one of jit::Lanes::assumptions holds for the packet, which has its operands.
llvm::Value* test_assumption(Emitter& packet, jit::Value value);

/// Where `holds` does, lane `n` of a value is `first + n * stride`.
struct Regular {
    llvm::Value* first = nullptr;
    std::int64_t stride = 0;
    llvm::Value* holds = nullptr;
};

/// Follows a value that is likely to be strided back to those that are, if the way is short and plain.
std::optional<Regular> find_regular(Emitter& packet, jit::Value value);

/// For AVX-512: keeps LLVM from putting a mask on an instruction that merges the bits of two numbers. Up to 22.1 it can
/// give that instruction the wrong truth table (llvm-project issue 157929).
void keep_bit_merges_unmasked(llvm::Function& function);

/// For AArch64: keeps LLVM from turning a comparison and a choice into a minimum or a maximum. Those instructions give
/// another result for a signalling NaN.
void keep_choices_of_reals(llvm::Function& function);

} // namespace lambent::backends::cpu
