#include "jit/src/passes/unroll.hpp"

#include "jit/src/passes/expand_support.hpp"
#include "jit/src/passes/passes.hpp"

namespace lambent::jit {
namespace {

/// What a round knows of its counter.
enum class Known : std::uint8_t { unknown, below_bound, past_bound };

class Unroller {
public:
    explicit Unroller(Kernel& kernel)
        : regions_(kernel.code), slots_(kernel), out_(kernel), carried_(kernel.slot_count),
          renamed_(kernel.slot_count, no_value) {}

    void run(const std::map<Value, Unrolling>& loops) {
        for (Value value = 0; value < out_.old().size(); ++value) {
            Value loop = value;
            while (old(loop).op == Op::feed) ++loop;
            const auto counted = loops.find(loop);
            for (; value < loop; ++value) {
                if (counted != loops.end()) {
                    carried_[old(value).immediate] = out_.mapped(old(value).operands[0]);
                } else {
                    out_.keep(value);
                }
            }
            if (counted != loops.end()) {
                unroll(loop, counted->second);
                value = regions_.end(loop);
            }
            out_.keep(value);
        }
    }

private:
    const Instruction& old(Value value) const { return out_.old()[value]; }

    std::vector<Value> phis_after(Value point) const {
        std::vector<Value> phis;
        while (++point < out_.old().size() && old(point).op == Op::phi) phis.push_back(point);
        return phis;
    }

    Value before_loop(Value fixed) {
        return old(fixed).op == Op::constant ? out_.append(old(fixed)) : out_.mapped(fixed);
    }

    /// While the counter is below this, it stays below its bound for that many rounds.
    Value limit_of(const Unrolling& counted, int rounds) {
        const Type type = old(counted.phi).type;
        const Value step = before_loop(counted.step);
        const Value lowest = out_.constant(type, is_signed(type) ? std::uint64_t{1} << ((8 * size_of(type)) - 1) : 0);
        const Value span = compute_with(out_, Op::multiply, step, rounds - 1);
        const Value bound = before_loop(counted.bound);
        const Value limit =
            out_.compute(Op::subtract, {out_.compute(Op::max, {bound, out_.compute(Op::add, {lowest, span})}), span});
        const Value is_modest = compute_with(out_, Op::less, out_.cast(bits_type(type), step), small_limit / rounds);
        return out_.select(is_modest, limit, lowest);
    }

    /// A loop that runs groups of rounds for as long as a whole group remains.
    void repeat_groups(Value loop, const Unrolling& counted, int rounds) {
        const std::vector<Value> phis = phis_after(loop);
        // A round that tests last does its work whatever the test says.
        const int untested = rounds - (counted.tests_last ? 1 : 0);
        const Value limit = limit_of(counted, untested);
        std::uint32_t rest = 0;
        repeat(phis, [&](Value region) {
            const Value counter = carried_[old(counted.phi).immediate];
            out_.emit(Op::begin_if, Type::none, {out_.compute(Op::less_equal, {limit, counter})});
            rest = feed_new_slots(phis);
            out_.emit(Op::leave, Type::none, {region});
            out_.emit(Op::end);
            for (int round = 0; round < rounds; ++round) {
                copy_round(loop, counted, round < untested ? Known::below_bound : Known::unknown, round + 1 < untested);
            }
        });
        read_slots(phis, rest);
    }

    /// Leaves a block open where the loop was, so that its `leave`s have their target and its `end` can close it.
    void unroll(Value loop, const Unrolling& counted) {
        const std::vector<Value> phis = phis_after(loop);
        out_.translate(loop);
        out_.map(loop, out_.emit(Op::begin_block));
        if (counted.is_whole) {
            for (int round = 0; round < counted.rounds; ++round)
                copy_round(loop, counted, Known::below_bound, counted.never_wraps);
            if (counted.is_exact()) return copy_round(loop, counted, Known::past_bound, false);
            repeat(phis, [&](Value /*region*/) { copy_round(loop, counted, Known::unknown, true); });
        } else if (counted.is_exact() && counted.never_wraps) {
            // Only one round of a group can be the loop's last.
            repeat(phis, [&](Value /*region*/) {
                for (int round = 0; round < counted.rounds; ++round) {
                    const bool may_end = round == counted.passes->first % counted.rounds;
                    copy_round(loop, counted, may_end ? Known::unknown : Known::below_bound, true);
                }
            });
        } else {
            repeat_groups(loop, counted, counted.rounds);
            if (counted.rounds > 8) repeat_groups(loop, counted, 4);
            repeat(phis, [&](Value /*region*/) { copy_round(loop, counted, Known::unknown, false); });
        }

        // The last loop ends only by leaving the block, but the edge that is never taken needs its feeds too.
        std::vector<std::pair<std::uint64_t, Value>> unused;
        for (const Value phi : phis_after(regions_.end(loop))) {
            unused.emplace_back(old(phi).immediate, out_.constant(old(phi).type, 0));
        }
        for (const auto& [slot, zero] : unused) out_.feed(slot, zero);
    }

