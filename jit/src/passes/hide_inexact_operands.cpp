#include "jit/src/passes/expand.hpp"
#include "jit/src/passes/expand_support.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace lambent::jit {
namespace {

/// The values that no compiler can narrow down to a few constants, even by unrolling loops and forwarding stores.
std::vector<bool> find_unknowable(const Kernel& kernel, bool hides_nans) {
    const std::vector<bool> written = written_buffers(kernel);
    std::vector<bool> unknowable(kernel.code.size());
    const auto is_unknowable = [&](Value value) -> bool { return unknowable[value]; };
    // A NaN or an infinity can decide a result by itself.
    const auto leaves_open = [&](Value value) {
        const Instruction& input = kernel[value];
        if (input.op != Op::constant) return is_unknowable(value);
        return input.type == Type::f32
                   ? std::isfinite(std::bit_cast<float>(static_cast<std::uint32_t>(input.immediate)))
                   : std::isfinite(std::bit_cast<double>(input.immediate));
    };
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
            unknowable[value] = std::ranges::any_of(instruction.inputs(), is_unknowable) &&
                                (!hides_nans || std::ranges::all_of(instruction.inputs(), leaves_open));
        }
    }
    return unknowable;
}

} // namespace

void hide_inexact_operands(Kernel& kernel, bool hides_nans) {
    const auto needs_hiding = [hides_nans](const Instruction& instruction) {
        const Op op = instruction.op;
        return info(op).typing == Typing::inexact || (hides_nans && (op == Op::fmod || op == Op::remainder));
    };
    if (std::ranges::none_of(kernel.code, needs_hiding)) return;
    const std::vector<bool> unknowable = find_unknowable(kernel, hides_nans);
    Rewriter out(kernel);
    const Value zero = add_parameter(out, {.type = Type::u32});
    for (Value value = 0; value < out.old().size(); ++value) {
        Instruction instruction = out.translate(value);
        if (needs_hiding(instruction)) {
            for (std::size_t position = 0; position < instruction.inputs().size(); ++position) {
                if (unknowable[out.old()[value].operands[position]]) continue;
                instruction.operands[position] = mix_bits(out, instruction.operands[position], zero);
            }
        }
        out.map(value, out.append(instruction));
    }
}

} // namespace lambent::jit
