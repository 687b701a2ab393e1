#include "jit/src/passes/expand.hpp"
#include "jit/src/passes/expand_support.hpp"

namespace lambent::jit {

void expand_parameters(Kernel& kernel) {
    const Access words{.buffer = static_cast<std::uint32_t>(kernel.buffers.size()), .alignment = 8, .scale = 8};
    kernel.buffers.push_back({.space = Space::global, .alignment = 8, .small = true, .internal = true});
    kernel.parameters.clear();

    Rewriter out(kernel);
    for (Value value = 0; value < out.old().size(); ++value) {
        const Instruction instruction = out.translate(value);
        if (instruction.op != Op::parameter) {
            out.keep(value);
            continue;
        }
        const Value word = out.access(Op::load, Type::u64, words, {out.constant(Type::i32, instruction.immediate)});
        out.map(value, reinterpret(out, instruction.type, out.cast(bits_type(instruction.type), word)));
    }
}

} // namespace lambent::jit
