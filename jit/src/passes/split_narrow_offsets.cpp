#include "jit/src/passes/passes.hpp"

#include "jit/src/builder.hpp"

#include <cstdlib>

namespace lambent::jit {
namespace {

/// Together with what split_offsets took, this stays within the room that small_limit leaves.
constexpr std::int64_t largest_constant = std::int64_t{1} << 22;

/// An i32 as `rest + constant`, modulo 2^32.
struct Split {
    Value rest = no_value;
    std::int64_t constant = 0;
};

bool has_small_indices(const Buffer& buffer) { return buffer.small || buffer.space != Space::global; }

} // namespace

void split_narrow_offsets(Kernel& kernel) {
    Rewriter out(kernel);
    std::vector<Split> splits(out.old().size());
    for (Value value = 0; value < splits.size(); ++value) {
        const Instruction& old = out.old()[value];
        Instruction instruction = out.translate(value);
        if (info(old.op).typing == Typing::memory && has_small_indices(kernel.buffers[old.access.buffer])) {
            instruction.operands[0] = splits[old.operands[0]].rest;
            instruction.access.offset += splits[old.operands[0]].constant * old.access.scale;
        }
        out.map(value, out.append(instruction));
        splits[value] = {out.mapped(value)};
        if (old.op != Op::add || old.type != Type::i32) continue;

        const Split left = splits[old.operands[0]];
        const Split right = splits[old.operands[1]];
        const Instruction& addend = out.old()[old.operands[1]];
        const bool adds_constant = addend.op == Op::constant;
        const std::int64_t constant =
            left.constant + (adds_constant ? integer_value(Type::i32, addend.immediate) : right.constant);
        if (constant == 0 || std::abs(constant) > largest_constant) continue;
        splits[value] = {adds_constant ? left.rest : out.compute(Op::add, {left.rest, right.rest}), constant};
    }
}

} // namespace lambent::jit
