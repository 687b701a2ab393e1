#include "backends/src/cuda/compiler/nvptx.hpp"

#include "jit/src/llvm/arithmetic.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>

namespace lambent::backends::cuda {
namespace {

std::string register_class(const llvm::Type* type) {
    if (type->isFloatingPointTy()) return type->isFloatTy() ? "f" : "d";
    return type->isIntegerTy(16) ? "h" : type->isIntegerTy(32) ? "r" : "l";
}

} // namespace

std::vector<llvm::Value*> emit_machine(llvm::IRBuilderBase& builder, const Machine& machine,
                                       const std::vector<llvm::Value*>& operands,
                                       std::span<llvm::Value* const> buffers) {
    std::vector<llvm::Type*> results, taken;
    std::vector<std::string> constraints;
    for (const jit::Type type : machine.results) {
        results.push_back(jit::llvm_type(builder.getContext(), type));
        constraints.push_back("=" + register_class(results.back()));
    }
    if (machine.address_of) return {builder.CreatePtrToInt(buffers[*machine.address_of], results.front())};
    for (const llvm::Value* operand : operands) {
        constraints.push_back(taken.size() < machine.updated ? std::to_string(taken.size())
                                                             : register_class(operand->getType()));
        taken.push_back(operand->getType());
    }
    if (!machine.is_pure) constraints.emplace_back("~{memory}");

    llvm::Type* whole = results.empty()       ? builder.getVoidTy()
                        : results.size() == 1 ? results.front()
                                              : llvm::StructType::get(builder.getContext(), results);
    llvm::CallInst* call =
        builder.CreateCall(llvm::InlineAsm::get(llvm::FunctionType::get(whole, taken, false), machine.text,
                                                llvm::join(constraints, ","), !machine.is_pure),
                           operands);
    call->setDoesNotThrow();
    if (machine.is_pure) {
        call->setDoesNotAccessMemory();
        call->addFnAttr(llvm::Attribute::WillReturn);
    } else {
        call->setConvergent();
    }
    std::vector<llvm::Value*> values(results.size());
    for (unsigned k = 0; k < results.size(); ++k)
        values[k] = results.size() == 1 ? call : builder.CreateExtractValue(call, k);
    return values;
}

} // namespace lambent::backends::cuda
