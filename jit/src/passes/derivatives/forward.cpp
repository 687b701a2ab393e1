#include "jit/src/passes/derivatives/forward.hpp"

#include "jit/src/passes/derivatives/emit.hpp"
#include "jit/src/passes/derivatives/rules.hpp"

#include <algorithm>

namespace lambent::jit::derivatives {
namespace {

class Pusher {
public:
    Pusher(Kernel& kernel, const Activity& activity)
        : activity_(activity), old_(activity.kernel), out_(kernel), changes_(old_.code.size(), no_value) {}

    void run() {
        for (Value value = 0; value < old_.code.size(); ++value) {
            if (value == activity_.span.begin) begin();
            if (activity_.span.contains(value))
                visit(value);
            else
                out_.keep(value);
        }
    }

private:
    void begin() {
        // Feeds stand together, so their zeros are made beforehand.
        for (const Type type : {Type::f32, Type::f64}) {
            if (std::ranges::count(old_.code, type, &Instruction::type) != 0) zeros_[type] = out_.constant(type, 0);
        }
        for (const auto& [group, accesses] : activity_.traffic.accesses()) {
            if (activity_.working(group, activity_.span).empty()) continue;
            Words mirror = Words::of(old_, group);
            mirror.buffer = mirrors_[group] = static_cast<std::uint32_t>(out_.kernel().buffers.size());
            out_.kernel().buffers.push_back(old_.buffers[group]);
            if (old_.buffers[group].space == Space::local) fill_with_zeros(out_, mirror);
        }
    }

    Value change_of(Value value) {
        if (activity_.is_active(value)) return changes_[value];
        return is_real(old_[value].type) ? zeros_.at(old_[value].type) : out_.constant(old_[value].type, 0);
    }

    std::uint32_t twin_of(std::uint64_t slot) {
        const auto [twin, is_new] = twins_.try_emplace(slot);
        if (is_new) twin->second = out_.new_slot();
        return twin->second;
    }

    void visit(Value value) {
        const Instruction& old = old_[value];
        const Instruction instruction = out_.translate(value);
        if (old.op == Op::vary) {
            changes_[value] = instruction.operands[1];
            return out_.map(value, instruction.operands[0]);
        }
        if (old.op == Op::slope)
            return out_.map(value, out_.compute(Op::add, {change_of(old.operands[0]), zeros_.at(old.type)}));
        out_.keep(value);
        if (old.op == Op::feed) {
            if (activity_.is_active(activity_.slots.phi(old.immediate)))
                out_.feed(twin_of(old.immediate), change_of(old.operands[0]));
        } else if (old.op == Op::phi) {
            if (activity_.is_active(value)) changes_[value] = out_.phi(twin_of(old.immediate), old.type);
        } else if (activity_.has_work(value) && info(old.op).effect != Effect::syncs) {
            changes_[value] = change_through(value, instruction);
        }
    }

    Value change_through(Value value, Instruction instruction) {
        const Instruction& old = old_[value];
        if (old.op == Op::atomic_min || old.op == Op::atomic_max)
            activity_.refuse(value, "inside jvp(), an atomic_min or atomic_max");
        if (info(old.op).typing == Typing::memory) {
            instruction.access.buffer = mirrors_.at(old.access.buffer);
            if (old.inputs().size() > 1) instruction.operands[1] = change_of(old.operands[1]);
            return out_.append(instruction);
        }
        if (info(old.op).typing == Typing::shuffle) {
            instruction.operands[0] = change_of(old.operands[0]);
            return out_.append(instruction);
        }
        Value sum = no_change(out_, old.type);
        for (int k = 0; k < info(old.op).operand_count; ++k) {
            if (activity_.is_active(old.operands[k]) && passes_change(old_, old, k))
                sum = add_change(out_, instruction, out_.mapped(value), k, changes_[old.operands[k]], sum);
        }
        return sum;
    }

    const Activity& activity_;
    const Kernel& old_;
    Rewriter out_;
    std::vector<Value> changes_;
    std::map<Type, Value> zeros_;
    std::map<std::uint64_t, std::uint32_t> twins_;   ///< The slot of the change, for each slot.
    std::map<std::uint32_t, std::uint32_t> mirrors_; ///< The buffer of the changes, for each buffer.
};

} // namespace

void push_forward(Kernel& kernel, const Activity& activity) { Pusher(kernel, activity).run(); }

} // namespace lambent::jit::derivatives
