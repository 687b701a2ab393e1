#include "jit/src/divergence.hpp"

#include <algorithm>

namespace lambent::jit {
namespace {

/// Starts from "everything is the same in all threads", and sweeps the code until it finds nothing more that is not.
class Analysis {
public:
    Analysis(const Kernel& kernel, const Regions& regions)
        : kernel_(kernel), regions_(regions), written_(written_buffers(kernel)), owners_(slot_regions(kernel, regions)),
          varying_slots_(kernel.slot_count),
          result_{.values = std::vector<bool>(kernel.code.size()), .regions = std::vector<bool>(kernel.code.size())} {}

    Divergence run() {
        do {
            changed_ = false;
            for (Value value = 0; value < kernel_.code.size(); ++value) visit(value);
        } while (changed_);
        return result_;
    }

private:
    void visit(Value value) {
        const Instruction& instruction = kernel_[value];
        const Value first = instruction.operands[0];
        switch (instruction.op) {
        case Op::begin_if: mark(result_.regions, value, result_.values[first]); break;
        case Op::feed: mark(varying_slots_, instruction.immediate, result_.values[first]); break;
        case Op::leave: follow_jump(value, first); break;
        case Op::exit: follow_jump(value, no_value); break;
        default: result_.values[value] = instruction.type != Type::none && varies(instruction);
        }
    }

    bool varies(const Instruction& instruction) const {
        const bool inputs_vary =
            std::ranges::any_of(instruction.inputs(), [&](Value input) { return result_.values[input]; });
        switch (instruction.op) {
        case Op::item_index: return true;
        case Op::thread_index: return kernel_.block[instruction.immediate] > 1;
        case Op::phi: return varying_slots_[instruction.immediate] || result_.regions[owners_[instruction.immediate]];
        case Op::load: {
            const std::uint32_t buffer = instruction.access.buffer;
            return inputs_vary || written_[buffer] || kernel_.buffers[buffer].aliased;
        }
        default: return inputs_vary || info(instruction.op).effect != Effect::none;
        }
    }

    /// A jump that only some threads take splits them in every region from there to its target.
    void follow_jump(Value jump, Value target) {
        bool split = false;
        for (Value region = regions_.parent(jump); region != no_value; region = regions_.parent(region)) {
            split = split || result_.regions[region];
            mark(result_.regions, region, split);
            if (region == target) return;
            if (split && regions_.parent(region) == no_value) result_.first_exit = std::min(result_.first_exit, region);
        }
    }

    void mark(std::vector<bool>& flags, std::size_t index, bool holds) {
        if (!holds || flags[index]) return;
        flags[index] = true;
        changed_ = true;
    }

    const Kernel& kernel_;
    const Regions& regions_;
    std::vector<bool> written_;
    std::vector<Value> owners_;
    std::vector<bool> varying_slots_;
    Divergence result_;
    bool changed_ = false;
};

} // namespace

Divergence find_divergence(const Kernel& kernel, const Regions& regions) { return Analysis(kernel, regions).run(); }

std::vector<Value> slot_regions(const Kernel& kernel, const Regions& regions) {
    std::vector<Value> owners(kernel.slot_count, no_value);
    Value latest = no_value;
    for (Value value = 0; value < kernel.code.size(); ++value) {
        if (kernel[value].op == Op::begin_loop) latest = value;
        if (kernel[value].op == Op::end) latest = regions.parent(value);
        if (kernel[value].op == Op::phi) owners[kernel[value].immediate] = latest;
    }
    return owners;
}

} // namespace lambent::jit
