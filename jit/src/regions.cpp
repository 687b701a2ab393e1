#include "jit/src/regions.hpp"

#include <numeric>

namespace lambent::jit {

Regions::Regions(std::span<const Instruction> code)
    : parent_(code.size(), no_value), middle_(code.size(), no_value), end_(code.size(), no_value) {
    Value open = no_value;
    for (Value value = 0; value < code.size(); ++value) {
        parent_[value] = open;
        if (begins_region(code[value].op)) {
            open = value;
        } else if (code[value].op == Op::begin_else) {
            middle_[open] = value;
        } else if (code[value].op == Op::end) {
            end_[open] = value;
            if (middle_[open] == no_value) middle_[open] = value;
            open = parent_[open];
        }
    }
}

std::vector<bool> find_rare_code(const Kernel& kernel) {
    const Regions regions(kernel.code);
    std::vector<bool> rare(kernel.code.size());
    for (Value value = 0; value < kernel.code.size(); ++value) {
        const Instruction& instruction = kernel[value];
        const bool reports = starts_failure(kernel, instruction);
        const bool is_marked = instruction.op == Op::begin_if && instruction.immediate == rarely;
        const Value region = is_marked ? value : reports ? regions.parent(value) : no_value;
        if (rare[value] || region == no_value || kernel[region].op != Op::begin_if || value > regions.middle(region))
            continue;
        std::fill(rare.begin() + region, rare.begin() + regions.middle(region), true);
    }
    return rare;
}

Slots::Slots(const Kernel& kernel)
    : phis_(kernel.slot_count, no_value), points_(kernel.slot_count, no_value), starts_(kernel.slot_count + 1) {
    Value point = no_value;
    for (Value value = 0; value < kernel.code.size(); ++value) {
        const Instruction& instruction = kernel[value];
        if (instruction.op == Op::phi) {
            phis_[instruction.immediate] = value;
            points_[instruction.immediate] = point;
        } else {
            point = value;
            if (instruction.op == Op::feed) ++starts_[instruction.immediate];
        }
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    feeds_.resize(starts_.back());
    for (auto value = static_cast<Value>(kernel.code.size()); value-- > 0;) {
        if (kernel[value].op == Op::feed) feeds_[--starts_[kernel[value].immediate]] = value;
    }
}

} // namespace lambent::jit
