#include "backends/src/cpu/compiler/packet.hpp"

#include "backends/src/cpu/entry.hpp"
#include "jit/src/llvm/arithmetic.hpp"

#include <llvm/IR/MDBuilder.h>

#include <bit>
#include <numeric>

namespace lambent::backends::cpu {
namespace {

using jit::Type;

int length_of(const llvm::Value* vector) {
    return static_cast<int>(llvm::cast<llvm::FixedVectorType>(vector->getType())->getNumElements());
}

llvm::SmallVector<int> counting(int first, int count) {
    llvm::SmallVector<int> numbers(count);
    std::iota(numbers.begin(), numbers.end(), first);
    return numbers;
}

} // namespace

Emitter::Emitter(llvm::IRBuilder<>& builder, const jit::Kernel& source, const Plan& decisions, const Target& processor)
    : code(builder), kernel(source), plan(decisions), target(processor), width(decisions.width),
      values_(source.code.size()) {}

llvm::Value* Emitter::vector(jit::Value value) {
    if (!shape(value).is_strided()) return held(value);
    if (kernel[value].type != Type::boolean) return ramp(held(value), shape(value).stride);
    return splat(code.CreateSExt(held(value), code.getIntNTy(plan.mask_bits)));
}

llvm::Value* Emitter::narrow_vector(jit::Value value) {
    if (!shape(value).is_strided()) return code.CreateTrunc(held(value), vector_type(Type::i32));
    return ramp(code.CreateTrunc(held(value), code.getInt32Ty()), shape(value).stride);
}

bool Emitter::is_narrow(jit::Value value) const {
    using Limits = std::numeric_limits<std::int32_t>;
    return plan.ranges[value].within(Limits::min(), Limits::max());
}

llvm::Type* Emitter::scalar_type(Type type) const { return jit::llvm_type(code.getContext(), type); }

llvm::FixedVectorType* Emitter::vector_type(Type type) const {
    return vector_of(type == Type::boolean ? code.getIntNTy(plan.mask_bits) : scalar_type(type));
}

llvm::Value* Emitter::ramp(llvm::Value* base, std::int64_t stride) {
    if (stride == 0) return splat(base);
    llvm::SmallVector<llvm::Constant*> steps;
    for (int lane = 0; lane < width; ++lane)
        steps.push_back(llvm::ConstantInt::getSigned(base->getType(), lane * stride));
    return code.CreateAdd(splat(base), llvm::ConstantVector::get(steps));
}

llvm::Value* Emitter::slice(llvm::Value* vector, int first, int count) {
    return count == length_of(vector) ? vector : code.CreateShuffleVector(vector, counting(first, count));
}

llvm::Value* Emitter::join(llvm::SmallVector<llvm::Value*> parts) {
    parts.resize(std::bit_ceil(parts.size()), llvm::PoisonValue::get(parts[0]->getType()));
    for (std::size_t count = parts.size() / 2; count > 0; count /= 2) {
        const auto both = counting(0, 2 * length_of(parts[0]));
        for (std::size_t at = 0; at < count; ++at) {
            parts[at] = code.CreateShuffleVector(parts[2 * at], parts[(2 * at) + 1], both);
        }
    }
    return parts[0];
}

llvm::Value* Emitter::by_register(llvm::ArrayRef<llvm::Value*> operands, RegisterWork work) {
    const int lanes = 8 * target.vector_bytes() / static_cast<int>(operands[0]->getType()->getScalarSizeInBits());
    const bool is_vector = operands[0]->getType()->isVectorTy();
    const int length = is_vector ? length_of(operands[0]) : 1;
    llvm::SmallVector<llvm::Value*> padded;
    for (llvm::Value* operand : operands) {
        padded.push_back(is_vector ? join(llvm::SmallVector<llvm::Value*>(std::max(lanes / length, 1), operand))
                                   : code.CreateVectorSplat(lanes, operand));
    }
    llvm::SmallVector<llvm::Value*> results;
    for (int first = 0; first < length; first += lanes) {
        llvm::SmallVector<llvm::Value*> parts;
        for (llvm::Value* operand : padded) parts.push_back(slice(operand, first, lanes));
        results.push_back(work(parts));
    }
    return is_vector ? slice(join(results), 0, length) : code.CreateExtractElement(results[0], std::uint64_t{0});
}

llvm::Value* Emitter::spill_place(int place) {
    if (spills_[place] == nullptr) {
        spills_[place] = allocate(llvm::ArrayType::get(code.getInt64Ty(), width));
        spills_[place]->setAlignment(llvm::Align(target.vector_bytes()));
    }
    return spills_[place];
}

llvm::Value* Emitter::spill(llvm::Value* vector, int place) {
    code.CreateAlignedStore(vector, spill_place(place), llvm::Align(target.vector_bytes()));
    return spill_place(place);
}

llvm::LoadInst* Emitter::load_lane(llvm::Type* type, llvm::Value* spilled, llvm::Value* lane) {
    return code.CreateLoad(type, code.CreateGEP(type, spilled, code.CreateZExt(lane, code.getInt64Ty())));
}

llvm::Value* Emitter::to_flags(llvm::Value* lanes) { return plan.mask_bits == 1 ? lanes : code.CreateIsNeg(lanes); }

llvm::Value* Emitter::to_bits(llvm::Value* lanes) {
    llvm::Value* flags = to_flags(lanes);
    if (code.GetInsertBlock()->getDataLayout().isBigEndian()) flags = code.CreateVectorReverse(flags);
    return code.CreateZExt(code.CreateBitCast(flags, code.getIntNTy(length_of(flags))), code.getInt32Ty());
}

llvm::Value* Emitter::fold_to_register(llvm::Value* lanes, llvm::Instruction::BinaryOps op) {
    for (int half = width / 2; half * plan.mask_bits >= 8 * target.vector_bytes(); half /= 2) {
        llvm::Value* low = slice(lanes, 0, half);
        lanes = code.CreateBinOp(op, low, slice(lanes, half, half));
    }
    return code.CreateBitCast(to_flags(lanes), code.getIntNTy(length_of(lanes)));
}

llvm::Value* Emitter::any(llvm::Value* lanes) {
    return code.CreateIsNotNull(fold_to_register(lanes, llvm::Instruction::Or));
}

llvm::Value* Emitter::all(llvm::Value* lanes) {
    llvm::Value* bits = fold_to_register(lanes, llvm::Instruction::And);
    return code.CreateICmpEQ(bits, llvm::Constant::getAllOnesValue(bits->getType()));
}

llvm::Value* Emitter::blend(llvm::Value* fresh, llvm::Value* old) {
    return is_full() ? fresh : code.CreateSelect(to_flags(mask), fresh, old);
}

llvm::Value* Emitter::first_lane() {
    if (is_full()) return code.getInt32(0);
    return code.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, to_bits(mask), code.getTrue());
}

