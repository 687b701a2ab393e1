#include "backends/src/cpu/compiler/keeper.hpp"

#include "backends/src/cpu/entry.hpp"

#include <llvm/IR/Dominators.h>
#include <llvm/IR/MDBuilder.h>

namespace lambent::backends::cpu {

llvm::MDNode* alias_tag(llvm::LLVMContext& context, const std::string& name) {
    llvm::MDBuilder metadata(context);
    llvm::MDNode* type = metadata.createTBAAScalarTypeNode(name, metadata.createTBAARoot("memory"));
    return metadata.createTBAAStructTagNode(type, type, 0);
}

Keeper::Slot Keeper::new_slot(llvm::Type* type, bool per_packet, bool is_volatile) {
    const auto bytes = static_cast<std::int64_t>(function_.getDataLayout().getTypeAllocSize(type));
    return {.type = type,
            .bytes = bytes,
            .offset = plan_.reserve(bytes * (per_packet ? plan_.block_packets : 1)),
            .alignment = llvm::commonAlignment(llvm::Align(cache_line), bytes),
            .tag = alias_tag(code_.getContext(), "kept " + std::to_string(slots_++)),
            .per_packet = per_packet,
            .is_volatile = is_volatile};
}

llvm::Value* Keeper::address(const Slot& slot) {
    llvm::Value* base = scratch_;
    if (slot.per_packet) {
        base = code_.CreateGEP(llvm::ArrayType::get(code_.getInt8Ty(), slot.bytes), base,
                               code_.CreateZExt(packet_, code_.getInt64Ty()));
    }
    return code_.CreatePtrAdd(base, code_.getInt64(slot.offset));
}

void Keeper::store(llvm::Value* value, const Slot& slot) {
    code_.CreateAlignedStore(value, address(slot), slot.alignment, slot.is_volatile)
        ->setMetadata(llvm::LLVMContext::MD_tbaa, slot.tag);
}

llvm::LoadInst* Keeper::load(const Slot& slot) {
    llvm::LoadInst* loaded = code_.CreateAlignedLoad(slot.type, address(slot), slot.alignment, slot.is_volatile);
    loaded->setMetadata(llvm::LLVMContext::MD_tbaa, slot.tag);
    return loaded;
}

void Keeper::pass_through(const jit::LateUses& late, const Slot& slot) {
    code_.SetInsertPoint(*late.value->getInsertionPointAfterDef());
    store(late.value, slot);
    for (llvm::Use* use : late.uses) {
        if (use->get() != late.value) continue;
        auto* user = llvm::cast<llvm::Instruction>(use->getUser());
        auto* phi = llvm::dyn_cast<llvm::PHINode>(user);
        code_.SetInsertPoint(phi == nullptr ? user : phi->getIncomingBlock(*use)->getTerminator());
        llvm::LoadInst* loaded = load(slot);
        if (phi == nullptr) {
            use->set(loaded);
        } else {
            phi->setIncomingValueForBlock(loaded->getParent(), loaded);
        }
    }
}

void Keeper::keep_across_barriers(const llvm::DominatorTree& dominators) {
    std::vector<jit::LateUses> kept;
    for (llvm::BasicBlock& block : function_) {
        for (llvm::Instruction& instruction : block) {
            jit::LateUses late{&instruction, {}};
            for (llvm::Use& use : instruction.uses()) {
                if (!dominators.dominates(&instruction, use)) late.uses.push_back(&use);
            }
            if (!late.uses.empty()) kept.push_back(std::move(late));
        }
    }
    for (const jit::LateUses& late : kept) pass_through(late, new_slot(late.value->getType(), true, false));
}

void Keeper::keep_variable(llvm::AllocaInst* variable) {
    const Slot slot = new_slot(variable->getAllocatedType(), packet_ != nullptr, true);
    while (!variable->use_empty()) {
        auto* access = llvm::cast<llvm::Instruction>(variable->user_back());
        code_.SetInsertPoint(access);
        if (auto* stored = llvm::dyn_cast<llvm::StoreInst>(access)) {
            store(stored->getValueOperand(), slot);
        } else {
            access->replaceAllUsesWith(load(slot));
        }
        access->eraseFromParent();
    }
    variable->eraseFromParent();
}

// It dominates its uses, so no other packet has a turn in between.
void Keeper::keep_value(const jit::LateUses& late) { pass_through(late, new_slot(late.value->getType(), false, true)); }

} // namespace lambent::backends::cpu
