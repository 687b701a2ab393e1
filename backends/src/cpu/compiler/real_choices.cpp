#include "backends/src/cpu/compiler/parts.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

namespace lambent::backends::cpu {

void keep_choices_of_reals(llvm::Function& function) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
        auto* select = llvm::dyn_cast<llvm::SelectInst>(&instruction);
        if (select == nullptr || !llvm::isa<llvm::FCmpInst>(select->getCondition())) continue;
        if (!select->getType()->isFPOrFPVectorTy() || select->hasNoNaNs()) continue;
        llvm::IRBuilder<> code(select);
        for (llvm::Use& arm : llvm::drop_begin(select->operands())) {
            // The fence becomes no instruction.
            if (!llvm::isa<llvm::Constant>(arm)) arm.set(code.CreateArithmeticFence(arm, select->getType()));
        }
    }
}

} // namespace lambent::backends::cpu
