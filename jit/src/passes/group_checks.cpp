// Where an item only reads, it makes no difference how soon it ends. So a check moves up to the one before it, if its
// index is known by then, and the loads that they guard are left with no branch between them.

#include "jit/src/passes/checks.hpp"

#include <algorithm>
#include <utility>

namespace lambent::jit {
namespace {

constexpr Value longest_stretch = 200;

class Grouper {
public:
    explicit Grouper(Kernel& kernel) : out_(kernel), old_(out_.old()), is_kept_(old_.size()) {}

    void run() {
        for (Value value = 0; value < old_.size(); ++value) {
            if (is_kept_[value]) continue;
            keep(value);
            if (old_[value].op == Op::checked_index) draw_up(value);
        }
    }

private:
    void keep(Value value) {
        for (const Value operand : old_[value].inputs()) {
            if (!is_kept_[operand]) keep(operand);
        }
        out_.keep(value);
        is_kept_[value] = true;
    }

    void draw_up(Value first) {
        std::vector<bool> is_known{true};
        const auto knows = [&](Value value) -> bool { return is_kept_[value] || is_known[value - first]; };
        std::vector<Value> axes;
        const Value end = std::min<Value>(old_.size(), first + longest_stretch);
        for (Value value = first + 1; value < end; ++value) {
            const Instruction& next = old_[value];
            const Effect effect = info(next.op).effect;
            const bool has_operands = std::ranges::all_of(next.inputs(), knows);
            is_known.push_back(effect == Effect::none && has_operands);
            if (effect == Effect::none || is_kept_[value]) continue;
            if (next.op == Op::checked_index && has_operands) {
                axes.push_back(value);
                continue;
            }
            // The axes of one access move together, or not at all.
            if (next.op != Op::load) return;
            for (const Value axis : std::exchange(axes, {})) keep(axis);
        }
    }

    Rewriter out_;
    const std::vector<Instruction>& old_;
    std::vector<bool> is_kept_;
};

} // namespace

void group_checks(Kernel& kernel) { Grouper(kernel).run(); }

} // namespace lambent::jit
