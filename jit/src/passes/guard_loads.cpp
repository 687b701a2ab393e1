#include "jit/src/builder.hpp"
#include "jit/src/passes/passes.hpp"

#include <map>
#include <tuple>

namespace lambent::jit {
namespace {

using ArmId = std::uint32_t;
constexpr ArmId always = 0;
constexpr ArmId unused = no_value;

/// The tree of conditions under which values are needed. An arm holds where its parent does and its condition has the
/// wanted value.
class Arms {
public:
    struct Arm {
        ArmId parent = always;
        ArmId jump = always; ///< An ancestor, placed so that any other is a logarithmic number of steps away.
        std::uint32_t depth = 0;
        Value condition = no_value;
        bool wanted = true;
        Value holds = no_value; ///< In the new code.
    };

    Arm& operator[](ArmId arm) { return arms_[arm]; }

    ArmId child(ArmId parent, Value condition, bool wanted) {
        const auto [entry, is_new] = children_.try_emplace({parent, condition, wanted}, arms_.size());
        if (is_new) {
            const Arm& above = arms_[parent];
            const Arm& far = arms_[above.jump];
            const bool merges = above.depth - far.depth == far.depth - arms_[far.jump].depth;
            arms_.push_back({parent, merges ? far.jump : parent, above.depth + 1, condition, wanted});
        }
        return entry->second;
    }

    ArmId common(ArmId a, ArmId b) const {
        if (arms_[a].depth < arms_[b].depth) std::swap(a, b);
        while (arms_[a].depth > arms_[b].depth) {
            a = arms_[arms_[a].jump].depth >= arms_[b].depth ? arms_[a].jump : arms_[a].parent;
        }
        while (a != b) {
            const bool leap = arms_[a].jump != arms_[b].jump;
            a = leap ? arms_[a].jump : arms_[a].parent;
            b = leap ? arms_[b].jump : arms_[b].parent;
        }
        return a;
    }

    /// An arm's `holds` is visible only in the stretch that made it, so the next stretch needs arms of its own.
    void end_stretch() { children_.clear(); }

private:
    std::vector<Arm> arms_{1};
    std::map<std::tuple<ArmId, Value, bool>, ArmId> children_;
};

bool ends_stretch(Op op) {
    const Effect effect = info(op).effect;
    return effect == Effect::writes || effect == Effect::syncs || effect == Effect::control;
}

class Guard {
public:
    explicit Guard(Kernel& kernel) : rewriter_(kernel), needed_(rewriter_.old().size(), unused) {}

    void run() {
        find_arms();
        for (Value value = 0; value < needed_.size(); ++value) emit(value);
    }

private:
    void find_arms() {
        const std::vector<Instruction>& code = rewriter_.old();
        std::vector<std::uint32_t> stretch(code.size());
        for (Value value = 1; value < code.size(); ++value) {
            stretch[value] = stretch[value - 1] + (ends_stretch(code[value].op) ? 1 : 0);
        }
        for (auto value = static_cast<Value>(code.size()); value-- > 0;) {
            const Instruction& instruction = code[value];
            const Effect effect = info(instruction.op).effect;
            ArmId& arm = needed_[value];
            if (arm == unused || (effect != Effect::none && effect != Effect::reads)) arm = always;
            if (ends_stretch(instruction.op)) arms_.end_stretch();
            for (std::size_t k = 0; k < instruction.inputs().size(); ++k) {
                const Value operand = instruction.operands[k];
                ArmId use = stretch[operand] == stretch[value] ? arm : always;
                if (instruction.op == Op::select && k > 0 && stretch[operand] == stretch[value]) {
                    use = arms_.child(arm, instruction.operands[0], k == 1);
                }
                needed_[operand] = needed_[operand] == unused ? use : arms_.common(needed_[operand], use);
            }
        }
    }

    bool is_guarded(Value value) const {
        return info(rewriter_.old()[value].op).effect == Effect::reads && needed_[value] != always;
    }

    /// A condition may have been recorded after the load that it guards, so it is emitted on demand, with all that it
    /// depends on. It never depends on that load, which would then be needed outside the arm.
    void emit(Value first) {
        pending_.push_back({first, false});
        while (!pending_.empty()) {
            const auto [id, is_arm] = pending_.back();
            if (is_arm ? id == always || arms_[id].holds != no_value : rewriter_.mapped(id) != no_value)
                pending_.pop_back();
            else if (is_arm)
                try_arm(arms_[id]);
            else
                try_value(id);
        }
    }

    bool lacks_value(Value value) {
        if (rewriter_.mapped(value) != no_value) return false;
        pending_.push_back({value, false});
        return true;
    }

    bool lacks_arm(ArmId arm) {
        if (arm == always || arms_[arm].holds != no_value) return false;
        pending_.push_back({arm, true});
        return true;
    }

    void try_arm(Arms::Arm& arm) {
        if (lacks_arm(arm.parent) || lacks_value(arm.condition)) return;
        arm.holds = rewriter_.mapped(arm.condition);
        if (!arm.wanted) arm.holds = rewriter_.compute(Op::bit_not, {arm.holds});
        if (arm.parent != always) arm.holds = rewriter_.compute(Op::bit_and, {arms_[arm.parent].holds, arm.holds});
    }

    void try_value(Value value) {
        const Instruction& instruction = rewriter_.old()[value];
        for (const Value operand : instruction.inputs()) {
            if (lacks_value(operand)) return;
        }
        if (!is_guarded(value)) {
            rewriter_.keep(value);
        } else if (!lacks_arm(needed_[value])) {
            const Instruction load = rewriter_.translate(value);
            const Value skipped = rewriter_.constant(load.type, 0);
            rewriter_.map(
                value, rewriter_.branch(arms_[needed_[value]].holds, skipped, [&] { return rewriter_.append(load); }));
        }
    }

    struct Task {
        std::uint32_t id;
        bool is_arm;
    };

    Rewriter rewriter_;
    Arms arms_;
    std::vector<ArmId> needed_;
    std::vector<Task> pending_;
};

} // namespace

void guard_loads(Kernel& kernel) { Guard(kernel).run(); }

} // namespace lambent::jit
