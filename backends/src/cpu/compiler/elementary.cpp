#include "backends/src/cpu/compiler/parts.hpp"

#include <llvm/IR/IntrinsicsX86.h>

#include <numbers>

namespace lambent::backends::cpu {
namespace {

// Chebyshev fits, from the highest power: of (exp(r) - 1 - r) / r^2 within ±ln(2) / 2, and of (log(1 + f) - f) / f^2
// within ±1/3.
constexpr std::array exp_float{0.0013926250831497611, 0.008363232883682618, 0.04166655421298415, 0.16666576666119928,
                               0.5};
constexpr std::array exp_double{2.5100472505694996e-08, 2.7620201591031547e-07, 2.7557268276905696e-06,
                                2.4801521057868204e-05, 0.00019841269863171557, 0.0013888888917367081,
                                0.008333333333330039,   0.041666666666623824,   0.16666666666666669,
                                0.5000000000000001};
constexpr std::array log_float{-0.12422200575409693, 0.13748309139532636, -0.12288721609296725,
                               0.14055812653133343,  -0.1667331625320225, 0.20007233984917233,
                               -0.24999944186243983, 0.33333272619719945, -0.5};

constexpr double infinity = std::numeric_limits<double>::infinity();

class Elementary {
public:
    Elementary(Emitter& packet, llvm::Value* operand)
        : packet_(packet), code_(packet.code), x_(operand), reals_(operand->getType()),
          is_double_(reals_->getScalarType()->isDoubleTy()),
          integers_(reals_->getWithNewType(code_.getIntNTy(is_double_ ? 64 : 32))),
          fraction_bits_(is_double_ ? 52 : 23) {}

    /// exp(x) is 2^n exp(r), for the whole number n that is nearest to x / ln(2).
    llvm::Value* exp() {
        // Many processors are slow to underflow, so what is sure to be zero is not computed.
        llvm::Value* vanishes = code_.CreateFCmpOLT(x_, real(is_double_ ? -746 : -104));
        llvm::Value* past_largest = real(is_double_ ? 710 : 89);
        llvm::Value* x = code_.CreateSelect(code_.CreateFCmpOLT(past_largest, x_), past_largest, x_);
        const bool can_scale = packet_.target.vectors == Vectors::avx512;
        if (!can_scale) x = code_.CreateSelect(vanishes, real(0), x);

        // Adding this rounds, and leaves n plus twice the exponent's bias in the low bits.
        llvm::Value* rounder = real(is_double_ ? 0x1.8p52 + 2046 : 0x1.8p23 + 254);
        llvm::Value* rounded = multiply_add(x, real(std::numbers::log2e), rounder);
        llvm::Value* n = code_.CreateFSub(rounded, rounder);
        // The first part of ln(2) is short enough for its product with n to be exact.
        llvm::Value* r = multiply_add(n, real(is_double_ ? -0x1.62e42feep-1 : -0x1.62e4p-1), x);
        r = multiply_add(n, real(is_double_ ? -0x1.a39ef35793c76p-33 : -0x1.7f7d1cp-20), r);
        llvm::Value* series = is_double_ ? polynomial(exp_double, r) : polynomial(exp_float, r);
        series = multiply_add(multiply_add(series, r, real(1)), r, real(1));
        if (can_scale) return code_.CreateSelect(vanishes, real(0), scale(series, n));

        // 2^n goes on in two halves, each of which is a normal number.
        llvm::Value* exponents = code_.CreateBitCast(rounded, integers_);
        llvm::Value* half = code_.CreateLShr(exponents, 1);
        llvm::Value* result = code_.CreateFMul(series, power_of_two(half));
        result = code_.CreateFMul(result, power_of_two(code_.CreateSub(exponents, half)));
        return code_.CreateSelect(vanishes, real(0), result);
    }

