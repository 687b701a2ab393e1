#include "jit/src/llvm/arithmetic.hpp"

#include <lambent/error.hpp>

#include <fmt/format.h>
#include <llvm/Config/llvm-config.h>

#include <cmath>

namespace lambent::jit {
namespace {

using llvm::Intrinsic::ID;
namespace intrinsic = llvm::Intrinsic;

// Each ignores a single NaN. Before LLVM 21, minnum and maxnum ignored a signalling one too. They must not get
// the flag nsz: x86 then gives either zero, while the optimiser still counts on the ordered one and drops an abs of it.
#if LLVM_VERSION_MAJOR >= 21
constexpr ID least_number = intrinsic::minimumnum, greatest_number = intrinsic::maximumnum;
#else
constexpr ID least_number = intrinsic::minnum, greatest_number = intrinsic::maxnum;
#endif

/// One operation on its operands, which are all scalars or all vectors.
class Arithmetic {
public:
    Arithmetic(llvm::IRBuilderBase& builder, const Instruction& instruction, Type operand_type,
               std::span<llvm::Value* const> operands)
        : builder_(builder), instruction_(instruction), from_(operand_type), operands_(operands), a_(operands[0]),
          b_(operands.size() > 1 ? operands[1] : nullptr) {}

    llvm::Value* emit() {
        switch (instruction_.op) {
        case Op::select: return builder_.CreateSelect(a_, b_, operands_[2]);
        case Op::result: return builder_.CreateExtractValue(a_, instruction_.immediate);
        case Op::divide_with_rest: {
            llvm::Value* both = llvm::PoisonValue::get(llvm::ArrayType::get(a_->getType(), 2));
            llvm::Value* quotient = builder_.CreateUDiv(a_, b_);
            both = builder_.CreateInsertValue(both, quotient, 0);
            return builder_.CreateInsertValue(both, builder_.CreateSub(a_, builder_.CreateMul(quotient, b_)), 1);
        }
        case Op::cast: return convert();
        case Op::bit_cast: return builder_.CreateBitCast(a_, shaped(instruction_.type));
        case Op::from_half:
            return builder_.CreateFPExt(builder_.CreateBitCast(a_, shaped(builder_.getHalfTy())), shaped(Type::f32));
        case Op::to_half: {
            // LLVM takes a large integer with few significant bits to fit in a half, so it must not see where this is
            // from.
            llvm::Value* single = builder_.CreateArithmeticFence(a_, a_->getType());
            return builder_.CreateBitCast(builder_.CreateFPTrunc(single, shaped(builder_.getHalfTy())),
                                          shaped(Type::u16));
        }
        case Op::to_bfloat16: return to_bfloat16();
        default: return is_real(from_) ? on_reals() : on_integers();
        }
    }

private:
    llvm::Type* shaped(llvm::Type* scalar) const { return a_->getType()->getWithNewType(scalar); }
    llvm::Type* shaped(Type type) const { return shaped(llvm_type(builder_.getContext(), type)); }
    llvm::Constant* integer(Type type, std::uint64_t bits) const {
        return llvm::ConstantInt::get(shaped(type), truncate(type, bits));
    }
    llvm::Constant* real(double value) const { return llvm::ConstantFP::get(a_->getType(), value); }

    llvm::Value* call(ID id, llvm::ArrayRef<llvm::Value*> arguments) {
        return builder_.CreateIntrinsic(id, {a_->getType()}, arguments);
    }

    [[noreturn]] void refuse() const {
        throw InternalError(fmt::format("{} on {} is not arithmetic", info(instruction_.op).name, name_of(from_)));
    }

