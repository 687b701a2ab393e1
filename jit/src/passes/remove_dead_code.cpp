#include "jit/src/builder.hpp"
#include "jit/src/passes/passes.hpp"
#include "jit/src/regions.hpp"

#include <utility>

namespace lambent::jit {
namespace {

/// A loop stays if it might never end.
bool always_stays(const Instruction& instruction) {
    const Effect effect = info(instruction.op).effect;
    return effect == Effect::writes || effect == Effect::syncs || instruction.op == Op::exit ||
           (instruction.op == Op::begin_loop && instruction.immediate != sure_to_end);
}

std::vector<bool> find_live(const Kernel& kernel, const Regions& regions) {
    const Slots slots(kernel);
    std::vector<bool> live(kernel.code.size());
    std::vector<Value> pending;
    const auto mark = [&](Value value) {
        if (value == no_value || live[value]) return;
        live[value] = true;
        pending.push_back(value);
    };

    // A list that starts at each loop or block, and runs through its leaves.
    std::vector<Value> next_leave(kernel.code.size(), no_value);
    for (Value value = 0; value < kernel.code.size(); ++value) {
        const Instruction& instruction = kernel[value];
        if (always_stays(instruction)) mark(value);
        if (instruction.op == Op::leave) next_leave[value] = std::exchange(next_leave[instruction.operands[0]], value);
    }

    while (!pending.empty()) {
        const Value value = pending.back();
        pending.pop_back();
        const Instruction& instruction = kernel[value];
        for (const Value operand : instruction.inputs()) mark(operand);
        mark(regions.parent(value));
        mark(next_leave[value]);
        if (begins_region(instruction.op)) {
            mark(regions.middle(value));
            mark(regions.end(value));
        } else if (instruction.op == Op::phi) {
            mark(slots.point(instruction.immediate));
            for (const Value feed : slots.feeds(instruction.immediate)) mark(feed);
        }
    }
    return live;
}

} // namespace

void remove_dead_code(Kernel& kernel) {
    const std::vector<bool> live = find_live(kernel, Regions(kernel.code));
    std::vector<std::uint32_t> new_slots(std::exchange(kernel.slot_count, 0), no_value);
    Rewriter rewriter(kernel);
    for (Value value = 0; value < live.size(); ++value) {
        if (!live[value]) continue;
        Instruction instruction = rewriter.translate(value);
        if (instruction.op == Op::feed || instruction.op == Op::phi) {
            std::uint32_t& slot = new_slots[instruction.immediate];
            if (slot == no_value) slot = rewriter.new_slot();
            instruction.immediate = slot;
        }
        if (instruction.op == Op::end && kernel.code.back().op == Op::begin_else) kernel.code.pop_back();
        rewriter.map(value, rewriter.append(instruction));
    }
}

} // namespace lambent::jit
