#include "jit/src/builder.hpp"
#include "jit/src/passes/passes.hpp"
#include "jit/src/ranges.hpp"

#include <algorithm>
#include <bit>

namespace lambent::jit {
namespace {

/// The operand that an operation on integers always gives, if there is one.
Value find_outcome(const Instruction& instruction, std::span<const Range> ranges) {
    const Op op = instruction.op;
    if (!is_integer(instruction.type) || instruction.inputs().empty()) return no_value;
    const Value left = instruction.operands[0];
    const Range& a = ranges[left];
    if (op == Op::abs) return a.is_natural() ? left : no_value;
    if (instruction.inputs().size() != 2) return no_value;

    const Value right = instruction.operands[1];
    const Range& b = ranges[right];
    if (instruction.type == Type::u64 && !(a.is_natural() && b.is_natural())) return no_value;
    if (op == Op::min || op == Op::max) {
        if (a.highest <= b.lowest) return op == Op::min ? left : right;
        if (b.highest <= a.lowest) return op == Op::min ? right : left;
    }
    const bool is_low_mask = b.lowest == b.highest && std::has_single_bit(static_cast<std::uint64_t>(b.lowest) + 1);
    if (op == Op::bit_and && is_low_mask && a.within(0, b.lowest)) return left;
    return op == Op::modulo && a.is_natural() && a.highest < b.lowest ? left : no_value;
}

/// Unsigned division needs no correction for the sign, and no test for -1.
Value divide_naturals(Builder& out, const Instruction& instruction) {
    const Type type = instruction.type == Type::i32 ? Type::u32 : Type::u64;
    const Value a = out.cast(type, instruction.operands[0]);
    const Value b = out.cast(type, instruction.operands[1]);
    return out.cast(instruction.type, out.compute(instruction.op, {a, b}));
}

std::uint32_t find_alignment(const Buffer& buffer, const Access& access, const Range& index) {
    constexpr int most_bits = 4; // No target has an access that needs more than 16 bytes.
    const int bits = std::min({index.zero_bits + std::countr_zero(static_cast<std::uint64_t>(access.scale)),
                               std::countr_zero(static_cast<std::uint64_t>(access.offset)),
                               std::countr_zero(buffer.alignment), most_bits});
    return std::max(access.alignment, std::uint32_t{1} << bits);
}

} // namespace

void apply_ranges(Kernel& kernel) {
    const std::vector<Range> ranges = find_ranges(kernel);
    Rewriter out(kernel);
    for (Value value = 0; value < ranges.size(); ++value) {
        const Instruction& old = out.old()[value];
        const Range& range = ranges[value];
        Instruction instruction = out.translate(value);
        const Op op = instruction.op;
        const bool divides_naturals = (op == Op::divide || op == Op::modulo) && is_signed(old.type) &&
                                      ranges[old.operands[0]].is_natural() && ranges[old.operands[1]].is_natural();

        if (info(op).effect == Effect::none && range.lowest == range.highest) {
            out.map(value, out.integer(old.type, range.lowest));
        } else if (const Value outcome = find_outcome(old, ranges); outcome != no_value) {
            out.map(value, out.mapped(outcome));
        } else if (divides_naturals) {
            out.map(value, divide_naturals(out, instruction));
        } else {
            if (op == Op::add || op == Op::subtract || op == Op::multiply) {
                instruction.no_overflow |= range.exact && is_signed(old.type);
            } else if (op == Op::load || op == Op::store) {
                instruction.access.alignment =
                    find_alignment(kernel.buffers[old.access.buffer], old.access, ranges[old.operands[0]]);
            }
            out.map(value, out.append(instruction));
        }
    }
}

} // namespace lambent::jit
