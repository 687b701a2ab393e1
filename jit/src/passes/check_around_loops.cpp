// A check leaves a loop in one of two ways.
//
// An index that stays the same, or that walks along with the counter, is tested at its two ends before the loop.
//
// In a loop that only reads, and whose rounds do not depend on what it reads, any other index is forced into its axis,
// and the loop notes whether that changed one. There is then no branch between its loads. Nothing has been written by
// the time it ends, so if need be it is run again, with the checks.

#include "jit/src/loops.hpp"
#include "jit/src/passes/checks.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace lambent::jit {
namespace {

constexpr Value longest_loop = 2000;
constexpr int deepest_expression = 6;

/// What is done with the checks of one loop.
struct Plan {
    Value loop = no_value, end = no_value;
    std::optional<CountedLoop> walk{}; ///< If its counter goes up by one, and is tested first.
    std::set<Value> before{};          ///< Checks that are made before the loop.
    std::set<Value> forced{};          ///< Checks whose indices are forced.
    bool has_local_memory = false;
};

class Planner {
public:
    Planner(const Kernel& kernel, const Loops& loops) : kernel_(kernel), loops_(loops) {}

    std::optional<Plan> plan(Value loop) const {
        Plan plan = test_ends(loop);
        if (plan.end - loop > longest_loop) return std::nullopt;
        bool may_force = has_fixed_rounds(loop);
        std::set<Value> forced_indices;
        for (Value value = loop + 1; value < plan.end; ++value) {
            const Instruction& instruction = kernel_[value];
            const Op op = instruction.op;
            const Effect effect = info(op).effect;
            // Threads meet at these, or wait for each other, and must find the same copy.
            if (effect == Effect::syncs || effect == Effect::gathers || op == Op::atomic_load ||
                op == Op::atomic_exchange || op == Op::atomic_compare_exchange) {
                return std::nullopt;
            }
            may_force &= effect != Effect::writes || op == Op::checked_index;
            may_force &= op != Op::begin_loop || test_ends(value).before.size() == count_within(plan.before, value);
            plan.has_local_memory |=
                info(op).typing == Typing::memory && kernel_.buffers[instruction.access.buffer].space == Space::local;
            if (op != Op::checked_index || plan.before.contains(value)) continue;
            // One that is known to pass may owe that to an earlier check of its index.
            if (instruction.no_overflow && !forced_indices.contains(instruction.operands[0])) continue;
            may_force &= is_fixed(loop, instruction.operands[1], deepest_expression);
            plan.forced.insert(value);
            forced_indices.insert(instruction.operands[0]);
        }
        if (!may_force) plan.forced.clear();
        return plan.before.empty() && plan.forced.empty() ? std::nullopt : std::optional(plan);
    }

private:
    std::size_t count_within(const std::set<Value>& values, Value loop) const {
        return std::distance(values.upper_bound(loop), values.lower_bound(loops_.regions.end(loop)));
    }

    Plan test_ends(Value loop) const {
        Plan plan{loop, loops_.regions.end(loop), loops_.counted(loop)};
        const bool walks = plan.walk && plan.walk->guard != no_value && kernel_[plan.walk->test].op == Op::less_equal &&
                           kernel_[plan.walk->test].operands[1] == plan.walk->phi &&
                           loops_.step_of(loop, plan.walk->phi) == 1;
        if (!walks) plan.walk.reset();
        for (Value value = loop + 1; value < plan.end && plan.end - loop <= longest_loop; ++value) {
            const Instruction& check = kernel_[value];
            if (!is_check(check.op) || check.no_overflow || !is_fixed(loop, check.operands[1], deepest_expression))
                continue;
            // Under a condition it may well be outside where it is not used, and the slow copy would be the rule.
            if (is_conditional(loop, value)) continue;
            const bool is_guarded = walks && value > loops_.regions.end(plan.walk->guard);
            if (is_fixed(loop, check.operands[0], deepest_expression) ||
                (is_guarded && follows(loop, plan.walk->phi, check.operands[0]))) {
                plan.before.insert(value);
            }
        }
        return plan;
    }

