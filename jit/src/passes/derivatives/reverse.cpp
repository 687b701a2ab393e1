// An arm is reversed by computing its statements again, first to last, and then going back through them. A region among
// them is computed once more as its own turn comes, so no value has to be carried out of it.

#include "jit/src/passes/derivatives/reverse.hpp"

#include "jit/src/passes/derivatives/checkpoints.hpp"
#include "jit/src/passes/derivatives/replay.hpp"
#include "jit/src/passes/derivatives/rules.hpp"
#include "jit/src/passes/derivatives/sums.hpp"
#include "jit/src/waits.hpp"

#include <algorithm>
#include <ranges>

namespace lambent::jit::derivatives {
namespace {

class Reverser {
public:
    Reverser(Rewriter& out, const Activity& activity, const Wanted& wanted)
        : out_(out), activity_(activity), old_(activity.kernel), regions_(activity.regions), loops_(old_),
          mirrors_(out, activity), replay_(out, activity, mirrors_, wanted), gradients_(old_.code.size()),
          carried_(old_.slot_count) {}

    /// `seed` runs between the two sweeps.
    void sweep(Span arm, Pass pass, const Emit& seed = [] {}) {
        const bool runs_all = pass.is_first && !activity_.is_whole();
        std::vector<Statement> statements = statements_of(activity_, arm);
        while (!runs_all && !statements.empty() && !activity_.has_work(statements.back())) statements.pop_back();
        // Feeds take no values, so nothing that is computed after the last other statement is needed here.
        std::size_t last_use = statements.size();
        while (last_use > 0 && is_feed(statements[last_use - 1])) --last_use;

        std::vector<Turn> turns;
        for (const Statement& statement : statements) {
            Turn& turn = turns.emplace_back(begin_turn(statement, pass));
            const bool is_last = turns.size() == statements.size();
            Value goes_on = no_value;
            if (runs_all)
                replay_.copy(statement, pass, no_value);
            else if (!is_feed(statement))
                goes_on = compute(turn, pass, turns.size() < last_use, !is_last);
            turn.is_open = goes_on != no_value && !is_last;
            if (turn.is_open) out_.emit(Op::begin_if, Type::none, {goes_on});
        }
        seed();
        for (const Turn& turn : turns | std::views::reverse) {
            if (turn.is_open) out_.emit(Op::end);
            if (activity_.has_work(turn.statement)) reverse(turn, pass.wanted);
        }
    }

    const Variable& gradient(Value value) const { return *gradients_[value]; }
    const Mirrors& mirrors() const { return mirrors_; }

private:
    /// A statement, and what its reversal needs from the sweep that went forwards through it.
    struct Turn {
        Statement statement;
        bool is_open = false; ///< What follows it stands under the condition that it did not escape.
        Emit restore = [] {};
        Wanted wanted{}; ///< This and the rest are a loop's.
        std::optional<std::map<Value, Value>> sums{};
        std::optional<Variable> rounds{};
    };

    bool is_feed(const Statement& statement) const {
        return statement.region == no_value && old_[statement.begin].op == Op::feed;
    }

    Variable new_sum(Type type) {
        const Variable sum(out_, type);
        sum.write(no_change(out_, type));
        return sum;
    }

    void declare(Value value) {
        if (activity_.is_active(value)) gradients_[value] = new_sum(old_[value].type);
    }

    void add_to(Value value, Value change) {
        if (activity_.is_active(value)) gradient(value).write(out_.compute(Op::add, {gradient(value).read(), change}));
    }

    Turn begin_turn(const Statement& statement, Pass pass) {
        const Value region = statement.region;
        out_.translate(region == no_value ? statement.begin : region);
        for (Value value = region == no_value ? statement.begin : regions_.end(region); value < statement.end; ++value)
            declare(value);
        Turn turn{statement};
        if (region == no_value || !activity_.has_work(statement)) return turn;
        turn.restore = replay_.set_aside(statement, pass);
        if (old_[region].op != Op::begin_loop) return turn;
        turn.wanted = wanted_for_rounds(activity_, region);
        if (replay_.working_copies(statement, turn.wanted).empty()) turn.sums = find_sums(activity_, region);
        if (!turn.sums) replay_.count_rounds(region, turn.rounds.emplace(out_, Type::i64));
        return turn;
    }

    /// Computes what is needed of a statement. Gives whether the arm goes on after it, or no_value if it always does.
    Value compute(const Turn& turn, Pass pass, bool needs_values, bool needs_way) {
        const Statement& statement = turn.statement;
        const Value region = statement.region;
        if (region == no_value) return replay_.copy_within(statement, pass);
        const auto may_escape = [&](Value first, Value end) {
            return std::any_of(&old_[first], &old_[end],
                               [&](const Instruction& inner) { return escapes(inner, statement); });
        };
        const Value middle = regions_.middle(region), end = regions_.end(region);
        const bool is_guard =
            old_[region].op == Op::begin_if && escapes(old_[middle - 1], statement) && !may_escape(middle, end);
        const bool has_results =
            std::count(pass.wanted.begin() + end + 1, pass.wanted.begin() + statement.end, true) != 0;
        Value goes_on = no_value;
        if (turn.rounds || (needs_values && has_results) || (needs_way && !is_guard && may_escape(region, end)) ||
            ((needs_values || pass.is_first) && replay_.has_effects(statement, pass))) {
            goes_on = replay_.copy_within(statement, pass);
        }
        return is_guard && needs_way ? out_.compute(Op::bit_not, {out_.mapped(old_[region].operands[0])}) : goes_on;
    }

