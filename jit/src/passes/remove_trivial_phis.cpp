#include "jit/src/passes/passes.hpp"
#include "jit/src/regions.hpp"

#include <numeric>

namespace lambent::jit {

void remove_trivial_phis(Kernel& kernel) {
    const Regions regions(kernel.code);
    const Slots slots(kernel);
    std::vector<Value> same(kernel.code.size());
    std::iota(same.begin(), same.end(), Value{0});
    const auto resolve = [&](Value value) {
        while (same[value] != value) value = same[value] = same[same[value]];
        return value;
    };

    // A value that was made before the region is still visible after it.
    const auto examine_phis = [&](Value point, Value region) {
        for (Value phi = point + 1; phi < kernel.code.size() && kernel[phi].op == Op::phi; ++phi) {
            Value only = no_value;
            bool several = false;
            for (const Value feed : slots.feeds(kernel[phi].immediate)) {
                const Value value = resolve(kernel[feed].operands[0]);
                if (value == phi) continue;
                several |= only != no_value && only != value;
                only = value;
            }
            if (!several && only < region) same[phi] = only;
        }
    };

    // Regions are examined as they end, inner ones first, when all of their feeds have been resolved.
    for (Value value = 0; value < kernel.code.size(); ++value) {
        if (kernel[value].op != Op::end) continue;
        const Value region = regions.parent(value);
        examine_phis(region, region);
        examine_phis(value, region);
    }
    for (Instruction& instruction : kernel.code) {
        for (Value& operand : instruction.inputs()) operand = resolve(operand);
    }
}

} // namespace lambent::jit