llvm::Value* Emitter::last_lane() {
    if (is_full()) return code.getInt32(width - 1);
    return code.CreateXor(code.CreateBinaryIntrinsic(llvm::Intrinsic::ctlz, to_bits(mask), code.getTrue()), 31);
}

llvm::BasicBlock* Emitter::new_block() {
    return llvm::BasicBlock::Create(code.getContext(), "", code.GetInsertBlock()->getParent());
}

llvm::AllocaInst* Emitter::allocate(llvm::Type* type) {
    llvm::BasicBlock& entry = code.GetInsertBlock()->getParent()->getEntryBlock();
    return llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(type);
}

llvm::AllocaInst* Emitter::new_variable(llvm::Type* type) { return variables_.emplace_back(allocate(type)); }

void Emitter::expect(llvm::Value* condition, llvm::BasicBlock* otherwise) {
    llvm::BasicBlock* next = new_block();
    code.CreateCondBr(condition, next, otherwise, llvm::MDBuilder(code.getContext()).createLikelyBranchWeights());
    code.SetInsertPoint(next);
}

llvm::Value* Emitter::usually(llvm::Value* condition, Arm usual, Arm rare) {
    constexpr std::uint32_t odds = 32;
    std::array<llvm::BasicBlock*, 2> blocks{new_block(), new_block()};
    llvm::BasicBlock* after = new_block();
    code.CreateCondBr(condition, blocks[0], blocks[1], llvm::MDBuilder(code.getContext()).createBranchWeights(odds, 1));
    std::array<llvm::Value*, 2> results{};
    for (int way = 0; way < 2; ++way) {
        code.SetInsertPoint(blocks[way]);
        results[way] = way == 0 ? usual() : rare();
        blocks[way] = code.GetInsertBlock();
        code.CreateBr(after);
    }
    code.SetInsertPoint(after);
    if (results[0] == nullptr || results[0]->getType()->isVoidTy()) return nullptr;
    llvm::PHINode* result = code.CreatePHI(results[0]->getType(), 2);
    for (int way = 0; way < 2; ++way) result->addIncoming(results[way], blocks[way]);
    return result;
}

llvm::Value* Emitter::if_full(Arm full, Arm partial) {
    if (is_full()) return full();
    const auto unmasked = [&] {
        llvm::Value* saved = std::exchange(mask, all_lanes());
        llvm::Value* result = full();
        mask = saved;
        return result;
    };
    return usually(all(mask), unmasked, partial);
}

llvm::Value* Emitter::for_each_lane(llvm::Type* result, llvm::function_ref<llvm::Value*(llvm::Value*)> body) {
    if (result != nullptr && !is_full()) spill(llvm::Constant::getNullValue(vector_of(result)), result_place);
    llvm::Value* start = is_full() ? code.getInt32(0) : to_bits(mask);
    llvm::BasicBlock* before = code.GetInsertBlock();
    llvm::BasicBlock* loop = new_block();
    code.CreateBr(loop);
    code.SetInsertPoint(loop);

    // The state is the next lane if all are active, and otherwise the bits of those that remain.
    llvm::PHINode* state = code.CreatePHI(code.getInt32Ty(), 2);
    llvm::Value* lane = is_full() ? state : code.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, state, code.getTrue());
    llvm::Value* value = body(lane);
    if (result != nullptr) code.CreateStore(value, code.CreateGEP(result, spill_place(result_place), lane));
    llvm::Value* one = code.getInt32(1);
    llvm::Value* next = is_full() ? code.CreateNSWAdd(state, one) : code.CreateAnd(state, code.CreateSub(state, one));
    state->addIncoming(start, before);
    state->addIncoming(next, code.GetInsertBlock());
    llvm::BasicBlock* after = new_block();
    code.CreateCondBr(code.CreateICmpNE(next, code.getInt32(is_full() ? width : 0)), loop, after);

    code.SetInsertPoint(after);
    if (result == nullptr) return nullptr;
    return code.CreateAlignedLoad(vector_of(result), spill_place(result_place), llvm::Align(target.vector_bytes()));
}

} // namespace lambent::backends::cpu