    void reverse(const Turn& turn, const Wanted& wanted) {
        const Value region = turn.statement.region;
        if (region == no_value) return reverse_instruction(turn.statement.begin);
        out_.translate(region);
        turn.restore();
        if (old_[region].op == Op::begin_loop) return reverse_loop(turn);
        if (old_[region].op == Op::begin_block) return sweep({region + 1, regions_.end(region)}, {wanted});
        out_.emit(Op::begin_if, Type::none, {out_.mapped(old_[region].operands[0])});
        sweep({region + 1, regions_.middle(region)}, {wanted});
        out_.emit(Op::begin_else);
        sweep({std::min(regions_.middle(region) + 1, regions_.end(region)), regions_.end(region)}, {wanted});
        out_.emit(Op::end);
    }

    void reverse_instruction(Value value) {
        const Instruction& old = old_[value];
        const Instruction instruction = out_.translate(value);
        if (old.op == Op::feed) {
            const std::optional<Variable>& carried = carried_[old.immediate];
            add_to(old.operands[0], (carried ? *carried : gradient(activity_.slots.phi(old.immediate))).read());
        } else if (info(old.op).effect == Effect::syncs) {
            out_.append(instruction);
        } else if (is_write(old.op)) {
            const Value change = mirrors_.reverse_write(value);
            if (change != no_value) add_to(old.operands[1], change);
        } else if (info(old.op).typing == Typing::memory) {
            mirrors_.reverse_read(value, gradient(value).read());
        } else if (info(old.op).typing == Typing::shuffle) {
            add_to(old.operands[0], mirrors_.reverse_shuffle(value, gradient(value).read()));
        } else {
            for (int k = 0; k < info(old.op).operand_count; ++k) {
                if (!activity_.is_active(old.operands[k]) || !passes_change(old_, old, k)) continue;
                const Variable& sum = gradient(old.operands[k]);
                sum.write(add_change(out_, instruction, out_.mapped(value), k, gradient(value).read(), sum.read()));
            }
        }
    }

    std::vector<Value> head_phis(Value loop) const {
        std::vector<Value> phis;
        for (Value phi = loop + 1; old_[phi].op == Op::phi; ++phi) phis.push_back(phi);
        return phis;
    }

    /// The value that enters a loop's phi, and the one that comes round to it.
    Value entering(Value phi) const { return old_[activity_.slots.feeds(old_[phi].immediate).front()].operands[0]; }
    Value returning(Value phi) const { return old_[activity_.slots.feeds(old_[phi].immediate).back()].operands[0]; }

    /// The phis of a loop that are kept in Variables from round to round, as they enter it.
    std::map<Value, Variable> enter(std::span<const Value> phis) {
        std::map<Value, Variable> state;
        for (const Value phi : phis)
            state.try_emplace(phi, out_, old_[phi].type).first->second.write(out_.mapped(entering(phi)));
        return state;
    }

    /// Copies the rest of a round, which leaves `target` if it is the last.
    void finish_round(Span rest, const Wanted& wanted, Value target, const std::map<Value, Variable>& state) {
        replay_.copy(rest, {wanted}, target);
        if (is_terminator(old_[rest.end - 1].op)) return;
        for (const auto& [phi, variable] : state) variable.write(out_.mapped(returning(phi)));
    }

    void reverse_loop(const Turn& turn) {
        const Value loop = turn.statement.region;
        const std::vector<Value> phis = head_phis(loop);
        for (const Value phi : phis) {
            if (!activity_.is_active(phi)) continue;
            const Variable& carried = carried_[old_[phi].immediate].emplace(new_sum(old_[phi].type));
            if (turn.sums && turn.sums->at(phi) != no_value) carried.write(gradient(turn.sums->at(phi)).read());
        }
        const Span body{static_cast<Value>(loop + 1 + phis.size()), regions_.end(loop)};
        if (turn.sums)
            reverse_in_order(turn, phis, body);
        else
            reverse_backwards(turn, phis, body);
        for (const Value phi : phis) {
            if (activity_.is_active(phi)) add_to(entering(phi), carried_[old_[phi].immediate]->read());
        }
    }

