#include "jit/src/passes/expand_support.hpp"
#include "jit/src/passes/passes.hpp"

#include <algorithm>

namespace lambent::jit {
namespace {

constexpr int largest_exponent = 8;

/// By squaring. With a constant exponent, only the products that it needs are left.
Value multiply_out(Builder& out, Value base, Value exponent) {
    const Type type = out.type_of(base);
    const Value whole = out.cast(Type::i32, exponent);
    const Value count = out.compute(Op::abs, {whole});
    const Value one = out.cast(type, out.integer(Type::i32, 1));
    Value result = one;
    for (int bit = 1; bit <= largest_exponent; bit *= 2) {
        const Value is_set = compute_with(out, Op::not_equal, compute_with(out, Op::bit_and, count, bit), 0);
        const Value is_first = compute_with(out, Op::equal, compute_with(out, Op::bit_and, count, bit - 1), 0);
        result = out.select(is_set, out.select(is_first, base, out.compute(Op::multiply, {result, base})), result);
        base = out.compute(Op::multiply, {base, base});
    }
    return out.branch(compute_with(out, Op::less, whole, 0), result,
                      [&] { return out.compute(Op::divide, {one, result}); });
}

} // namespace

void lower_powers(Kernel& kernel) {
    if (!uses(kernel, Op::pow)) return;
    Rewriter out(kernel);
    for (Value value = 0; value < out.old().size(); ++value) {
        const Instruction power = out.translate(value);
        const Value exponent = power.operands[1];
        if (power.op != Op::pow || kernel[exponent].op != Op::cast ||
            !is_integer(out.type_of(kernel[exponent].operands[0]))) {
            out.keep(value);
            continue;
        }
        const std::uint32_t slot = out.new_slot();
        const Value limit = out.cast(power.type, out.integer(Type::i32, largest_exponent));
        out.emit(Op::begin_if, Type::none, {out.compute(Op::less_equal, {out.compute(Op::abs, {exponent}), limit})});
        out.feed(slot, multiply_out(out, power.operands[0], exponent));
        out.emit(Op::begin_else);
        out.feed(slot, out.append(power));
        out.emit(Op::end);
        out.map(value, out.phi(slot, power.type));
    }
}

} // namespace lambent::jit
