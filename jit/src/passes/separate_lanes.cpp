#include "jit/src/passes/expand.hpp"
#include "jit/src/passes/expand_support.hpp"

#include <algorithm>

namespace lambent::jit {

void separate_lanes(Kernel& kernel) {
    const auto gathers = [](const Instruction& instruction) { return info(instruction.op).effect == Effect::gathers; };
    if (std::ranges::none_of(kernel.code, gathers)) return;
    expand_relative_shuffles(kernel);

    // A word for each lane of each warp, absent lanes too. A vote gathers in that of the warp's first lane.
    const int lanes = (kernel.block_threads() + warp_size - 1) / warp_size * warp_size;
    const Access words = add_array(kernel, Space::shared, Type::u64, lanes);
    Rewriter out(kernel);
    const Value thread = thread_number(out);
    const Value first = compute_with(out, Op::bit_and, thread, -warp_size);
    for (Value value = 0; value < out.old().size(); ++value) {
        const Instruction instruction = out.translate(value);
        if (!gathers(instruction)) {
            out.map(value, out.append(instruction));
            continue;
        }
        const Type bits = bits_type(instruction.type);
        Value source = first;
        if (instruction.op == Op::ballot) {
            out.access(Op::store, Type::u64, words, {first, out.constant(Type::u64, 0)});
            out.emit(Op::warp_barrier);
            const Value lane = out.cast(Type::u64, out.compute(Op::subtract, {thread, first}));
            const Value vote = out.compute(Op::shift_left, {out.cast(Type::u64, instruction.operands[0]), lane});
            out.access(Op::atomic_or, Type::u64, words, {first, vote});
        } else {
            const Value offer = out.cast(Type::u64, reinterpret(out, bits, instruction.operands[0]));
            out.access(Op::store, Type::u64, words, {thread, offer});
            const Value lane = compute_with(out, Op::bit_and, instruction.operands[1], warp_size - 1);
            source = out.compute(Op::bit_or, {first, lane});
        }
        out.emit(Op::warp_barrier);
        const Value word = out.access(Op::load, Type::u64, words, {source});
        out.map(value, reinterpret(out, instruction.type, out.cast(bits, word)));
        out.emit(Op::warp_barrier);
    }
}

} // namespace lambent::jit
