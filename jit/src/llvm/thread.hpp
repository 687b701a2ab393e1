#pragma once

// The lowering for targets where one thread runs one item: control flow, slots, accesses and arithmetic.

#include "jit/src/ir.hpp"

#include <llvm/IR/IRBuilder.h>

#include <optional>

namespace lambent::jit {

/// What differs between such targets. Each call emits through the builder that emit_thread was given.
class ThreadTarget {
public:
    virtual ~ThreadTarget() = default;

    /// A pointer to byte 0 of a buffer, in the address space that suits it. Called once for each, before the body.
    virtual llvm::Value* buffer(std::uint32_t index) = 0;

    /// The scope of an atomic operation on memory in `space`.
    virtual llvm::SyncScope::ID atomic_scope(Space space) = 0;

    /// Is offered each instruction that is not control flow, and gives its value (null if it has none), or nullopt to
    /// leave it to the shared lowering. It must take parameters, indices, `grid_size`, `fence`, barriers, warp
    /// operations and whatever needs_math_library. For a memory operation the first operand is the address.
    /// It may add basic blocks, and leaves the builder where the thread goes on.
    virtual std::optional<llvm::Value*> emit(const Instruction& instruction,
                                             std::span<llvm::Value* const> operands) = 0;

    /// May put metadata on the branch that repeats a loop.
    virtual void mark_loop(const Instruction& /*loop*/, llvm::Instruction& /*repeat*/) {}
};

/// Emits the kernel's code from the builder's position to the return of its function, which has no result.
/// Accesses say what they cannot alias, so arguments need no `noalias`, which would let LLVM move them past barriers.
void emit_thread(llvm::IRBuilderBase& builder, const Kernel& kernel, ThreadTarget& target);

/// The usual storage for a buffer that is not global: a variable of the module, or for a local buffer a stack slot.
llvm::Value* define_buffer(llvm::IRBuilderBase& builder, const Buffer& buffer, unsigned address_space);

} // namespace lambent::jit