    llvm::Value* on_integers() {
        const bool sign = is_signed(from_);
        const bool exact = instruction_.no_overflow && sign;
        switch (instruction_.op) {
        case Op::add: return builder_.CreateAdd(a_, b_, "", false, exact);
        case Op::subtract: return builder_.CreateSub(a_, b_, "", false, exact);
        case Op::multiply: return builder_.CreateMul(a_, b_, "", false, exact);
        case Op::divide:
        case Op::modulo: return divide();
        case Op::negate: return builder_.CreateNeg(a_);
        case Op::abs: return sign ? call(intrinsic::abs, {a_, builder_.getFalse()}) : a_;
        case Op::min: return call(sign ? intrinsic::smin : intrinsic::umin, {a_, b_});
        case Op::max: return call(sign ? intrinsic::smax : intrinsic::umax, {a_, b_});
        case Op::bit_and: return builder_.CreateAnd(a_, b_);
        case Op::bit_or: return builder_.CreateOr(a_, b_);
        case Op::bit_xor: return builder_.CreateXor(a_, b_);
        case Op::bit_not: return builder_.CreateNot(a_);
        case Op::shift_left: return builder_.CreateShl(a_, shift_count());
        case Op::shift_right:
            return sign ? builder_.CreateAShr(a_, shift_count()) : builder_.CreateLShr(a_, shift_count());
        case Op::popcount: return call(intrinsic::ctpop, {a_});
        case Op::leading_zeros: return call(intrinsic::ctlz, {a_, builder_.getFalse()});
        case Op::trailing_zeros: return call(intrinsic::cttz, {a_, builder_.getFalse()});
        case Op::equal: return builder_.CreateICmpEQ(a_, b_);
        case Op::not_equal: return builder_.CreateICmpNE(a_, b_);
        case Op::less: return sign ? builder_.CreateICmpSLT(a_, b_) : builder_.CreateICmpULT(a_, b_);
        case Op::less_equal: return sign ? builder_.CreateICmpSLE(a_, b_) : builder_.CreateICmpULE(a_, b_);
        default: refuse();
        }
    }

    llvm::Value* shift_count() { return builder_.CreateAnd(b_, integer(from_, (8 * size_of(from_)) - 1)); }

    // The guard looks at the divisor alone, so that it leaves a loop, or folds away, with it.
    llvm::Value* divide() {
        const bool sign = is_signed(from_);
        const bool quotient = instruction_.op == Op::divide;
        const auto opcode = quotient ? (sign ? llvm::Instruction::SDiv : llvm::Instruction::UDiv)
                                     : (sign ? llvm::Instruction::SRem : llvm::Instruction::URem);
        llvm::Value* one = integer(from_, 1);
        llvm::Value* may_trap =
            sign ? builder_.CreateICmpULE(builder_.CreateAdd(b_, one), one) : builder_.CreateIsNull(b_);
        if (const auto* known = llvm::dyn_cast<llvm::Constant>(may_trap); known != nullptr && known->isNullValue()) {
            return builder_.CreateBinOp(opcode, a_, b_);
        }
        llvm::Value* usual = builder_.CreateBinOp(opcode, a_, builder_.CreateSelect(may_trap, one, b_));
        // For the divisors 0 and -1 the quotients are 0 and -a, and the remainders are a and 0.
        llvm::Value* special = quotient ? builder_.CreateMul(a_, b_) : builder_.CreateAnd(a_, builder_.CreateNot(b_));
        return builder_.CreateSelect(may_trap, special, usual);
    }

    llvm::Value* on_reals() {
        switch (instruction_.op) {
        case Op::add: return builder_.CreateFAdd(a_, b_);
        case Op::subtract: return builder_.CreateFSub(a_, b_);
        case Op::multiply: return builder_.CreateFMul(a_, b_);
        case Op::divide: return builder_.CreateFDiv(a_, b_);
        case Op::negate: return builder_.CreateFNeg(a_);
        case Op::abs: return call(intrinsic::fabs, {a_});
        case Op::min: return call(least_number, {a_, b_});
        case Op::max: return call(greatest_number, {a_, b_});
        case Op::equal: return builder_.CreateFCmpOEQ(a_, b_);
        case Op::not_equal: return builder_.CreateFCmpUNE(a_, b_);
        case Op::less: return builder_.CreateFCmpOLT(a_, b_);
        case Op::less_equal: return builder_.CreateFCmpOLE(a_, b_);
        case Op::fma: return call(intrinsic::fma, {a_, b_, operands_[2]});
        case Op::sqrt: return call(intrinsic::sqrt, {a_});
        case Op::floor: return call(intrinsic::floor, {a_});
        case Op::ceil: return call(intrinsic::ceil, {a_});
        case Op::trunc: return call(intrinsic::trunc, {a_});
        case Op::round: return round();
        case Op::rint: return call(intrinsic::rint, {a_});
        case Op::copysign: return call(intrinsic::copysign, {a_, b_});
        default: refuse();
        }
    }

    // Adding one half itself would round the number just below one half up.
    llvm::Value* round() {
        const llvm::IRBuilderBase::FastMathFlagGuard guard(builder_);
        builder_.clearFastMathFlags();
        const double almost_half = from_ == Type::f32 ? 0x1.fffffep-2 : 0x1.fffffffffffffp-2;
        return call(intrinsic::trunc, {builder_.CreateFAdd(a_, call(intrinsic::copysign, {real(almost_half), a_}))});
    }

