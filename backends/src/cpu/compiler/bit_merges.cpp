#include "backends/src/cpu/compiler/parts.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace lambent::backends::cpu {
namespace {

using llvm::Instruction;

/// Whether the code generator may turn it into an `and` with a constant.
bool may_clear_bits(const llvm::Value* value) { return llvm::isa<llvm::BinaryOperator, llvm::CastInst>(value); }

bool may_merge_bits(const llvm::Value* value) {
    if (const auto* cast = llvm::dyn_cast<llvm::BitCastInst>(value)) return may_merge_bits(cast->getOperand(0));
    if (const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(value))
        return call->getIntrinsicID() == llvm::Intrinsic::copysign;
    const auto* operation = llvm::dyn_cast<llvm::BinaryOperator>(value);
    if (operation == nullptr) return false;
    if (operation->getOpcode() == Instruction::Add) return llvm::all_of(operation->operand_values(), may_clear_bits);
    return operation->getOpcode() == Instruction::Or || operation->getOpcode() == Instruction::Xor;
}

} // namespace

void keep_bit_merges_unmasked(llvm::Function& function) {
    for (Instruction& instruction : llvm::instructions(function)) {
        auto* select = llvm::dyn_cast<llvm::SelectInst>(&instruction);
        if (select == nullptr || !select->getCondition()->getType()->isVectorTy()) continue;
        llvm::Type* type = select->getType();
        const unsigned bits = type->getScalarSizeInBits();
        if (bits < 32) continue;
        llvm::IRBuilder<> code(select);
        llvm::Type* reals = type->getWithNewType(bits == 32 ? code.getFloatTy() : code.getDoubleTy());
        for (llvm::Use& arm : llvm::drop_begin(select->operands())) {
            if (!may_merge_bits(arm)) continue;
            // The fence becomes no instruction, and it takes only reals.
            arm.set(code.CreateBitCast(code.CreateArithmeticFence(code.CreateBitCast(arm, reals), reals), type));
        }
    }
}

} // namespace lambent::backends::cpu