    /// For a float. log(x) is n ln(2) + log(1 + f), with 1 + f between 2/3 and 4/3.
    llvm::Value* log() {
        llvm::Value* is_denormal = code_.CreateFCmpOLT(x_, real(0x1p-126));
        llvm::Value* x = code_.CreateSelect(is_denormal, code_.CreateFMul(x_, real(0x1p23)), x_);
        llvm::Value* bits = code_.CreateBitCast(x, integers_);
        llvm::Value* two_thirds = code_.CreateBitCast(real(2.0 / 3), integers_);
        llvm::Value* exponent = code_.CreateAShr(code_.CreateSub(bits, two_thirds), fraction_bits_);
        llvm::Value* reduced = code_.CreateSub(bits, code_.CreateShl(exponent, fraction_bits_));
        llvm::Value* f = code_.CreateFSub(code_.CreateBitCast(reduced, reals_), real(1));
        llvm::Value* n = code_.CreateSIToFP(exponent, reals_);
        n = code_.CreateFSub(n, code_.CreateSelect(is_denormal, real(fraction_bits_), real(0)));

        llvm::Value* series = polynomial(log_float, f);
        series = multiply_add(code_.CreateFMul(f, f), series, f);
        llvm::Value* result = multiply_add(n, real(std::numbers::ln2), series);

        result = code_.CreateSelect(code_.CreateFCmpOLT(x_, real(infinity)), result, x_);
        llvm::Value* undefined =
            code_.CreateSelect(code_.CreateFCmpOEQ(x_, real(0)), real(-infinity), llvm::ConstantFP::getNaN(reals_));
        return code_.CreateSelect(code_.CreateFCmpOLE(x_, real(0)), undefined, result);
    }

    /// For a float with AVX-512, whose estimate has 14 bits. One of Newton's steps follows.
    llvm::Value* rsqrt() {
        llvm::Value* estimate = packet_.by_register({x_}, [&](llvm::ArrayRef<llvm::Value*> parts) {
            return code_.CreateIntrinsic(llvm::Intrinsic::x86_avx512_rsqrt14_ps_512, {},
                                         {parts[0], parts[0], code_.getInt16(0xffff)});
        });
        llvm::Value* error = multiply_add(code_.CreateFNeg(code_.CreateFMul(x_, estimate)), estimate, real(1));
        llvm::Value* result = multiply_add(code_.CreateFMul(estimate, real(0.5)), error, estimate);
        // For zero and infinity the step gives a NaN, and the estimate is exact.
        return code_.CreateSelect(code_.CreateFCmpUNO(error, error), estimate, result);
    }

private:
    llvm::Value* real(double value) const { return llvm::ConstantFP::get(reals_, value); }

    llvm::Value* multiply_add(llvm::Value* a, llvm::Value* b, llvm::Value* c) {
        if (!has_fused_product(packet_.target.vectors)) return code_.CreateFAdd(code_.CreateFMul(a, b), c);
        return code_.CreateIntrinsic(llvm::Intrinsic::fma, {reals_}, {a, b, c});
    }

    llvm::Value* polynomial(std::span<const double> coefficients, llvm::Value* x) {
        llvm::Value* sum = real(coefficients.front());
        for (const double coefficient : coefficients.subspan(1)) sum = multiply_add(sum, x, real(coefficient));
        return sum;
    }

    /// `value` times two to the `power`, in one instruction of AVX-512.
    llvm::Value* scale(llvm::Value* value, llvm::Value* power) {
        constexpr int current_rounding = 4;
        return packet_.by_register({value, power}, [&](llvm::ArrayRef<llvm::Value*> parts) {
            return code_.CreateIntrinsic(is_double_ ? llvm::Intrinsic::x86_avx512_mask_scalef_pd_512
                                                    : llvm::Intrinsic::x86_avx512_mask_scalef_ps_512,
                                         {},
                                         {parts[0], parts[1], parts[0],
                                          is_double_ ? code_.getInt8(0xff) : code_.getInt16(0xffff),
                                          code_.getInt32(current_rounding)});
        });
    }

    llvm::Value* power_of_two(llvm::Value* biased) {
        return code_.CreateBitCast(code_.CreateShl(biased, fraction_bits_), reals_);
    }

    Emitter& packet_;
    llvm::IRBuilder<>& code_;
    llvm::Value* x_;
    llvm::Type* reals_;
    bool is_double_;
    llvm::Type* integers_;
    int fraction_bits_;
};

} // namespace

llvm::Value* emit_elementary(Emitter& packet, jit::Op op, llvm::Value* operand) {
    llvm::IRBuilder<>& code = packet.code;
    const llvm::IRBuilderBase::FastMathFlagGuard guard(code);
    code.clearFastMathFlags();
    const bool is_float = operand->getType()->getScalarType()->isFloatTy();
    Elementary elementary(packet, operand);
    if (op == jit::Op::exp) return elementary.exp();
    if (op == jit::Op::log && is_float) return elementary.log();
    if (op != jit::Op::rsqrt) return nullptr;
    if (is_float && packet.target.vectors == Vectors::avx512) return elementary.rsqrt();
    return code.CreateFDiv(llvm::ConstantFP::get(operand->getType(), 1),
                           code.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, operand));
}

} // namespace lambent::backends::cpu
