#include "jit/src/passes/expand.hpp"
#include "jit/src/passes/expand_support.hpp"

#include <utility>

namespace lambent::jit {

void flatten_block(Kernel& kernel) {
    if (kernel.block[0] == kernel.block_threads()) return;
    const std::array<int, 3> block = std::exchange(kernel.block, {kernel.block_threads(), 1, 1});
    const std::array<int, 3> strides{1, block[0], block[0] * block[1]};

    Rewriter out(kernel);
    for (Value value = 0; value < out.old().size(); ++value) {
        const Instruction& old = out.old()[value];
        if (old.op != Op::thread_index) {
            out.keep(value);
            continue;
        }
        const Value steps =
            compute_with(out, Op::divide, out.cast(Type::u32, thread_number(out)), strides[old.immediate]);
        out.map(value, out.cast(Type::i32, compute_with(out, Op::modulo, steps, block[old.immediate])));
    }
}

} // namespace lambent::jit
