// An arm is reversed by computing its statements again, first to last, and then going back through them. A region among
// them is computed once more as its own turn comes, so no value has to be carried out of it.

#include "jit/src/passes/derivatives/reverse.hpp"

#include "jit/src/passes/derivatives/checkpoints.hpp"
#include "jit/src/passes/derivatives/replay.hpp"
#include "jit/src/passes/derivatives/rules.hpp"
#include "jit/src/passes/derivatives/sums.hpp"
#include "jit/src/waits.hpp"

#include <algorithm>
#include <memory>
#include <ranges>

namespace lambent::jit::derivatives {
namespace {

class Reverser {
public:
    Reverser(Rewriter& out, const Activity& activity, const Wanted& wanted)
        : out_(out), activity_(activity), old_(activity.kernel), regions_(activity.regions), loops_(old_),
          mirrors_(out, activity), replay_(out, activity, mirrors_, wanted), gradients_(old_.code.size()),
          carried_(old_.slot_count) {}

    /// `seed` runs between the two sweeps. `passed` is a loop's guard that is known not to be taken.
    void sweep(Span arm, Pass pass, const Emit& seed = [] {}, Value passed = no_value) {
        const bool runs_all = pass.is_first && !activity_.is_whole();
        std::vector<Statement> statements = statements_of(activity_, arm);
        if (passed != no_value) statements.erase(std::ranges::find(statements, passed, &Statement::region));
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
    /// What it takes to visit the rounds of a loop from the last to the first.
    struct Rewinding {
        std::optional<Trip> trip;
        bool skips_last = false; ///< The last round only comes to the guard, and is not among those visited.
        std::vector<Counter> counters{};
        std::map<Value, Variable> variables{}; ///< For the other phis that the rounds need.
        std::optional<Rewinder> rewinder{};
        std::optional<Variable> rounds{}; ///< If the loop is run to count them.
    };

    /// A statement, and what its reversal needs from the sweep that went forwards through it.
    struct Turn {
        Statement statement;
        bool is_open = false; ///< What follows it stands under the condition that it did not escape.
        Emit restore = [] {};
        Wanted wanted{}; ///< This and the rest are a loop's.
        std::optional<std::map<Value, Value>> sums{};
        std::shared_ptr<Rewinding> rewinding{};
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
        if (!turn.sums) turn.rewinding = begin_rewinding(turn, pass);
        return turn;
    }

    /// Whether all that a round does up to the end of its guard is to hand values to what follows the loop.
    bool only_hands_over(Value loop, Value guard) const {
        return std::ranges::all_of(std::views::iota(loop + 1, regions_.end(guard)), [&](Value value) {
            return value == guard || (!begins_region(old_[value].op) &&
                                      (!activity_.has_work(value) || (value > guard && old_[value].op == Op::feed)));
        });
    }

    std::shared_ptr<Rewinding> begin_rewinding(const Turn& turn, Pass pass) {
        const Value loop = turn.statement.region;
        const std::optional<Trip> trip = activity_.owners.trip(loop);
        const bool is_counted = trip && trip->has_one_exit,
                   skips_last = is_counted && only_hands_over(loop, trip->guard);
        auto back = std::make_shared<Rewinding>(Rewinding{trip, skips_last});
        LoopState state{{}, replay_.working_copies(turn.statement, turn.wanted)};
        bool can_note = state.buffers.empty();
        const std::vector<Value> phis = head_phis(loop);
        for (const Value phi : phis) {
            if (!turn.wanted[phi]) continue;
            if (const auto counter = loops_.counter(phi); counter && old_[counter->next].op == Op::add) {
                back->counters.push_back(*counter);
                continue;
            }
            state.values.emplace_back(back->variables.try_emplace(phi, out_, old_[phi].type).first->second,
                                      old_[phi].type);
            can_note &= pass.wanted[phi];
        }
        back->rewinder.emplace(out_, state, trip ? std::optional(trip->most + (skips_last ? 0 : 1)) : std::nullopt);
        can_note &= !state.values.empty();
        if (is_counted && !can_note) return back;

        const Variable rounds = back->rounds.emplace(out_, Type::i64);
        const auto first = static_cast<Value>(skips_last ? regions_.end(trip->guard) + 1 : loop + 1 + phis.size());
        replay_.insert_before(first, [=, this] {
            if (can_note) {
                for (const auto& [phi, variable] : back->variables) variable.write(out_.mapped(phi));
                back->rewinder->note(rounds.read());
            }
            rounds.write(without_overflow(out_, Op::add, rounds.read(), out_.integer(Type::i64, 1)));
        });
        return back;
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
        if ((turn.rewinding && turn.rewinding->rounds) || (needs_values && has_results) ||
            (needs_way && !is_guard && may_escape(region, end)) ||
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

    /// What a counter holds as a round begins.
    Value counter_at(const Counter& counter, Value round) {
        const Type type = old_[counter.phi].type;
        const Value start = out_.mapped(counter.start), step = invariant(out_, counter.step);
        // The product may wrap where the counter does not, so this is kept from forming an index directly.
        const Value moved = out_.compute(Op::multiply, {out_.cast(type, round), step});
        return compute_with(out_, Op::bit_xor, out_.compute(Op::add, {start, moved}), 0);
    }

    void reverse_backwards(const Turn& turn, const std::vector<Value>& phis, Span body) {
        const Rewinding& back = *turn.rewinding;
        const Value guard = back.skips_last ? back.trip->guard : no_value;
        const auto begin_round = [&](Value round) {
            for (const auto& [phi, variable] : back.variables) out_.map(phi, variable.read());
            for (const Counter& counter : back.counters)
                out_.map(counter.phi, back.trip && back.trip->phi == counter.phi ? position_in(out_, *back.trip, round)
                                                                                 : counter_at(counter, round));
        };
        const auto advance = [&](Value round) {
            begin_round(round);
            finish_round(body, turn.wanted, out_.emit(Op::begin_block), back.variables);
            out_.emit(Op::end);
        };
        const auto carry_through = [&](const Emit& go_back) {
            for (const Value phi : phis) declare(phi);
            go_back();
            for (const Value phi : phis) {
                if (activity_.is_active(phi)) carried_[old_[phi].immediate]->write(gradient(phi).read());
            }
        };
        if (back.skips_last) {
            carry_through([&] {
                for (Value feed = guard; feed < regions_.end(guard); ++feed) {
                    if (activity_.has_work(feed)) reverse_instruction(feed);
                }
            });
        }
        for (const auto& [phi, variable] : back.variables) variable.write(out_.mapped(entering(phi)));
        const Value rounds = back.trip && back.trip->has_one_exit
                                 ? without_overflow(out_, Op::add, count_passes(out_, *back.trip),
                                                    out_.integer(Type::i64, back.skips_last ? 0 : 1))
                                 : back.rounds->read();
        back.rewinder->visit_backwards(rounds, advance, [&](Value round) {
            begin_round(round);
            carry_through([&] { sweep(body, {turn.wanted}, [] {}, guard); });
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