    /// The loop keeps its own form, so it needs no checkpoints, and its indices can still be proved.
    void reverse_in_order(const Turn& turn, std::vector<Value> phis, Span body) {
        Value first_work = body.begin;
        for (const Statement& statement : statements_of(activity_, body)) {
            const auto works = [&](Value value) {
                return activity_.has_work(value) &&
                       !(old_[value].op == Op::feed && turn.sums->contains(old_[value].operands[0]));
            };
            if (std::ranges::any_of(std::views::iota(statement.begin, statement.end), works)) break;
            first_work = statement.end;
        }
        if (first_work == body.end) return;
        std::erase_if(phis, [&](Value phi) { return !turn.wanted[phi]; });
        const std::map<Value, Variable> state = enter(phis);
        const Value loop = out_.emit(Op::begin_loop, Type::none, {}, sure_to_end);
        for (const auto& [phi, variable] : state) out_.map(phi, variable.read());
        for (const auto& [phi, result] : *turn.sums) declare(phi);
        replay_.copy({body.begin, first_work}, {turn.wanted}, loop);
        sweep({first_work, body.end}, {turn.wanted});
        finish_round({first_work, body.end}, turn.wanted, loop, state);
        out_.emit(Op::end);
    }

    void reverse_backwards(const Turn& turn, const std::vector<Value>& phis, Span body) {
        std::vector<Counter> counters;
        std::vector<Value> others;
        for (const Value phi : phis) {
            const std::optional<Counter> counter = loops_.counter(phi);
            if (turn.wanted[phi] && counter && old_[counter->next].op == Op::add)
                counters.push_back(*counter);
            else if (turn.wanted[phi])
                others.push_back(phi);
        }
        const std::map<Value, Variable> variables = enter(others);
        LoopState state{{}, replay_.working_copies(turn.statement, turn.wanted)};
        for (const auto& [phi, variable] : variables) state.values.emplace_back(variable, old_[phi].type);

        const auto begin_round = [&](Value round) {
            for (const auto& [phi, variable] : variables) out_.map(phi, variable.read());
            for (const auto& [phi, start, step, next] : counters) {
                const Value by = old_[step].op == Op::constant ? out_.append(old_[step]) : out_.mapped(step);
                const Value moved = out_.compute(Op::multiply, {out_.cast(old_[phi].type, round), by});
                // The product may wrap where the counter does not, so this is kept from forming an index directly.
                out_.map(phi, compute_with(out_, Op::bit_xor, out_.compute(Op::add, {out_.mapped(start), moved}), 0));
            }
        };
        const auto advance = [&](Value round) {
            begin_round(round);
            finish_round(body, turn.wanted, out_.emit(Op::begin_block), variables);
            out_.emit(Op::end);
        };
        visit_backwards(out_, state, turn.rounds->read(), advance, [&](Value round) {
            begin_round(round);
            for (const Value phi : phis) declare(phi);
            sweep(body, {turn.wanted});
            for (const Value phi : phis) {
                if (activity_.is_active(phi)) carried_[old_[phi].immediate]->write(gradient(phi).read());
            }
        });
    }

    Rewriter& out_;
    const Activity& activity_;
    const Kernel& old_;
    const Regions& regions_;
    const Loops loops_;
    Mirrors mirrors_;
    Replay replay_;
    std::vector<std::optional<Variable>> gradients_;
    std::vector<std::optional<Variable>> carried_; ///< By slot: the gradient by a loop's phi in the next round.
};

} // namespace

bool pull_through(Kernel& kernel, const Activity& activity, const Wanted& wanted) {
    const Kernel& old = activity.kernel;
    Rewriter out(kernel);
    std::set<std::uint32_t> rolled;
    for (const Value read : reads_of(activity, wanted, activity.span, Origin::rolled))
        rolled.insert(old[read].access.buffer);
    for (const std::uint32_t buffer : rolled) fill_with_zeros(out, Words::of(old, buffer));
    const auto keep = [&](Value first, Value end) {
        for (Value value = first; value < end; ++value) {
            if (old[value].op != Op::forget || !rolled.contains(old[value].access.buffer)) out.keep(value);
        }
    };
    keep(0, activity.span.begin);

    Span arm = activity.span;
    while (arm.end > arm.begin && old[arm.end - 1].op == Op::slope_by) --arm.end;
    Reverser reverser(out, activity, wanted);
    reverser.sweep(arm, {wanted, true}, [&] {
        const Value result = arm.end < activity.span.end ? old[arm.end].operands[0] : no_value;
        if (result != no_value && activity.is_active(result))
            reverser.gradient(result).write(real_constant(out, old[result].type, 1));
    });
    for (Value value = arm.end; value < activity.span.end; ++value) {
        const Value input = old[value].operands[1], zero = out.constant(old[value].type, 0);
        out.map(value,
                activity.is_active(input) ? out.compute(Op::add, {reverser.gradient(input).read(), zero}) : zero);
    }
    keep(activity.span.end, static_cast<Value>(old.code.size()));
    return activity.is_whole() && reverser.mirrors().only_reads_results();
}

} // namespace lambent::jit::derivatives