    bool is_conditional(Value loop, Value value) const {
        Value region = loops_.regions.parent(value);
        while (region != loop && kernel_[region].op != Op::begin_if) region = loops_.regions.parent(region);
        return region != loop;
    }

    bool is_fixed(Value loop, Value value, int depth) const {
        const Instruction& made = kernel_[value];
        return value < loop ||
               (depth > 0 && info(made.op).effect == Effect::none &&
                std::ranges::all_of(made.inputs(), [&](Value input) { return is_fixed(loop, input, depth - 1); }));
    }

    /// Whether it is the counter plus something fixed, and widened at most once. If it wraps, its ends then show that.
    bool follows(Value loop, Value counter, Value index) const {
        for (int depth = 0; depth < deepest_expression && index != counter; ++depth) {
            const Instruction& made = kernel_[index];
            const auto [a, b, c, d] = made.operands;
            const bool is_sum = made.op == Op::add || made.op == Op::subtract;
            const bool widens = made.op == Op::cast && is_integer(kernel_[a].type) && size_of(kernel_[a].type) == 4 &&
                                size_of(made.type) == 8;
            if (widens || (is_sum && is_fixed(loop, b, deepest_expression))) {
                index = a;
            } else if (made.op == Op::add && is_fixed(loop, a, deepest_expression)) {
                index = b;
            } else {
                return false;
            }
        }
        return index == counter;
    }

    /// Whether nothing that the loop reads decides how long it, or a loop inside it, goes on.
    bool has_fixed_rounds(Value outer) const {
        const Value end = loops_.regions.end(outer);
        std::set<Value> exits, counters;
        std::vector<bool> is_read(end - outer);
        const auto reads = [&](Value value) -> bool { return value > outer && is_read[value - outer]; };
        for (Value value = outer; value < end; ++value) {
            const Instruction& made = kernel_[value];
            if (made.op == Op::begin_loop) {
                const std::optional<CountedLoop> counted = loops_.counted(value);
                if (!counted || counted->guard == no_value || reads(counted->start) || reads(counted->step) ||
                    reads(counted->bound))
                    return false;
                exits.insert(loops_.regions.end(counted->guard) - 1);
                counters.insert(counted->phi);
                if (kernel_[*exits.rbegin()].operands[0] != value && exits.size() == 1) return false;
            } else if (made.op == Op::exit) {
                return false;
            } else if (made.op == Op::leave) {
                if (!leaves_in_order(outer, value, exits.contains(value))) return false;
            } else {
                is_read[value - outer] = !counters.contains(value) && (info(made.op).effect != Effect::none ||
                                                                       std::ranges::any_of(made.inputs(), reads));
            }
        }
        return true;
    }

    /// Whether it is the guard of the loop that it is in, or only skips a part of a round.
    bool leaves_in_order(Value outer, Value leave, bool is_guard) const {
        Value loop = loops_.regions.parent(leave);
        while (loop != outer && kernel_[loop].op != Op::begin_loop) loop = loops_.regions.parent(loop);
        return is_guard ? kernel_[leave].operands[0] == loop : kernel_[leave].operands[0] > loop;
    }

    const Kernel& kernel_;
    const Loops& loops_;
};

class Splitter {
public:
    Splitter(Kernel& kernel, const Loops& loops, std::span<const Range> ranges)
        : loops_(loops), ranges_(ranges), out_(kernel), old_(out_.old()) {}

    void run(std::span<const Plan> plans) {
        Value value = 0;
        for (const Plan& plan : plans) {
            plan_ = &plan;
            for (first_ = plan.loop; first_ > 0 && old_[first_ - 1].op == Op::feed;) --first_;
            for (last_ = plan.end + 1; last_ < old_.size() && old_[last_].op == Op::phi;) ++last_;
            for (; value < first_; ++value) out_.keep(value);
            split();
            value = last_;
        }
        for (; value < old_.size(); ++value) out_.keep(value);
    }

private:
    using Values = std::vector<Value>;

    /// Where the note of forced indices passes through a region.
    struct Passage {
        Value entered;
        std::uint32_t round, after; ///< Slots.
    };

