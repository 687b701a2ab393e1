#include "backends/src/cpu/math.hpp"

#include "backends/src/cpu/entry.hpp"

#include <llvm/IR/Module.h>

namespace lambent::backends::cpu {
namespace {

using jit::Op;
using jit::Type;
using Operands = llvm::SmallVector<llvm::Value*, 3>;

llvm::Value* call_pure(llvm::IRBuilder<>& code, const std::string& name, const Operands& operands) {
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

bool is_in_libmvec(Op op) { return op != Op::fmod && op != Op::remainder && op != Op::tgamma && op != Op::lgamma; }

/// Calls libmvec, a register at a time. Its names follow the x86-64 vector function ABI.
llvm::Value* call_vector_library(Packet& packet, const jit::Instruction& instruction, const Operands& operands) {
    const Vectors vectors = packet.target.vectors;
    const int lanes = packet.target.vector_bytes() / jit::size_of(instruction.type);
    const std::string name = std::string(vectors == Vectors::avx512 ? "_ZGVeN"
                                         : vectors == Vectors::avx2 ? "_ZGVdN"
                                                                    : "_ZGVbN") +
                             std::to_string(lanes) + std::string(operands.size(), 'v') + "_" +
                             std::string(jit::info(instruction.op).name) + (instruction.type == Type::f32 ? "f" : "");
    if (!operands[0]->getType()->isVectorTy()) {
        Operands whole;
        for (llvm::Value* operand : operands) whole.push_back(packet.code.CreateVectorSplat(lanes, operand));
        return packet.code.CreateExtractElement(call_pure(packet.code, name, whole), std::uint64_t{0});
    }

    // Whatever an inactive lane holds could send the function down its slow path.
    llvm::Value* ordinary = llvm::ConstantFP::get(operands[0]->getType(), instruction.op == Op::acosh ? 2 : 0.5);
    Operands padded;
    for (llvm::Value* operand : operands) {
        padded.push_back(packet.join(
            llvm::SmallVector<llvm::Value*>(std::max(lanes / packet.width, 1), packet.blend(operand, ordinary))));
    }
    llvm::SmallVector<llvm::Value*> results;
    for (int first = 0; first < packet.width; first += lanes) {
        Operands parts;
        for (llvm::Value* operand : padded) parts.push_back(packet.slice(operand, first, lanes));
        results.push_back(call_pure(packet.code, name, parts));
    }
    return packet.slice(packet.join(results), 0, packet.width);
}

/// Calls the jit::Evaluator for one lane.
llvm::Value* evaluate(Packet& packet, const jit::Instruction& instruction, const Operands& operands) {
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

llvm::Value* emit_math(Packet& packet, jit::Value value) {
    llvm::IRBuilder<>& code = packet.code;
    const jit::Instruction& instruction = packet.kernel[value];
    const bool uniform = packet.shape(value).is_uniform();
    Operands operands;
    for (const jit::Value input : instruction.inputs()) {
        operands.push_back(uniform ? packet.held(input) : packet.vector(input));
    }

    if (instruction.op == Op::rsqrt) {
        return code.CreateFDiv(llvm::ConstantFP::get(operands[0]->getType(), 1),
                               code.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, operands[0]));
    }
    if (packet.target.has_vector_math && is_in_libmvec(instruction.op)) {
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
