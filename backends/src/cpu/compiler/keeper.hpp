#pragma once

#include "backends/src/cpu/compiler/plan.hpp"
#include "jit/src/llvm/long_functions.hpp"

#include <llvm/IR/IRBuilder.h>

namespace llvm {
class DominatorTree;
} // namespace llvm

namespace lambent::backends::cpu {

/// Type-based alias analysis tells memory apart, with a "type" for each name: unlike scopes, that takes linear space.
llvm::MDNode* alias_tag(llvm::LLVMContext& context, const std::string& name);

/// Moves values of a finished function out of registers, into the thread's scratch memory.
class Keeper {
public:
    /// `packet` is the number of the current packet, if the packets of a block take turns.
    Keeper(llvm::Function& function, Plan& plan, llvm::Value* scratch, llvm::Value* packet)
        : function_(function), plan_(plan), code_(function.getContext()), scratch_(scratch), packet_(packet) {}

    /// A value that no longer dominates a use may have been made in an earlier sweep, so each packet keeps its own.
    void keep_across_barriers(const llvm::DominatorTree& dominators);

    /// These keep what jit::take_crowded_variables and jit::crowded_values have found.
    void keep_variable(llvm::AllocaInst* variable);
    void keep_value(const jit::LateUses& late);

private:
    struct Slot {
        llvm::Type* type;
        std::int64_t bytes, offset;
        llvm::Align alignment;
        llvm::MDNode* tag;
        bool per_packet;
        bool is_volatile; ///< So that no pass brings it back.
    };

    Slot new_slot(llvm::Type* type, bool per_packet, bool is_volatile);
    llvm::Value* address(const Slot& slot);
    void store(llvm::Value* value, const Slot& slot);
    llvm::LoadInst* load(const Slot& slot);
    void pass_through(const jit::LateUses& late, const Slot& slot);

    llvm::Function& function_;
    Plan& plan_;
    llvm::IRBuilder<> code_;
    llvm::Value* scratch_;
    llvm::Value* packet_;
    int slots_ = 0;
};

} // namespace lambent::backends::cpu
