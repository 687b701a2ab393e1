#include "jit/src/passes/passes.hpp"
#include "jit/src/regions.hpp"

#include <algorithm>

namespace lambent::jit {

void lower_liveness(Kernel& kernel) {
    if (!uses(kernel, Op::all_live)) return;
    // An exit in a loop comes before everything in that loop, on the next turn.
    auto first_loss =
        static_cast<Value>(std::ranges::find(kernel.code, Op::exit, &Instruction::op) - kernel.code.begin());
    if (first_loss < kernel.code.size()) {
        const Regions regions(kernel.code);
        for (Value region = regions.parent(first_loss); region != no_value; region = regions.parent(region)) {
            if (kernel[region].op == Op::begin_loop) first_loss = region;
        }
    }
    for (Value value = 0; value < kernel.code.size(); ++value) {
        Instruction& instruction = kernel.code[value];
        if (instruction.op != Op::all_live) continue;
        instruction.op = Op::constant;
        instruction.immediate = value < first_loss ? 1 : 0;
    }
}

} // namespace lambent::jit