    void split() {
        out_.set_site(old_[plan_->loop].site);
        const Value doubtful = out_.compute(Op::bit_not, {is_safe()});
        Values results;
        if (plan_->forced.empty()) {
            results = choose(doubtful, [&] { return copy(false); }, [&] { return copy(true); });
        } else {
            const auto skip = [&] {
                Values none;
                for (Value phi = plan_->end + 1; phi < last_; ++phi) none.push_back(out_.constant(old_[phi].type, 0));
                none.push_back(out_.constant(Type::u32, 1));
                return none;
            };
            Values quick = choose(doubtful, skip, [&] { return copy(true); });
            const Value strayed = out_.compute(Op::not_equal, {quick.back(), out_.constant(Type::u32, 0)});
            quick.pop_back();
            results = choose(strayed, [&] { return copy(false); }, [&] { return quick; });
        }
        for (Value phi = plan_->end + 1; phi < last_; ++phi) out_.map(phi, results[phi - plan_->end - 1]);
    }

    Values choose(Value condition, const auto& rare, const auto& usual) {
        out_.emit(Op::begin_if, Type::none, {condition}, rarely);
        Values results = rare();
        std::vector<std::uint32_t> slots;
        for (const Value result : results) out_.feed(slots.emplace_back(out_.new_slot()), result);
        out_.emit(Op::begin_else);
        results = usual();
        for (std::size_t k = 0; k < slots.size(); ++k) out_.feed(slots[k], results[k]);
        out_.emit(Op::end);
        for (std::size_t k = 0; k < slots.size(); ++k) results[k] = out_.phi(slots[k], out_.type_of(results[k]));
        return results;
    }

    /// A value of the loop, worked out before it, for the round in which the counter is `counter`.
    Value ahead(Value value, Value counter = no_value) {
        if (value < first_) return out_.mapped(value);
        if (old_[value].op == Op::phi) return counter;
        Instruction instruction = old_[value];
        for (Value& operand : instruction.inputs()) operand = ahead(operand, counter);
        instruction.no_overflow = false;
        return out_.append(instruction);
    }

    Value is_safe() {
        const auto both = [&](Value a, Value b) { return out_.compute(Op::bit_and, {a, b}); };
        Value safe = out_.constant(Type::boolean, 1);
        Value first = no_value, last = no_value, is_idle = out_.constant(Type::boolean, 0);
        if (const std::optional<CountedLoop>& walk = plan_->walk) {
            const Value bound = ahead(walk->bound);
            first = ahead(walk->start);
            last = out_.compute(Op::subtract, {bound, out_.integer(out_.type_of(bound), 1)});
            // Without a round, nothing after the guard runs.
            if (!plan_->before.empty() && *plan_->before.begin() > walk->guard)
                is_idle = out_.compute(Op::less_equal, {bound, first});
        }
        for (const Value check : plan_->before) {
            const auto [index, extent, direct, unused] = old_[check].operands;
            const Value low = out_.cast(Type::u64, ahead(index, first)),
                        high = out_.cast(Type::u64, ahead(index, last));
            const Value fits = out_.compute(Op::less, {high, out_.cast(Type::u64, ahead(extent))});
            safe = both(safe, both(fits, out_.compute(Op::less_equal, {low, high})));
        }
        safe = out_.compute(Op::bit_or, {safe, is_idle});
        for (const Value check : plan_->forced) {
            safe = both(safe, out_.compute(Op::less, {out_.integer(Type::i64, 0), ahead(old_[check].operands[1])}));
        }
        return safe;
    }