    llvm::Value* convert() {
        const Type to = instruction_.type;
        if (to == Type::boolean) {
            return is_real(from_) ? builder_.CreateFCmpUNE(a_, real(0)) : builder_.CreateIsNotNull(a_);
        }
        if (is_real(from_)) return is_real(to) ? builder_.CreateFPCast(a_, shaped(to)) : saturate(to);
        if (!is_real(to)) return builder_.CreateIntCast(a_, shaped(to), is_signed(from_));
        if (from_ == Type::boolean) {
            return builder_.CreateSelect(a_, llvm::ConstantFP::get(shaped(to), 1),
                                         llvm::ConstantFP::get(shaped(to), 0));
        }
        return is_signed(from_) ? builder_.CreateSIToFP(a_, shaped(to)) : builder_.CreateUIToFP(a_, shaped(to));
    }

    // Written out, because targets take LLVM's saturating conversion of a vector apart lane by lane.
    llvm::Value* saturate(Type to) {
        const int value_bits = (8 * size_of(to)) - (is_signed(to) ? 1 : 0);
        const std::uint64_t highest = ~std::uint64_t{0} >> (64 - value_bits);
        const double past_highest = std::ldexp(1.0, value_bits);
        llvm::Value* result = nullptr;
        if (is_signed(to)) {
            result = builder_.CreateSelect(builder_.CreateFCmpOGT(a_, real(-past_highest)),
                                           builder_.CreateFPToSI(a_, shaped(to)), integer(to, ~highest));
            result = builder_.CreateSelect(builder_.CreateFCmpUNO(a_, a_), integer(to, 0), result);
        } else {
            result = builder_.CreateSelect(builder_.CreateFCmpOGT(a_, real(0)), builder_.CreateFPToUI(a_, shaped(to)),
                                           integer(to, 0));
        }
        return builder_.CreateSelect(builder_.CreateFCmpOGE(a_, real(past_highest)), integer(to, highest), result);
    }

    llvm::Value* to_bfloat16() {
        llvm::Value* bits = builder_.CreateBitCast(a_, shaped(Type::u32));
        llvm::Value* upper = builder_.CreateLShr(bits, 16);
        llvm::Value* bias = builder_.CreateAdd(builder_.CreateAnd(upper, 1), integer(Type::u32, 0x7fff));
        llvm::Value* rounded = builder_.CreateLShr(builder_.CreateAdd(bits, bias), 16);
        llvm::Value* quiet_nan = builder_.CreateOr(upper, 0x40);
        return builder_.CreateTrunc(builder_.CreateSelect(builder_.CreateFCmpUNO(a_, a_), quiet_nan, rounded),
                                    shaped(Type::u16));
    }

    llvm::IRBuilderBase& builder_;
    const Instruction& instruction_;
    Type from_;
    std::span<llvm::Value* const> operands_;
    llvm::Value* a_;
    llvm::Value* b_;
};

} // namespace

llvm::Type* llvm_type(llvm::LLVMContext& context, Type type) {
    switch (type) {
    case Type::none: return llvm::Type::getVoidTy(context);
    case Type::boolean: return llvm::Type::getInt1Ty(context);
    case Type::f32: return llvm::Type::getFloatTy(context);
    case Type::f64: return llvm::Type::getDoubleTy(context);
    default: return llvm::Type::getIntNTy(context, 8 * size_of(type));
    }
}

llvm::Constant* llvm_constant(llvm::LLVMContext& context, Type type, std::uint64_t bits) {
    llvm::Type* result = llvm_type(context, type);
    const llvm::APInt pattern(result->getScalarSizeInBits(), truncate(type, bits));
    if (is_real(type)) return llvm::ConstantFP::get(context, llvm::APFloat(result->getFltSemantics(), pattern));
    return llvm::ConstantInt::get(context, pattern);
}

llvm::Value* emit_arithmetic(llvm::IRBuilderBase& builder, const Instruction& instruction, Type operand_type,
                             std::span<llvm::Value* const> operands) {
    return Arithmetic(builder, instruction, operand_type, operands).emit();
}

llvm::FastMathFlags fast_math_flags(Math math) {
    if (math != Math::fast) return {};
    llvm::FastMathFlags flags = llvm::FastMathFlags::getFast();
    flags.setNoNaNs(false);
    flags.setNoInfs(false);
    return flags;
}

} // namespace lambent::jit
