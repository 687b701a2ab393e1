#include "jit/src/passes/expand.hpp"
#include "jit/src/passes/expand_support.hpp"

#include <algorithm>

namespace lambent::jit {
namespace {

/// The values that no compiler can narrow down to a few constants, even by unrolling loops and forwarding stores.
std::vector<bool> find_unknowable(const Kernel& kernel) {
    const std::vector<bool> written = written_buffers(kernel);
    std::vector<bool> unknowable(kernel.code.size());
    const auto is_unknowable = [&](Value value) -> bool { return unknowable[value]; };
    for (Value value = 0; value < kernel.code.size(); ++value) {
        const Instruction& instruction = kernel[value];
        const std::uint32_t buffer = instruction.access.buffer;
        if (instruction.op == Op::parameter || info(instruction.op).typing == Typing::inexact) {
            unknowable[value] = true;
        } else if (instruction.op == Op::load) {
            unknowable[value] = kernel.buffers[buffer].space == Space::global && !written[buffer];
        } else if (instruction.op == Op::select) {
            unknowable[value] = std::ranges::all_of(instruction.inputs().subspan(1), is_unknowable);
        } else if (info(instruction.op).effect == Effect::none && is_real(instruction.type)) {
            unknowable[value] = std::ranges::any_of(instruction.inputs(), is_unknowable);
        }
    }
    return unknowable;
}

} // namespace

void hide_inexact_operands(Kernel& kernel) {
    const std::vector<bool> unknowable = find_unknowable(kernel);
    Rewriter out(kernel);
    const Value zero = add_parameter(out, {.type = Type::u32});
    for (Value value = 0; value < out.old().size(); ++value) {
        Instruction instruction = out.translate(value);
        if (info(instruction.op).typing == Typing::inexact) {
            const Type bits = bits_type(instruction.type);
            for (std::size_t position = 0; position < instruction.inputs().size(); ++position) {
                if (unknowable[out.old()[value].operands[position]]) continue;
                Value& operand = instruction.operands[position];
                const Value mixed = out.compute(Op::bit_xor, {reinterpret(out, bits, operand), out.cast(bits, zero)});
                operand = reinterpret(out, instruction.type, mixed);
            }
        }
        out.map(value, out.append(instruction));
    }
}

} // namespace lambent::jit
