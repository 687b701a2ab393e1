#include "jit/src/passes/expand.hpp"
#include "jit/src/passes/expand_support.hpp"

namespace lambent::jit {

// Rounding twice is harmless here, because an f64 has more than twice the digits of an f32, plus two.
void expand_single_rounding(Kernel& kernel) {
    Rewriter out(kernel);
    for (Value value = 0; value < out.old().size(); ++value) {
        Instruction instruction = out.translate(value);
        if (instruction.type != Type::f32 || (instruction.op != Op::divide && instruction.op != Op::sqrt)) {
            out.keep(value);
            continue;
        }
        instruction.type = Type::f64;
        for (Value& operand : instruction.inputs()) operand = out.cast(Type::f64, operand);
        // Exact scalings, without which the next compiler would narrow the operation to f32 again.
        instruction.operands[0] = scale(out, instruction.operands[0], 4);
        const Value wide = scale(out, out.append(instruction), instruction.op == Op::sqrt ? 0.5 : 0.25);
        out.map(value, out.cast(Type::f32, wide));
    }
}

} // namespace lambent::jit
