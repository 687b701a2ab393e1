#include "jit/src/builder.hpp"
#include "jit/src/passes/expand.hpp"

namespace lambent::jit {

void expand_results(Kernel& kernel) {
    Rewriter out(kernel);
    for (Value value = 0; value < out.old().size(); ++value) {
        const Instruction& old = out.old()[value];
        if (info(old.op).typing == Typing::several) continue;
        Instruction single = out.translate(old.op == Op::result ? old.operands[0] : value);
        if (old.op == Op::result) single.op = old.immediate == 0 ? Op::divide : Op::modulo;
        out.map(value, out.append(single));
    }
}

} // namespace lambent::jit
