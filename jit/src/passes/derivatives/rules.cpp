#include "jit/src/passes/derivatives/rules.hpp"

#include "jit/src/passes/derivatives/derivatives.hpp"
#include "jit/src/passes/derivatives/emit.hpp"
#include "jit/src/passes/passes.hpp"

#include <lambent/error.hpp>

#include <cmath>
#include <numbers>

namespace lambent::jit {
namespace derivatives {
namespace {

/// A real value, so that the rules read as formulas.
struct Real {
    Builder* out;
    Value value;

    Real number(double constant) const { return {out, real_constant(*out, out->type_of(value), constant)}; }
    Real of(Op op) const { return {out, out->compute(op, {value})}; }
    Real with(Op op, Real other) const { return {out, out->compute(op, {value, other.value})}; }
    Value is(Op comparison, double constant) const { return with(comparison, number(constant)).value; }
    Real unless(Value condition, Real other) const { return {out, out->select(condition, other.value, value)}; }
    Real or_zero_if(Value condition) const { return unless(condition, number(0)); }
    /// The product, which is zero wherever this is. Unlike with `or_zero_if`, it still has its own derivative there.
    Real weighing(Real slope) const { return {out, out->compute(Op::weigh, {value, slope.value, number(-0.0).value})}; }
};

#define LAMBENT_REAL_OPERATOR(symbol, op)                                                                              \
    [[maybe_unused]] Real operator symbol(Real a, Real b) { return a.with(Op::op, b); }                                \
    [[maybe_unused]] Real operator symbol(Real a, double b) { return a symbol a.number(b); }                           \
    [[maybe_unused]] Real operator symbol(double a, Real b) { return b.number(a) symbol b; }
LAMBENT_REAL_OPERATOR(+, add)
LAMBENT_REAL_OPERATOR(-, subtract)
LAMBENT_REAL_OPERATOR(*, multiply)
LAMBENT_REAL_OPERATOR(/, divide)
#undef LAMBENT_REAL_OPERATOR

/// The derivative of `lgamma`: reflected to the right of 1/2, moved on by ten, and then by its asymptotic series.
Real digamma(Real x) {
    const Value is_left = x.is(Op::less, 0.5);
    Real y = x.unless(is_left, 1 - x), total = x.number(0);
    for (int step = 0; step < 10; ++step, y = y + 1) total = total - (1 / y);
    const Real inverse_square = 1 / (y * y);
    Real series = x.number(0);
    for (const double term : {1.0 / 12, -691.0 / 32760, 1.0 / 132, -1.0 / 240, 1.0 / 252, -1.0 / 120, 1.0 / 12})
        series = (series + term) * inverse_square;
    const Real right = total + y.of(Op::log) - (0.5 / y) - series;
    const Real angle = std::numbers::pi * (x - x.of(Op::rint));
    return right.unless(is_left, right - (std::numbers::pi / angle.of(Op::tan)));
}

/// The derivative of `r = op(a, b, c)` by one of those.
Real partial(Op op, int operand, Real a, Real b, Real c, Real r) {
    using std::numbers::inv_sqrtpi, std::numbers::ln10, std::numbers::ln2;
    const bool is_first = operand == 0;
    switch (op) {
    case Op::multiply:
    case Op::fma:
    case Op::weigh: return is_first ? b : a;
    case Op::with_slope: return c;
    // Both share one reciprocal, which is infinite for some subnormal divisors.
    case Op::divide: return is_first ? 1 / b : r.of(Op::negate).weighing(1 / b);
    case Op::abs: return a.number(1).with(Op::copysign, a).or_zero_if(a.is(Op::equal, 0));
    case Op::copysign: {
        const Real one = a.number(1);
        return (one.with(Op::copysign, a) * one.with(Op::copysign, b)).or_zero_if(a.is(Op::equal, 0));
    }
    case Op::fmod:
    case Op::remainder: return ((r - a) / b).of(Op::rint);
    case Op::sqrt: return 0.5 / r;
    case Op::rsqrt: return -0.5 * r * r * r;
    case Op::cbrt: return 1 / (3 * r * r);
    case Op::hypot: return ((is_first ? a : b) / r).or_zero_if(r.is(Op::equal, 0));
    case Op::pow:
        return is_first ? (b * a.with(Op::pow, b - 1)).or_zero_if(b.is(Op::equal, 0))
                        : (r * a.of(Op::log)).or_zero_if(r.is(Op::equal, 0));
    case Op::exp: return r;
    case Op::exp2: return r * ln2;
    case Op::expm1: return a.of(Op::exp);
    case Op::log: return 1 / a;
    case Op::log2: return 1 / (a * ln2);
    case Op::log10: return 1 / (a * ln10);
    case Op::log1p: return 1 / (1 + a);
    case Op::sin: return a.of(Op::cos);
    case Op::cos: return a.of(Op::sin).of(Op::negate);
    case Op::tan: return 1 + (r * r);
    case Op::asin: return 1 / ((1 - a) * (1 + a)).of(Op::sqrt);
    case Op::acos: return -1 / ((1 - a) * (1 + a)).of(Op::sqrt);
    case Op::atan: return 1 / (1 + (a * a));
    case Op::atan2: {
        const Real length = a.with(Op::hypot, b);
        return (is_first ? b : a.of(Op::negate)) / length / length;
    }
    case Op::sinh: return a.of(Op::cosh);
    case Op::cosh: return a.of(Op::sinh);
    case Op::tanh: return (1 - r) * (1 + r);
    case Op::asinh: return 1 / a.with(Op::hypot, a.number(1));
    case Op::acosh: return 1 / ((a - 1).of(Op::sqrt) * (a + 1).of(Op::sqrt));
    case Op::atanh: return 1 / ((1 - a) * (1 + a));
    case Op::erf: return 2 * inv_sqrtpi * (a * a).of(Op::negate).of(Op::exp);
    case Op::erfc: return -2 * inv_sqrtpi * (a * a).of(Op::negate).of(Op::exp);
    case Op::tgamma: return r * digamma(a);
    case Op::lgamma: return digamma(a);
    default: throw InternalError("there is no rule for the derivative of " + std::string(info(op).name));
    }
}

/// Whether the derivative is 1 or -1 everywhere.
bool is_plain(Op op, int operand) {
    switch (op) {
    case Op::add:
    case Op::subtract:
    case Op::negate:
    case Op::cast:
    case Op::stand_in: return true;
    case Op::fma:
    case Op::weigh: return operand == 2;
    case Op::with_slope:
    case Op::fmod:
    case Op::remainder: return operand == 0;
    default: return false;
    }
}

bool is_finite_constant(const Kernel& kernel, Value value) {
    while (kernel[value].op == Op::negate) value = kernel[value].operands[0];
    const Instruction& made = kernel[value];
    return made.op == Op::constant &&
           (made.type == Type::f64 ? std::isfinite(std::bit_cast<double>(made.immediate))
                                   : std::isfinite(std::bit_cast<float>(static_cast<std::uint32_t>(made.immediate))));
}

} // namespace

bool passes_change(const Kernel& kernel, const Instruction& instruction, int operand) {
    const Op op = instruction.op;
    if (!is_real(instruction.type) || !is_real(kernel[instruction.operands[operand]].type)) return false;
    if (op == Op::stand_in) return operand == 1;
    if (op == Op::copysign) return operand == 0;
    if (op == Op::with_slope) return operand < 2;
    return info(op).typing == Typing::shuffle || (info(op).effect == Effect::none && (op < Op::floor || op > Op::rint));
}

std::vector<Value> values_for_rule(const Kernel& kernel, Value value, int operand) {
    const Instruction& instruction = kernel[value];
    if (is_plain(instruction.op, operand)) return {};
    if (info(instruction.op).typing == Typing::shuffle) return {instruction.operands[1]};
    switch (instruction.op) {
    case Op::select: return {instruction.operands[0]};
    case Op::multiply:
    case Op::fma:
    case Op::weigh: return {instruction.operands[1 - operand]};
    case Op::with_slope: return {instruction.operands[2]};
    case Op::divide: return {operand == 0 ? instruction.operands[1] : value};
    default: return {value};
    }
}

Value add_change(Builder& out, const Instruction& instruction, Value result, int operand, Value change, Value sum) {
    const Op op = instruction.op;
    const auto [a, b, c, unused] = instruction.operands;
    const auto add_if = [&](Value condition, bool holds) {
        const Value added = out.compute(Op::add, {sum, change});
        return out.select(condition, holds ? added : sum, holds ? sum : added);
    };
    if (is_plain(op, operand)) {
        const bool negates = op == Op::negate || (op == Op::subtract && operand == 1);
        return out.compute(negates ? Op::subtract : Op::add, {sum, out.cast(out.type_of(sum), change)});
    }
    if (op == Op::select) return add_if(a, operand == 1);
    if (op == Op::min || op == Op::max) return add_if(out.compute(Op::equal, {result, a}), operand == 0);
    const Real slope = partial(op, operand, {&out, a}, {&out, b}, {&out, c}, {&out, result});
    const Real added{&out, out.compute(Op::weigh, {change, slope.value, sum})};
    return op == Op::weigh && operand == 1 ? added.unless(slope.is(Op::equal, 0), {&out, sum}).value : added.value;
}

Value no_change(Builder& out, Type type) { return real_constant(out, type, -0.0); }

} // namespace derivatives

void lower_rules(Kernel& kernel) {
    if (!uses(kernel, Op::stand_in) && !uses(kernel, Op::with_slope) && !uses(kernel, Op::weigh)) return;
    Rewriter out(kernel);
    for (Value value = 0; value < out.old().size(); ++value) {
        const Instruction instruction = out.translate(value);
        const auto [change, slope, sum, unused] = instruction.operands;
        if (instruction.op == Op::stand_in || instruction.op == Op::with_slope) {
            out.map(value, instruction.operands[0]);
        } else if (instruction.op == Op::weigh) {
            const Value added = out.compute(Op::fma, {change, slope, sum});
            const Value is_zero = out.compute(Op::equal, {change, out.constant(instruction.type, 0)});
            out.map(value, derivatives::is_finite_constant(kernel, slope) ? added : out.select(is_zero, sum, added));
        } else {
            out.keep(value);
        }
    }
    remove_dead_code(kernel);
}

} // namespace lambent::jit
