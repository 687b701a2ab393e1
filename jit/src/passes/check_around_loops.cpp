// A check leaves a loop in one of two ways.
//
// An index that stays the same, or that walks along with the counter, is tested at its two ends before the loop.
//
// In a loop that only reads, and whose rounds do not depend on what it reads, any other index is forced into its axis,
// and the loop notes whether that changed one. There is then no branch between its loads. Nothing has been written by
// the time it ends, so if need be it is run again, with the checks.

#include "jit/src/lanes.hpp"
#include "jit/src/loops.hpp"
#include "jit/src/passes/checks.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace lambent::jit {
namespace {

constexpr Value longest_loop = 2000;
constexpr int deepest_expression = 6;
constexpr std::int64_t widest_cluster = 64;

/// Indices into one axis that lie at fixed distances from the first of them, as in interpolation.
struct Cluster {
    Value first = no_value; ///< Its check.
    std::int64_t lowest = 0, highest = 0;
};

/// What is done with the checks of one loop.
struct Plan {
    Value loop = no_value, end = no_value;
    std::optional<CountedLoop> walk{}; ///< If its counter goes up by one, and is tested first.
    std::set<Value> before{};          ///< Checks that are made before the loop.
    std::set<Value> walking{};         ///< Those of them whose indices move with the counter.
    /// Checks whose indices are forced, each with its cluster and its distance.
    std::map<Value, std::pair<std::size_t, std::int64_t>> forced{};
    std::vector<Cluster> clusters{};
    bool has_local_memory = false;
};

class Planner {
public:
    Planner(const Kernel& kernel, const Loops& loops, std::span<const Range> ranges)
        : kernel_(kernel), loops_(loops), ranges_(ranges) {}

    std::optional<Plan> plan(Value loop, bool may_force) const {
        Plan plan = test_ends(loop);
        if (plan.end - loop > longest_loop) return std::nullopt;
        may_force = may_force && has_fixed_rounds(loop);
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
            join_cluster(plan, value);
            forced_indices.insert(instruction.operands[0]);
        }
        if (!may_force) {
            plan.forced.clear();
            plan.clusters.clear();
        }
        return plan.before.empty() && plan.forced.empty() ? std::nullopt : std::optional(plan);
    }

private:
    /// An index as a value and a constant, whose sum has the same low 32 bits.
    std::pair<Value, std::int64_t> split(Value index) const {
        std::int64_t offset = 0;
        for (int depth = 0; depth < deepest_expression; ++depth) {
            const Instruction& made = kernel_[index];
            if (made.inputs().empty() || size_of(made.type) < 4 || !is_integer(kernel_[made.operands[0]].type)) break;
            if (made.op == Op::add && ranges_[made.operands[1]].within(-widest_cluster, widest_cluster) &&
                kernel_[made.operands[1]].op == Op::constant) {
                offset += ranges_[made.operands[1]].lowest;
            } else if (made.op != Op::cast) {
                break;
            }
            index = made.operands[0];
        }
        return {index, offset};
    }

    void join_cluster(Plan& plan, Value check) const {
        const auto is_plain = [&](Value value) {
            return loops_.regions.parent(value) == loops_.regions.parent(check) && !is_conditional(plan.loop, value) &&
                   comparison_type(kernel_[value], ranges_) == Type::u32;
        };
        const auto [root, offset] = split(kernel_[check].operands[0]);
        for (std::size_t number = 0; number < plan.clusters.size() && is_plain(check); ++number) {
            Cluster& cluster = plan.clusters[number];
            const Instruction& first = kernel_[cluster.first];
            const auto [first_root, first_offset] = split(first.operands[0]);
            if (first_root != root || first.operands[1] != kernel_[check].operands[1] || !is_plain(cluster.first))
                continue;
            cluster.lowest = std::min(cluster.lowest, offset - first_offset);
            cluster.highest = std::max(cluster.highest, offset - first_offset);
            plan.forced[check] = {number, offset - first_offset};
            return;
        }
        plan.forced[check] = {plan.clusters.size(), 0};
        plan.clusters.push_back({check});
    }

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
            if (is_fixed(loop, check.operands[0], deepest_expression)) {
                plan.before.insert(value);
            } else if (is_guarded && follows(loop, plan.walk->phi, check.operands[0])) {
                plan.before.insert(value);
                plan.walking.insert(value);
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
    std::span<const Range> ranges_;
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
        const auto wide = [&](Value value, Value counter = no_value) {
            return out_.cast(Type::u64, ahead(value, counter));
        };
        for (const Value check : plan_->before) {
            const auto [index, extent, direct, unused] = old_[check].operands;
            if (!plan_->walking.contains(check)) {
                safe = both(safe, out_.compute(Op::less, {wide(index), wide(extent)}));
                continue;
            }
            const Value low = wide(index, ahead(plan_->walk->start)), past = wide(index, ahead(plan_->walk->bound));
            const Value fits = out_.compute(Op::less_equal, {past, wide(extent)});
            safe = both(safe, both(fits, out_.compute(Op::less_equal, {low, past})));
        }
        for (const Cluster& cluster : plan_->clusters) {
            const Value span = out_.integer(Type::i64, cluster.highest - cluster.lowest);
            safe = both(safe, out_.compute(Op::less, {span, ahead(old_[cluster.first].operands[1])}));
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
        const auto [number, distance] = plan_->forced.at(value);
        const Cluster& cluster = plan_->clusters[number];
        const Type type = comparison_type(old_[value], ranges_);
        const auto plus = [&](Type of, Value index, std::int64_t amount) {
            return out_.compute(Op::add, {out_.cast(of, index), out_.integer(of, amount)});
        };
        if (value == cluster.first) {
            const Value given = plus(type, check.operands[0], cluster.lowest);
            const Value last = plus(type, check.operands[1], cluster.lowest - cluster.highest - 1);
            const Value within = starts_[number] = out_.compute(Op::min, {given, last});
            const Value change = type == Type::u32 ? out_.compute(Op::bit_xor, {within, given})
                                                   : out_.cast(Type::u32, out_.compute(Op::not_equal, {within, given}));
            note_ = out_.compute(Op::bit_or, {note_, change});
        }
        check.operands[0] = check.operands[2] = plus(Type::i64, starts_.at(number), distance - cluster.lowest);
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
    std::map<std::size_t, Value> starts_; ///< By cluster: its lowest index, once forced.
};

} // namespace

bool check_around_loops(Kernel& kernel, bool speculates) {
    if (!uses(kernel, Op::begin_loop) || std::ranges::none_of(kernel.code, [](const Instruction& check) {
            return is_check(check.op) && !check.no_overflow;
        })) {
        return false;
    }
    const std::vector<Range> ranges = find_ranges(kernel);
    const Loops loops(kernel, ranges);
    const std::vector<bool> rare = find_rare_code(kernel);
    const Lanes lanes = speculates ? find_divergence(kernel) : Lanes{};
    std::vector<Plan> plans;
    for (Value value = 0; value < kernel.code.size(); ++value) {
        if (kernel[value].op != Op::begin_loop || rare[value]) continue;
        // A CPU runs such a loop for one item at a time, or under a mask, and a branch then costs less than forcing.
        const bool may_force = !speculates || !lanes.flows[value].diverges;
        if (std::optional<Plan> plan = Planner(kernel, loops, ranges).plan(value, may_force))
            value = plans.emplace_back(*std::move(plan)).end;
    }
    if (!plans.empty()) Splitter(kernel, loops, ranges).run(plans);
    return !plans.empty();
}

} // namespace lambent::jit
