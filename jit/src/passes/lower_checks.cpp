#include "jit/src/passes/checks.hpp"

#include <algorithm>
#include <set>

namespace lambent::jit {
namespace {

class Lowering {
public:
    explicit Lowering(Kernel& kernel) : ranges_(find_ranges(kernel)), out_(kernel), old_(out_.old()) {}

    void run() {
        for (Value value = 0; value < old_.size(); ++value) {
            const Instruction& instruction = old_[value];
            const Op op = instruction.op;
            const bool joins = !axes_.empty() && op == axes_[0].op && instruction.immediate == axes_[0].immediate;
            if (op == Op::store && !axes_.empty() && axes_[0].op == Op::checked_place) {
                store(value);
                continue;
            }
            if (info(op).effect != Effect::none && !joins) end_item_if_outside();
            if (op == Op::begin_else || op == Op::end) reported_.clear();
            if (is_check(op)) {
                axes_.push_back(instruction);
                out_.map(value, out_.mapped(instruction.operands[2]));
            } else {
                out_.keep(value);
            }
        }
        end_item_if_outside();
    }

private:
    /// no_value if it cannot be.
    Value is_outside() {
        Value outside = no_value;
        for (const Instruction& axis : axes_) {
            if (axis.no_overflow) continue;
            out_.set_site(axis.site);
            const Type type = comparison_type(axis, ranges_);
            const Value extent = out_.cast(type, out_.mapped(axis.operands[1]));
            const Value beyond = out_.compute(Op::less_equal, {extent, out_.cast(type, out_.mapped(axis.operands[0]))});
            outside = outside == no_value ? beyond : out_.compute(Op::bit_or, {outside, beyond});
        }
        return outside;
    }

    std::vector<Value> numbers() const {
        std::vector<Value> all;
        for (const Instruction& axis : axes_)
            all.insert(all.end(), {out_.mapped(axis.operands[0]), out_.mapped(axis.operands[1])});
        return all;
    }

    void report() {
        for (const Value number : numbers()) out_.emit(Op::report_value, Type::none, {number});
        out_.emit(Op::report, Type::none, {}, axes_[0].immediate);
    }

    /// A made-up value could keep a loop going for ever.
    void end_item_if_outside() {
        if (const Value outside = is_outside(); outside != no_value) {
            out_.emit(Op::begin_if, Type::none, {outside}, rarely);
            report();
            out_.emit(Op::exit);
            out_.emit(Op::end);
        }
        axes_.clear();
    }

    void store(Value value) {
        const Value outside = is_outside();
        if (outside != no_value) {
            out_.emit(Op::begin_if, Type::none, {outside}, rarely);
            // Only an item's first failure is told, so one report serves all the members of a struct.
            if (reported_.insert(numbers()).second) report();
            out_.emit(Op::begin_else);
        }
        out_.keep(value);
        if (outside != no_value) out_.emit(Op::end);
        axes_.clear();
    }

    const std::vector<Range> ranges_;
    Rewriter out_;
    const std::vector<Instruction>& old_;
    std::vector<Instruction> axes_;         ///< The checks of the access that is to come.
    std::set<std::vector<Value>> reported_; ///< Since the last end of an arm.
};

} // namespace

Type comparison_type(const Instruction& check, std::span<const Range> ranges) {
    constexpr std::int64_t most = std::numeric_limits<std::int32_t>::max();
    const Range& index = ranges[check.operands[0]];
    const bool is_narrow = index.within(-most - 1, most) || index.within(0, (2 * most) + 1);
    return is_narrow && ranges[check.operands[1]].within(0, most) ? Type::u32 : Type::u64;
}

void lower_checks(Kernel& kernel) { Lowering(kernel).run(); }

} // namespace lambent::jit