    /// The loop with its feeds and phis. Gives those phis, and then any note of forced indices.
    Values copy(bool is_quick) {
        const bool notes = is_quick && !plan_->forced.empty();
        if (notes) note_ = out_.constant(Type::u32, 0);
        std::map<std::uint64_t, std::uint32_t> slots;
        for (Value value = first_; value < last_; ++value) {
            if (old_[value].op == Op::phi) slots.emplace(old_[value].immediate, out_.new_slot());
        }
        for (Value value = first_; value < last_; ++value) {
            Instruction instruction = out_.translate(value);
            const Op op = instruction.op;
            if (const auto own = slots.find(instruction.immediate);
                (op == Op::feed || op == Op::phi) && own != slots.end())
                instruction.immediate = own->second;
            // A GPU keeps local memory in registers only if every loop over it is written out.
            if (op == Op::begin_loop && !is_quick && !plan_->has_local_memory) instruction.immediate = keep_rolled;
            if (is_quick && plan_->forced.contains(value)) force(value, instruction);
            instruction.no_overflow |= is_quick && plan_->before.contains(value);
            out_.map(value, notes && info(op).effect == Effect::control ? pass_note(value, instruction)
                                                                        : out_.append(instruction));
        }
        Values results;
        for (Value phi = plan_->end + 1; phi < last_; ++phi) results.push_back(out_.mapped(phi));
        if (notes) results.push_back(note_);
        return results;
    }

    void force(Value value, Instruction& check) {
        const Type type = comparison_type(old_[value], ranges_);
        const Value given = out_.cast(type, check.operands[0]);
        const Value last = out_.compute(Op::subtract, {out_.cast(type, check.operands[1]), out_.integer(type, 1)});
        const Value within = out_.compute(Op::min, {given, last});
        if (!check.no_overflow) {
            const Value change = type == Type::u32 ? out_.compute(Op::bit_xor, {within, given})
                                                   : out_.cast(Type::u32, out_.compute(Op::not_equal, {within, given}));
            note_ = out_.compute(Op::bit_or, {note_, change});
        }
        check.operands[0] = check.operands[2] = out_.cast(Type::i64, within);
        check.no_overflow = true;
    }

    /// Appends a control instruction, with the feeds and phis that take the note past it.
    Value pass_note(Value value, const Instruction& instruction) {
        const Op op = instruction.op;
        const Value region = begins_region(op) ? value
                             : op == Op::leave ? old_[value].operands[0]
                                               : loops_.regions.parent(value);
        if (begins_region(op)) passages_[region] = {note_, out_.new_slot(), out_.new_slot()};
        if (op == Op::feed || op == Op::phi) return out_.append(instruction);
        const Passage passage = passages_.at(region);
        const bool is_loop = old_[region].op == Op::begin_loop;
        const bool arrives = !begins_region(op) && !is_terminator(old_[value - 1].op);
        if (op == Op::begin_loop || arrives)
            out_.feed(is_loop && op != Op::leave ? passage.round : passage.after, note_);
        if (op == Op::end && old_[region].op == Op::begin_if && loops_.regions.middle(region) == value) {
            out_.emit(Op::begin_else);
            out_.feed(passage.after, passage.entered);
        }
        const Value made = out_.append(instruction);
        if (op == Op::begin_else) note_ = passage.entered;
        if (op == Op::begin_loop || op == Op::end)
            note_ = out_.phi(op == Op::end ? passage.after : passage.round, Type::u32);
        return made;
    }

    const Loops& loops_;
    std::span<const Range> ranges_;
    Rewriter out_;
    const std::vector<Instruction>& old_;
    const Plan* plan_ = nullptr;
    Value first_ = 0, last_ = 0; ///< The loop with its first feeds and its last phis.
    Value note_ = no_value;      ///< Not zero once an index has been changed.
    std::map<Value, Passage> passages_;
};

} // namespace

bool check_around_loops(Kernel& kernel) {
    if (!uses(kernel, Op::begin_loop) || std::ranges::none_of(kernel.code, [](const Instruction& check) {
            return is_check(check.op) && !check.no_overflow;
        })) {
        return false;
    }
    const std::vector<Range> ranges = find_ranges(kernel);
    const Loops loops(kernel, ranges);
    const std::vector<bool> rare = find_rare_code(kernel);
    std::vector<Plan> plans;
    for (Value value = 0; value < kernel.code.size(); ++value) {
        if (kernel[value].op != Op::begin_loop || rare[value]) continue;
        if (std::optional<Plan> plan = Planner(kernel, loops).plan(value))
            value = plans.emplace_back(*std::move(plan)).end;
    }
    if (!plans.empty()) Splitter(kernel, loops, ranges).run(plans);
    return !plans.empty();
}

} // namespace lambent::jit
