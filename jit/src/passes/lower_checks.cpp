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
            if (op == Op::store && !accesses_.empty() && accesses_[0][0].op == Op::checked_place) {
                store(value);
                continue;
            }
            const bool joins = !accesses_.empty() && op == accesses_[0][0].op;
            if (info(op).effect != Effect::none && !joins) end_item_if_outside();
            if (op == Op::begin_else || op == Op::end) reported_.clear();
            if (is_check(op)) {
                if (!joins || instruction.immediate != accesses_.back()[0].immediate) accesses_.emplace_back();
                accesses_.back().push_back(instruction);
                out_.map(value, out_.mapped(instruction.operands[2]));
            } else {
                out_.keep(value);
            }
        }
        end_item_if_outside();
    }

private:
    using Axes = std::vector<Instruction>; ///< The checks of one access.

    Value either(Value a, Value b) { return a == no_value ? b : b == no_value ? a : out_.compute(Op::bit_or, {a, b}); }

    /// no_value if it cannot be.
    Value is_outside(const Axes& axes) {
        Value outside = no_value;
        for (const Instruction& axis : axes) {
            if (axis.no_overflow) continue;
            out_.set_site(axis.site);
            const Type type = comparison_type(axis, ranges_);
            const Value extent = out_.cast(type, out_.mapped(axis.operands[1]));
            outside =
                either(outside, out_.compute(Op::less_equal, {extent, out_.cast(type, out_.mapped(axis.operands[0]))}));
        }
        return outside;
    }

    std::vector<Value> numbers(const Axes& axes) const {
        std::vector<Value> all;
        for (const Instruction& axis : axes)
            all.insert(all.end(), {out_.mapped(axis.operands[0]), out_.mapped(axis.operands[1])});
        return all;
    }

    void report(const Axes& axes) {
        for (const Value number : numbers(axes)) out_.emit(Op::report_value, Type::none, {number});
        out_.emit(Op::report, Type::none, {}, axes[0].immediate);
    }

    /// A made-up value could keep a loop going for ever.
    void end_item_if_outside() {
        std::erase_if(accesses_, [](const Axes& axes) { return std::ranges::all_of(axes, &Instruction::no_overflow); });
        if (accesses_.empty()) return;
        Value outside = no_value;
        for (const Axes& axes : accesses_) outside = either(outside, is_outside(axes));
        out_.emit(Op::begin_if, Type::none, {outside}, rarely);
        // Only an item's first failure is told.
        for (const Axes& axes : accesses_) {
            if (accesses_.size() > 1) out_.emit(Op::begin_if, Type::none, {is_outside(axes)});
            report(axes);
            if (accesses_.size() > 1) out_.emit(Op::end);
        }
        out_.emit(Op::exit);
        out_.emit(Op::end);
        accesses_.clear();
    }

    void store(Value value) {
        const Axes& axes = accesses_.front();
        const Value outside = is_outside(axes);
        if (outside != no_value) {
            out_.emit(Op::begin_if, Type::none, {outside}, rarely);
            // One report serves all the members of a struct.
            if (reported_.insert(numbers(axes)).second) report(axes);
            out_.emit(Op::begin_else);
        }
        out_.keep(value);
        if (outside != no_value) out_.emit(Op::end);
        accesses_.clear();
    }

    const std::vector<Range> ranges_;
    Rewriter out_;
    const std::vector<Instruction>& old_;
    std::vector<Axes> accesses_;            ///< Those that are to come.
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
