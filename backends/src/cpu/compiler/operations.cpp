#include "backends/src/cpu/compiler/parts.hpp"

#include "jit/src/llvm/arithmetic.hpp"

#include <llvm/IR/IntrinsicsX86.h>

#include <algorithm>
#include <cmath>

namespace lambent::backends::cpu {
namespace {

using jit::Op;
using jit::Type;
using Operands = llvm::SmallVector<llvm::Value*, 3>;

bool is_real_extreme(const jit::Instruction& instruction) {
    return (instruction.op == Op::min || instruction.op == Op::max) && jit::is_real(instruction.type);
}

/// `min` or `max` of reals, which unlike LLVM's spends nothing on the sign of a zero. One operand is tested for a NaN:
/// a constant if there is one, which needs no test, and else not what a loop carries, which would wait for the test.
llvm::Value* extreme(Emitter& packet, const jit::Instruction& instruction, const Operands& operands) {
    const auto is_constant = [&](int side) { return llvm::isa<llvm::Constant>(operands[side]); };
    const auto is_carried = [&](int side) { return packet.kernel[instruction.operands[side]].op == Op::phi; };
    const bool tests_first = is_constant(0) || (!is_constant(1) && is_carried(1) && !is_carried(0));
    llvm::Value* tested = operands[tests_first ? 0 : 1];
    llvm::Value* other = operands[tests_first ? 1 : 0];

    llvm::IRBuilder<>& code = packet.code;
    const llvm::IRBuilderBase::FastMathFlagGuard guard(code);
    code.clearFastMathFlags();
    llvm::Value* stays =
        instruction.op == Op::min ? code.CreateFCmpOLT(other, tested) : code.CreateFCmpOGT(other, tested);
    return code.CreateSelect(code.CreateFCmpORD(tested, tested), code.CreateSelect(stays, other, tested), other);
}

/// The operation on lane 0 of its operands.
llvm::Value* compute_base(Emitter& packet, jit::Value value) {
    jit::Instruction instruction = packet.kernel[value];
    Operands operands;
    for (const jit::Value input : instruction.inputs()) operands.push_back(packet.held(input));
    instruction.no_overflow &= packet.shape(value).is_uniform() || packet.is_full();
    if (is_real_extreme(instruction)) return extreme(packet, instruction, operands);
    return jit::emit_arithmetic(packet.code, instruction, packet.kernel[instruction.operands[0]].type, operands);
}

/// Vector units have no integer division, but a double holds the quotient of two 32-bit numbers closely enough.
llvm::Value* divide_through_doubles(Emitter& packet, const jit::Instruction& instruction, const Operands& operands) {
    llvm::IRBuilder<>& code = packet.code;
    const llvm::IRBuilderBase::FastMathFlagGuard guard(code);
    code.clearFastMathFlags();
    const bool sign = jit::is_signed(instruction.type);
    llvm::Type* integers = operands[0]->getType();
    const auto real = [&](llvm::Value* number) {
        return code.CreateCast(sign ? llvm::Instruction::SIToFP : llvm::Instruction::UIToFP, number,
                               packet.vector_type(Type::f64));
    };
    llvm::Value* one = llvm::ConstantInt::get(integers, 1);
    llvm::Value* special =
        sign ? code.CreateICmpULE(code.CreateAdd(operands[1], one), one) : code.CreateIsNull(operands[1]);
    llvm::Value* dividend = real(operands[0]);
    llvm::Value* exact = code.CreateFDiv(dividend, real(code.CreateSelect(special, one, operands[1])));
    llvm::Value* usual = sign ? code.CreateFPToSI(exact, integers) : code.CreateFPToUI(exact, integers);
    // For the divisors 0 and -1, the quotient is the product.
    llvm::Value* quotient = code.CreateSelect(special, code.CreateMul(operands[0], operands[1]), usual);
    return instruction.op == Op::divide ? quotient : code.CreateSub(operands[0], code.CreateMul(quotient, operands[1]));
}

/// From reals to integers of up to 32 bits, with fewer instructions than the general way.
llvm::Value* saturate(Emitter& packet, llvm::Value* reals, Type to) {
    llvm::IRBuilder<>& code = packet.code;
    const llvm::IRBuilderBase::FastMathFlagGuard guard(code);
    code.clearFastMathFlags();
    const auto real = [&](double number) { return llvm::ConstantFP::get(reals->getType(), number); };
    llvm::Type* words = packet.vector_type(Type::i32);
    const double past_highest = std::ldexp(1.0, (8 * jit::size_of(to)) - (jit::is_signed(to) ? 1 : 0));
    llvm::Value* is_number = code.CreateSExt(code.CreateFCmpORD(reals, reals), words);

    if (to == Type::i32 && reals->getType()->getScalarType()->isFloatTy()) {
        // AVX gives the lowest integer for whatever is out of range.
        llvm::Value* converted = packet.by_register(reals, [&](llvm::ArrayRef<llvm::Value*> parts) {
            return code.CreateIntrinsic(llvm::Intrinsic::x86_avx_cvtt_ps2dq_256, {}, parts);
        });
        llvm::Value* is_high = code.CreateSExt(code.CreateFCmpOGE(reals, real(past_highest)), words);
        return code.CreateAnd(code.CreateXor(converted, is_high), is_number);
    }
    llvm::Value* lowest = real(jit::is_signed(to) ? -past_highest : 0);
    llvm::Value* highest = real(past_highest - 1);
    llvm::Value* clamped = code.CreateSelect(code.CreateFCmpOGT(reals, lowest), reals, lowest);
    clamped = code.CreateSelect(code.CreateFCmpOLT(clamped, highest), clamped, highest);
    llvm::Value* converted = code.CreateFPToSI(clamped, words);
    if (jit::is_signed(to)) converted = code.CreateAnd(converted, is_number);
    return code.CreateTrunc(converted, packet.vector_type(to));
}

bool can_saturate(const Target& target, Type from, Type to) {
    if (!jit::is_real(from) || !jit::is_integer(to)) return false;
    return jit::size_of(to) < 4 || (to == Type::i32 && (from == Type::f64 || target.vectors == Vectors::avx2));
}

/// Whether a 64-bit integer is its low 32 bits with their sign extended. That keeps the unsigned order too.
bool is_sign_extended(const Emitter& packet, jit::Value value) {
    while (!packet.is_narrow(value) && packet.kernel[value].op == Op::cast) {
        value = packet.kernel[value].operands[0];
        if (!jit::is_integer(packet.kernel[value].type)) return false;
        if (jit::size_of(packet.kernel[value].type) < 8) break;
    }
    return packet.is_narrow(value);
}

/// A test of some low bits of a 64-bit number, done where they are, since narrowing a vector takes shuffles. Otherwise
/// null.
llvm::Value* test_wide_bits(Emitter& packet, const jit::Instruction& test) {
    const jit::Kernel& kernel = packet.kernel;
    if (test.op != Op::equal && test.op != Op::not_equal) return nullptr;
    const jit::Instruction &masked = kernel[test.operands[0]], &wanted = kernel[test.operands[1]];
    if (masked.op != Op::bit_and || jit::size_of(masked.type) != 4 || wanted.op != Op::constant) return nullptr;
    const jit::Instruction &low = kernel[masked.operands[0]], &mask = kernel[masked.operands[1]];
    if (low.op != Op::cast || mask.op != Op::constant) return nullptr;
    const Type wide = kernel[low.operands[0]].type;
    if (!jit::is_integer(wide) || jit::size_of(wide) != 8) return nullptr;
    llvm::Value* bits = packet.code.CreateAnd(packet.vector(low.operands[0]), mask.immediate);
    llvm::Value* same = packet.code.CreateICmpEQ(bits, llvm::ConstantInt::get(bits->getType(), wanted.immediate));
    return packet.to_mask(test.op == Op::equal ? same : packet.code.CreateNot(same));
}

llvm::Value* compute_lanes(Emitter& packet, jit::Value value) {
    if (llvm::Value* tested = test_wide_bits(packet, packet.kernel[value])) return tested;
    jit::Instruction instruction = packet.kernel[value];
    instruction.no_overflow = false; // the promise does not cover inactive lanes
    const jit::Value first = instruction.operands[0];
    Type from = packet.kernel[first].type;

    const bool compares = jit::info(instruction.op).typing == jit::Typing::compare;
    const auto fits = [&](jit::Value input) {
        return compares ? is_sign_extended(packet, input) : packet.is_narrow(input);
    };
    const bool narrows = (compares || instruction.op == Op::cast) && jit::is_integer(from) && jit::size_of(from) == 8 &&
                         std::ranges::all_of(instruction.inputs(), fits);
    if (narrows) from = compares && from == Type::u64 ? Type::u32 : Type::i32;

    Operands operands;
    for (const jit::Value input : instruction.inputs()) {
        const bool is_test =
            operands.empty() && (instruction.op == Op::select || instruction.op == Op::cast) && from == Type::boolean;
        if (is_test) {
            operands.push_back(packet.shape(input).is_uniform() ? packet.held(input)
                                                                : packet.to_flags(packet.held(input)));
        } else {
            operands.push_back(narrows ? packet.narrow_vector(input) : packet.vector(input));
        }
    }
    if ((instruction.op == Op::divide || instruction.op == Op::modulo) && jit::is_integer(from) &&
        jit::size_of(from) == 4 && !llvm::isa<llvm::Constant>(operands[1])) {
        return divide_through_doubles(packet, instruction, operands);
    }
    if (instruction.op == Op::cast && can_saturate(packet.target, from, instruction.type)) {
        return saturate(packet, operands[0], instruction.type);
    }
    if (is_real_extreme(instruction)) return extreme(packet, instruction, operands);
    llvm::Value* result = jit::emit_arithmetic(packet.code, instruction, from, operands);
    return instruction.type == Type::boolean ? packet.to_mask(result) : result;
}

/// The lane from which each lane takes its value, given the operand of a shuffle.
llvm::Value* source_lanes(Emitter& packet, Op op, llvm::Value* operand) {
    llvm::IRBuilder<>& code = packet.code;
    llvm::Value* own = packet.ramp(code.getInt32(0), 1);
    llvm::Value* source = operand;
    if (op == Op::shuffle_xor) source = code.CreateXor(own, operand);
    if (op == Op::shuffle_up) source = code.CreateSub(own, operand);
    if (op == Op::shuffle_down) source = code.CreateAdd(own, operand);
    return code.CreateSelect(code.CreateICmpULT(source, packet.splat(code.getInt32(packet.width))), source, own);
}

} // namespace

llvm::Value* emit_computation(Emitter& packet, jit::Value value) {
    if (jit::needs_math_library(packet.kernel[value].op)) return emit_math(packet, value);
    return packet.shape(value).is_strided() ? compute_base(packet, value) : compute_lanes(packet, value);
}

llvm::Value* emit_warp_operation(Emitter& packet, jit::Value value) {
    llvm::IRBuilder<>& code = packet.code;
    const jit::Instruction& instruction = packet.kernel[value];
    llvm::Value* offered = packet.vector(instruction.operands[0]);
    if (instruction.op == Op::ballot) {
        llvm::Value* votes = packet.active(offered);
        return votes == packet.all_lanes() ? code.getInt32(~0U >> (jit::warp_size - packet.width))
                                           : packet.to_bits(votes);
    }
    if (packet.shape(value).is_uniform()) {
        return code.CreateExtractElement(offered,
                                         code.CreateAnd(packet.held(instruction.operands[1]), packet.width - 1));
    }
    llvm::Value* sources = source_lanes(packet, instruction.op, packet.vector(instruction.operands[1]));
    if (auto* known = llvm::dyn_cast<llvm::Constant>(sources)) return code.CreateShuffleVector(offered, offered, known);

    llvm::Value* spilled = packet.spill(offered, 0);
    llvm::Type* element = packet.scalar_type(instruction.type);
    if (packet.plan.gathers) {
        return code.CreateMaskedGather(offered->getType(), code.CreateGEP(element, spilled, sources),
                                       llvm::Align(jit::size_of(instruction.type)));
    }
    llvm::Value* lanes = packet.spill(sources, 1);
    return packet.for_each_lane(element, [&](llvm::Value* lane) {
        return packet.load_lane(element, spilled, packet.load_lane(code.getInt32Ty(), lanes, lane));
    });
}

} // namespace lambent::backends::cpu
