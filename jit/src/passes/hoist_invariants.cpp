#include "jit/src/builder.hpp"
#include "jit/src/passes/passes.hpp"
#include "jit/src/regions.hpp"

#include <algorithm>
#include <numeric>

namespace lambent::jit {

void hoist_invariants(Kernel& kernel) {
    struct Loop {
        Value entry; ///< The first of the feeds before it, or else the loop itself.
        Value end;
    };
    const Regions regions(kernel.code);
    const std::vector<bool> rare = find_rare_code(kernel);
    std::vector<Loop> loops;
    std::vector<std::size_t> depths(kernel.code.size()); // in loops, after the move
    std::vector<Value> places(kernel.code.size());       // the old instruction that each one goes before, or itself

    for (Value value = 0; value < kernel.code.size(); ++value) {
        const Instruction& instruction = kernel[value];
        depths[value] = loops.size();
        places[value] = value;
        if (instruction.op == Op::begin_loop) {
            Value entry = value;
            while (entry > 0 && kernel[entry - 1].op == Op::feed) --entry;
            loops.push_back({entry, regions.end(value)});
        } else if (!loops.empty() && loops.back().end == value) {
            loops.pop_back();
        } else if (info(instruction.op).effect == Effect::none && (!rare[value] || instruction.inputs().empty())) {
            depths[value] = 0;
            for (const Value operand : instruction.inputs()) depths[value] = std::max(depths[value], depths[operand]);
            if (depths[value] < loops.size()) places[value] = loops[depths[value]].entry;
            if (instruction.inputs().empty()) places[value] = 0;
        }
    }

    // A counting sort by place. At one place, what has moved there comes first, in its old order.
    std::vector<Value> starts(places.size() + 1);
    for (const Value place : places) ++starts[place + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    std::vector<Value> order(places.size());
    for (Value value = 0; value < places.size(); ++value) {
        const bool stays = places[value] == value && info(kernel[value].op).effect != Effect::none;
        order[stays ? starts[value + 1] - 1 : starts[places[value]]++] = value;
    }

    Rewriter out(kernel);
    for (const Value value : order) out.keep(value);
}

} // namespace lambent::jit
