#include "backends/src/cpu/compiler/parts.hpp"

#include "backends/src/cpu/entry.hpp"

#include <llvm/IR/Module.h>

namespace lambent::backends::cpu {
namespace {

using jit::Op;
using jit::Type;
using Operands = llvm::SmallVector<llvm::Value*, 3>;

llvm::Value* call_pure(llvm::IRBuilder<>& code, const std::string& name, llvm::ArrayRef<llvm::Value*> operands) {
    llvm::Type* type = operands[0]->getType();
    const llvm::SmallVector<llvm::Type*> types(operands.size(), type);
    llvm::FunctionCallee callee =
        code.GetInsertBlock()->getModule()->getOrInsertFunction(name, llvm::FunctionType::get(type, types, false));
    auto* function = llvm::cast<llvm::Function>(callee.getCallee());
    function->setDoesNotAccessMemory();
    function->setDoesNotThrow();
    function->setWillReturn();
    function->addFnAttr(llvm::Attribute::NonLazyBind);
    return code.CreateCall(callee, operands);
}

bool is_in_vector_library(Vectors vectors, Op op) {
    // For large arguments SLEEF gives infinity where these have a finite value.
    constexpr std::array cut_short{Op::sinh, Op::cosh, Op::asinh, Op::acosh, Op::log1p};
    if (vectors == Vectors::neon && std::ranges::count(cut_short, op) != 0) return false;
    return op != Op::fmod && op != Op::remainder && op != Op::tgamma && op != Op::lgamma;
}

/// Calls the library a register at a time. Its names follow the architecture's vector function ABI.
llvm::Value* call_vector_library(Emitter& packet, const jit::Instruction& instruction, const Operands& operands) {
    const Vectors vectors = packet.target.vectors;
    const int lanes = packet.target.vector_bytes() / jit::size_of(instruction.type);
    const std::string name = std::string(vectors == Vectors::avx512 ? "_ZGVeN"
                                         : vectors == Vectors::avx2 ? "_ZGVdN"
                                         : vectors == Vectors::neon ? "_ZGVnN"
                                                                    : "_ZGVbN") +
                             std::to_string(lanes) + std::string(operands.size(), 'v') + "_" +
                             std::string(jit::info(instruction.op).name) + (instruction.type == Type::f32 ? "f" : "");
    // Whatever an inactive lane holds could send the function down its slow path.
    llvm::Value* ordinary = llvm::ConstantFP::get(operands[0]->getType(), instruction.op == Op::acosh ? 2 : 0.5);
    Operands tamed;
    for (llvm::Value* operand : operands) {
        tamed.push_back(operand->getType()->isVectorTy() ? packet.blend(operand, ordinary) : operand);
    }
    return packet.by_register(tamed, [&](auto parts) { return call_pure(packet.code, name, parts); });
}

/// Calls the jit::Evaluator for one lane.
llvm::Value* evaluate(Emitter& packet, const jit::Instruction& instruction, const Operands& operands) {
    llvm::IRBuilder<>& code = packet.code;
    llvm::Type* bits = code.getIntNTy(8 * jit::size_of(instruction.type));
    Operands words(3, code.getInt64(0));
    for (std::size_t number = 0; number < operands.size(); ++number) {
        words[number] = code.CreateZExt(code.CreateBitCast(operands[number], bits), code.getInt64Ty());
    }
    llvm::Value* result = call_pure(code, evaluator_symbol(instruction.op, instruction.type), words);
    return code.CreateBitCast(code.CreateTrunc(result, bits), operands[0]->getType());
}

} // namespace

llvm::Value* emit_math(Emitter& packet, jit::Value value) {
    const jit::Instruction& instruction = packet.kernel[value];
    const bool uniform = packet.shape(value).is_uniform();
    Operands operands;
    for (const jit::Value input : instruction.inputs()) {
        operands.push_back(uniform ? packet.held(input) : packet.vector(input));
    }

    if (llvm::Value* result = emit_elementary(packet, instruction.op, operands[0])) return result;
    if (packet.target.has_vector_math && is_in_vector_library(packet.target.vectors, instruction.op)) {
        return call_vector_library(packet, instruction, operands);
    }
    if (uniform) return evaluate(packet, instruction, operands);

    Operands spilled;
    for (llvm::Value* operand : operands) spilled.push_back(packet.spill(operand, static_cast<int>(spilled.size())));
    llvm::Type* element = packet.scalar_type(instruction.type);
    return packet.for_each_lane(element, [&](llvm::Value* lane) {
        Operands own;
        for (llvm::Value* place : spilled) own.push_back(packet.load_lane(element, place, lane));
        return evaluate(packet, instruction, own);
    });
}

} // namespace lambent::backends::cpu
