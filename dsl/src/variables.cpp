#include "dsl/src/variables.hpp"

#include <algorithm>
#include <utility>

namespace lambent::dsl {

Variables::Variables(const Tape& tape, jit::Builder& builder)
    : tape_(&tape), builder_(&builder), values_(tape.steps.size(), jit::no_value) {
    std::vector<StepId> open;
    std::vector<StepId> last_assigned(tape.steps.size());
    for (StepId id = 0; id < tape.steps.size(); ++id) {
        const Step& step = tape.steps[id];
        if (step.kind == Kind::assign) note_assignment(step.operands[0], id, open, last_assigned);
        if (step.kind != Kind::control) continue;
        if (jit::begins_region(step.op)) open.push_back(id);
        if (step.op == Op::end) open.pop_back();
    }
}

void Variables::note_assignment(StepId place, StepId at, std::span<const StepId> open,
                                std::vector<StepId>& last_assigned) {
    const Step& step = tape_->steps[place];
    if (step.kind == Kind::pick) {
        for (const Step& item : std::span(tape_->steps).subspan(place - step.immediate, step.immediate)) {
            note_assignment(item.operands[0], at, open, last_assigned);
        }
    } else if (step.kind != Kind::address) {
        // The regions that began before its last assignment know of it already.
        const StepId known = std::max(place, std::exchange(last_assigned[place], at));
        for (auto region = open.rbegin(); region != open.rend() && *region > known; ++region) {
            assigned_in_[*region].push_back(place);
        }
    }
}

std::uint32_t Variables::new_slots(const Region& region) {
    std::uint32_t& count = builder_->kernel().slot_count;
    return std::exchange(count, count + region.variables.size());
}

void Variables::feed(const Region& region, std::uint32_t first_slot) {
    for (const StepId variable : region.variables) builder_->feed(first_slot++, values_[variable]);
}

void Variables::merge(const Region& region, std::uint32_t first_slot) {
    for (const StepId variable : region.variables) {
        values_[variable] = builder_->phi(first_slot++, result_of(tape_->steps[variable]).type);
    }
}

void Variables::restore(const Region& region) {
    for (std::size_t k = 0; k < region.variables.size(); ++k) values_[region.variables[k]] = region.before[k];
}

void Variables::begin(StepId step, jit::Value condition) {
    const Op op = tape_->steps[step].op;
    Region& region = open_.emplace_back(Region{.step = step});
    if (op == Op::begin_block && tape_->steps[step].mark != Mark::left) return;

    if (const auto found = assigned_in_.find(step); found != assigned_in_.end()) region.variables = found->second;
    for (const StepId variable : region.variables) region.before.push_back(values_[variable]);
    region.end_slots = new_slots(region);
    if (op == Op::begin_loop) {
        region.head_slots = new_slots(region);
        feed(region, region.head_slots);
    }
    region.begin = builder_->emit(op, Type::none, {condition});
    if (op == Op::begin_loop) merge(region, region.head_slots);
}

void Variables::end_arm(Region& region) {
    if (std::exchange(reachable_, true)) {
        const bool repeats = tape_->steps[region.step].op == Op::begin_loop;
        feed(region, repeats ? region.head_slots : region.end_slots);
        region.is_ever_left |= !repeats;
    }
    restore(region);
}

void Variables::begin_else() {
    end_arm(open_.back());
    open_.back().has_else = true;
    builder_->emit(Op::begin_else);
}

void Variables::end() {
    if (end_unbuilt_block()) return;
    Region& region = open_.back();
    if (tape_->steps[region.step].op == Op::begin_if && !region.has_else) begin_else();
    end_arm(region);
    builder_->emit(Op::end);
    // With no way in, what follows never runs, and any values will do.
    if (region.is_ever_left) merge(region, region.end_slots);
    open_.pop_back();
}

void Variables::leave(StepId region) {
    Region& left = *std::ranges::find(open_.rbegin(), open_.rend(), region, &Region::step);
    feed(left, left.end_slots);
    left.is_ever_left = true;
    builder_->emit(Op::leave, Type::none, {left.begin});
    reachable_ = false;
}

void Variables::exit() {
    builder_->emit(Op::exit);
    reachable_ = false;
}

bool Variables::end_unbuilt_block() {
    if (open_.empty() || open_.back().begin != jit::no_value) return false;
    open_.pop_back();
    return true;
}

} // namespace lambent::dsl
