#include "backends/src/cuda/compiler/nvptx.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

namespace lambent::backends::cuda {
namespace {

/// A bit for each array. Past 64 they share bits, which only hides more.
using Arrays = std::uint64_t;

/// The part of an address before any constant offsets.
llvm::Instruction* variable_part(llvm::Value* address) {
    auto* step = llvm::dyn_cast<llvm::GetElementPtrInst>(address);
    if (step != nullptr && step->hasAllConstantIndices()) return variable_part(step->getPointerOperand());
    return llvm::cast<llvm::Instruction>(address);
}

llvm::SetVector<llvm::Instruction*> find_chased_addresses(llvm::Function& function) {
    llvm::DenseMap<const llvm::Value*, Arrays> bits, read_from;
    llvm::SetVector<llvm::Instruction*> addresses;
    for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&function)) {
        for (llvm::Instruction& instruction : llvm::make_range(block->getFirstNonPHIIt(), block->end())) {
            Arrays sources = 0;
            for (const llvm::Value* operand : instruction.operand_values()) sources |= read_from.lookup(operand);
            if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
                const llvm::Value* array = llvm::getUnderlyingObject(load->getPointerOperand());
                const Arrays bit = bits.try_emplace(array, Arrays{1} << (bits.size() % 64)).first->second;
                if ((sources & bit) != 0) addresses.insert(variable_part(load->getPointerOperand()));
                sources |= bit;
            }
            if (sources != 0) read_from[&instruction] = sources;
        }
    }
    return addresses;
}

} // namespace

void separate_chased_loads(llvm::Module& module) {
    for (llvm::Function& function : module) {
        if (function.isDeclaration()) continue;
        for (llvm::Instruction* address : find_chased_addresses(function)) {
            auto* hidden = new llvm::FreezeInst(address, "", std::next(address->getIterator()));
            address->replaceUsesWithIf(hidden, [&](const llvm::Use& use) { return use.getUser() != hidden; });
        }
    }
}

} // namespace lambent::backends::cuda
