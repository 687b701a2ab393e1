#include "jit/src/passes/loop_checks.hpp"

#include "jit/src/passes/checks.hpp"

#include <algorithm>

namespace lambent::jit {
namespace {

using Plan = LoopChecks;

constexpr Value longest_loop = 2000;
constexpr int deepest_expression = 6;
constexpr std::int64_t widest_cluster = 64;

class Planner {
public:
    Planner(const Kernel& kernel, const Loops& loops, std::span<const Range> ranges)
        : kernel_(kernel), loops_(loops), ranges_(ranges) {}

    std::optional<Plan> plan(Value loop, bool may_force) const {
        Plan plan = test_ends(loop);
        if (plan.end - loop > longest_loop) return std::nullopt;
        may_force = may_force && has_fixed_rounds(loop);
        bool nests = false;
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
            if (effect == Effect::writes && !is_check(op)) {
                plan.writes = true;
                may_force &= info(op).typing == Typing::memory;
            }
            nests |= op == Op::begin_loop;
            may_force &= op != Op::begin_loop || test_ends(value).before.size() == count_within(plan.before, value);
            plan.has_local_memory |=
                info(op).typing == Typing::memory && kernel_.buffers[instruction.access.buffer].space == Space::local;
            if (!is_check(op) || plan.before.contains(value)) continue;
            // One that is known to pass may owe that to an earlier check of its index.
            if (instruction.no_overflow && !forced_indices.contains(instruction.operands[0])) continue;
            may_force &= instruction.no_overflow || !plan.writes;
            may_force &= is_fixed(loop, instruction.operands[1], deepest_expression);
            join_cluster(plan, value);
            forced_indices.insert(instruction.operands[0]);
        }
        if (!may_force || (plan.writes && nests)) {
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
        Plan plan{loop, loops_.regions.end(loop)};
        if (plan.end - loop > longest_loop) return plan;
        const std::vector<Cursor> cursors = loops_.cursors(loop);
        for (Value value = loop + 1; value < plan.end; ++value) {
            const Instruction& check = kernel_[value];
            if (!is_check(check.op) || check.no_overflow || !is_fixed(loop, check.operands[1], deepest_expression))
                continue;
            // Under a condition it may well be outside where it is not used, and the slow copy would be the rule.
            if (is_conditional(loop, value)) continue;
            const auto cursor = std::ranges::find_if(cursors, [&](const Cursor& candidate) {
                return value > loops_.regions.end(candidate.guard) && follows(loop, candidate.phi, check.operands[0]);
            });
            if (cursor != cursors.end()) plan.walking.emplace(value, *cursor);
            if (cursor != cursors.end() || is_fixed(loop, check.operands[0], deepest_expression))
                plan.before.insert(value);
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

} // namespace

std::optional<LoopChecks> plan_loop_checks(const Kernel& kernel, const Loops& loops, std::span<const Range> ranges,
                                           Value loop, bool may_force) {
    return Planner(kernel, loops, ranges).plan(loop, may_force);
}

} // namespace lambent::jit
