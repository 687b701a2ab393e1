#include "jit/src/passes/expand.hpp"
#include "jit/src/passes/expand_support.hpp"

#include <bit>

namespace lambent::jit {
namespace {

Value round_by_sums(Builder& out, Op op, Value x) {
    const Type type = out.type_of(x);
    const auto real = [&](float single, double wide) {
        return out.constant(type, type == Type::f32 ? std::bit_cast<std::uint32_t>(single)
                                                    : std::bit_cast<std::uint64_t>(wide));
    };
    // From here up every number is whole, so adding it rounds a smaller one to the nearest.
    const Value whole = real(0x1p23F, 0x1p52);
    Value size = out.compute(Op::abs, {x});
    if (op == Op::round) size = out.compute(Op::add, {size, real(0x1.fffffep-2F, 0x1.fffffffffffffp-2)});
    const Value nearest = out.compute(Op::subtract, {out.compute(Op::add, {size, whole}), whole});
    Value result = out.select(out.compute(Op::less, {size, whole}), nearest, size);

    const auto step = [&](Op towards, Value smaller, Value larger) {
        const Value stepped = out.compute(towards, {result, real(1, 1)});
        result = out.select(out.compute(Op::less, {smaller, larger}), stepped, result);
    };
    if (op == Op::trunc || op == Op::round) step(Op::subtract, size, result);
    if (op == Op::floor || op == Op::ceil) result = out.compute(Op::copysign, {result, x});
    if (op == Op::floor) step(Op::subtract, x, result);
    if (op == Op::ceil) step(Op::add, result, x);
    return out.compute(Op::copysign, {result, x});
}

} // namespace

void expand_whole_numbers(Kernel& kernel) {
    Rewriter out(kernel);
    for (Value value = 0; value < out.old().size(); ++value) {
        const Op op = out.old()[value].op;
        if (op == Op::rint || op == Op::floor || op == Op::ceil || op == Op::trunc || op == Op::round) {
            out.map(value, round_by_sums(out, op, out.translate(value).operands[0]));
        } else {
            out.keep(value);
        }
    }
}

} // namespace lambent::jit