    /// Feeds what the phis carry to consecutive new slots, and gives the first.
    std::uint32_t feed_new_slots(std::span<const Value> phis) {
        const std::uint32_t first = out_.kernel().slot_count;
        for (const Value phi : phis) out_.feed(out_.new_slot(), carried_[old(phi).immediate]);
        return first;
    }

    void read_slots(std::span<const Value> phis, std::uint32_t slot) {
        for (const Value phi : phis) carried_[old(phi).immediate] = out_.phi(slot++, old(phi).type);
    }

    void repeat(std::span<const Value> phis, const auto& body) {
        std::uint32_t slot = feed_new_slots(phis);
        const Value region = out_.emit(Op::begin_loop, Type::none, {}, keep_rolled);
        read_slots(phis, slot);
        body(region);
        for (const Value phi : phis) out_.feed(slot++, carried_[old(phi).immediate]);
        out_.emit(Op::end);
    }

    void copy_round(Value loop, const Unrolling& counted, Known known, bool cannot_wrap) {
        for (Value value = loop + 1; value < regions_.end(known == Known::past_bound ? counted.guard : loop); ++value) {
            if (value == counted.guard && known != Known::unknown) {
                if (known == Known::below_bound) value = regions_.end(value);
                continue;
            }
            Instruction instruction = out_.translate(value);
            const bool has_slot = instruction.op == Op::feed || instruction.op == Op::phi;
            const Value point = has_slot ? slots_.point(instruction.immediate) : no_value;
            if (point == loop) {
                if (instruction.op == Op::phi) out_.map(value, carried_[instruction.immediate]);
                if (instruction.op == Op::feed) carried_[instruction.immediate] = instruction.operands[0];
                continue;
            }
            if (loop < point && point < regions_.end(loop)) {
                std::uint32_t& slot = renamed_[instruction.immediate];
                if (slot == no_value) slot = out_.new_slot();
                instruction.immediate = slot;
            }
            if (value == counted.test && known != Known::unknown) {
                instruction = {.type = Type::boolean, .immediate = counted.goes_on_if == (known == Known::below_bound)};
            }
            instruction.no_overflow |= value == counted.next && cannot_wrap && is_signed(instruction.type);
            out_.map(value, out_.append(instruction));
        }
        for (Value value = loop + 1; value < regions_.end(loop); ++value) {
            if (old(value).op == Op::phi) renamed_[old(value).immediate] = no_value;
        }
    }

    Regions regions_;
    Slots slots_;
    Rewriter out_;
    std::vector<Value> carried_;         ///< By slot: what the loop's phi gives in the next round.
    std::vector<std::uint32_t> renamed_; ///< By slot: its stand-in in this round.
};

} // namespace

void unroll(Kernel& kernel, const std::map<Value, Unrolling>& loops) { Unroller(kernel).run(loops); }

bool unroll_loops(Kernel& kernel) { return unroll_loops_within(kernel, 400); }

bool unroll_loops_within(Kernel& kernel, int budget) {
    constexpr int most_rounds = 32;
    const Loops loops(kernel);
    std::map<Value, Unrolling> chosen;
    Value loop = no_value; // the last that began, so it holds no other if it ends
    std::int64_t cost = 0;
    for (Value value = 0; value < kernel.code.size(); cost += cost_of(kernel[value++].op)) {
        if (kernel[value].op == Op::begin_loop) loop = value, cost = -1;
        if (loop == no_value || value != loops.regions.end(loop)) continue;
        const std::optional<CountedLoop> counted = loops.counted(loop);
        if (!counted || !counted->is_exact() || kernel[loop].immediate == keep_rolled) continue;
        const std::int64_t rounds = counted->passes->first;
        if (rounds <= most_rounds && rounds * cost <= budget) chosen[loop] = {*counted, static_cast<int>(rounds), true};
    }
    if (!chosen.empty()) unroll(kernel, chosen);
    return !chosen.empty();
}

} // namespace lambent::jit
