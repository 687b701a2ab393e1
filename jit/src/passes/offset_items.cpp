#include "jit/src/passes/expand.hpp"
#include "jit/src/passes/expand_support.hpp"

namespace lambent::jit {

void offset_items(Kernel& kernel) {
    Rewriter out(kernel);
    std::array<Value, max_rank> firsts{};
    for (int axis = 0; axis < kernel.rank; ++axis) firsts[axis] = add_parameter(out, {.type = Type::i64, .lowest = 0});
    for (Value value = 0; value < out.old().size(); ++value) {
        const Instruction& old = out.old()[value];
        const Value kept = out.keep(value);
        if (old.op == Op::item_index) out.map(value, out.compute(Op::add, {kept, firsts[old.immediate]}));
    }
}

} // namespace lambent::jit
