#include "jit/src/builder.hpp"
#include "jit/src/passes/passes.hpp"
#include "jit/src/regions.hpp"

#include <algorithm>

namespace lambent::jit {
namespace {

/// The most work in both arms together that is cheaper to do than to branch around.
constexpr int budget = 6;

std::vector<bool> find_cheap_branches(const Kernel& kernel, const Regions& regions) {
    std::vector<int> costs(kernel.code.size());
    std::vector<bool> cheap(kernel.code.size());
    for (auto value = static_cast<Value>(kernel.code.size()); value-- > 0;) {
        const Op op = kernel[value].op;
        int cost = budget + 1;
        if (op == Op::begin_if) {
            cheap[value] = costs[value] <= budget;
            cost = costs[value] + 1;
        } else if (info(op).effect == Effect::none || cost_of(op) == 0) {
            cost = cost_of(op);
        }
        const Value parent = regions.parent(value);
        if (parent != no_value) costs[parent] = std::min(costs[parent] + cost, budget + 1);
    }
    return cheap;
}

} // namespace

void flatten_branches(Kernel& kernel) {
    const Regions regions(kernel.code);
    const Slots slots(kernel);
    const std::vector<bool> cheap = find_cheap_branches(kernel, regions);
    Rewriter out(kernel);
    const auto operand_of = [&](Value value) { return out.mapped(out.old()[value].operands[0]); };

    for (Value value = 0; value < out.old().size(); ++value) {
        const Instruction instruction = out.translate(value);
        const Value parent = regions.parent(value);
        if (instruction.op == Op::phi && out.old()[slots.point(instruction.immediate)].op == Op::end) {
            const Value region = regions.parent(slots.point(instruction.immediate));
            if (cheap[region]) {
                const std::span<const Value> feeds = slots.feeds(instruction.immediate);
                out.map(value, out.select(operand_of(region), operand_of(feeds[0]), operand_of(feeds[1])));
                continue;
            }
        }
        const bool in_cheap = parent != no_value && cheap[parent];
        if (cheap[value] || (in_cheap && info(instruction.op).effect == Effect::control)) continue;
        out.keep(value);
        // The branch may have been what kept it from overflowing.
        if (in_cheap) kernel.code.back().no_overflow = false;
    }
}

} // namespace lambent::jit
