#include "backends/src/cuda/unroll.hpp"

#include "backends/src/cuda/knob.hpp"
#include "jit/src/passes/cost.hpp"
#include "jit/src/passes/expand_support.hpp"
#include "jit/src/regions.hpp"
#include "jit/src/slots.hpp"

#include <algorithm>
#include <bit>
#include <optional>

namespace lambent::backends::cuda {
namespace {

using namespace jit;

const int most_rounds = knob("ROUNDS", 8);
const int budget = knob("BUDGET", 300); ///< For all copies of one loop's body, in cost_of's units.

/// A loop with a counter that rises by the same step in each round, and is compared with a fixed bound.
struct Counted {
    Value counter = no_value;
    Value increment = no_value;
    Value test = no_value;
    int rounds = 0; ///< To run together.
};

class Unroller {
public:
    explicit Unroller(Kernel& kernel)
        : regions_(kernel.code), slots_(kernel), out_(kernel), carried_(kernel.slot_count),
          renamed_(kernel.slot_count, no_value) {}

    void run() {
        for (Value value = 0; value < out_.old().size(); ++value) {
            Value loop = value;
            while (old(loop).op == Op::feed) ++loop;
            const std::optional<Counted> counted = old(loop).op == Op::begin_loop ? examine(loop) : std::nullopt;
            for (; value < loop; ++value) {
                if (counted) {
                    carried_[old(value).immediate] = out_.mapped(old(value).operands[0]);
                } else {
                    out_.keep(value);
                }
            }
            if (counted) {
                unroll(loop, *counted);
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

    std::optional<Counted> examine(Value loop) const {
        int cost = 1;
        std::optional<Counted> found;
        for (Value value = loop + 1; value < regions_.end(loop); ++value) {
            const Op op = old(value).op;
            // Threads that must meet could end up in different copies of the meeting place.
            const bool meets = info(op).effect == Effect::syncs || info(op).effect == Effect::gathers;
            cost += cost_of(op);
            if (op == Op::begin_loop || meets || 2 * cost > budget) return std::nullopt;
            if (!found && (op == Op::less || op == Op::less_equal)) found = as_test(loop, value);
        }
        if (found) found->rounds = std::min<int>(most_rounds, std::bit_floor<unsigned>(budget / cost));
        return found;
    }

    std::optional<Counted> as_test(Value loop, Value test) const {
        const auto [bound, counter] = std::minmax(old(test).operands[0], old(test).operands[1]);
        const Instruction& phi = old(counter);
        if (bound > loop || phi.op != Op::phi || !is_integer(phi.type) || slots_.point(phi.immediate) != loop) {
            return std::nullopt;
        }
        const std::span<const Value> feeds = slots_.feeds(phi.immediate);
        const Value increment = old(feeds.back()).operands[0];
        if (feeds.size() != 2 || old(increment).op != Op::add) return std::nullopt;
        const auto [step, source] = std::minmax(old(increment).operands[0], old(increment).operands[1]);
        const bool falls = old(step).op == Op::constant && integer_value(phi.type, old(step).immediate) <= 0;
        if (step > loop || source != counter || falls) return std::nullopt;
        return Counted{counter, increment, test};
    }

    /// The operand of a test or an increment that is not the counter.
    Value fixed_operand(Value value) const { return std::min(old(value).operands[0], old(value).operands[1]); }

    /// Whether the counter is known to meet its bound exactly after a multiple of the rounds.
    bool divides_evenly(const Counted& counted) const {
        const Value start = old(slots_.feeds(old(counted.counter).immediate).front()).operands[0];
        std::array<std::int64_t, 3> numbers{};
        for (std::size_t index = 0;
             const Value value : {start, fixed_operand(counted.test), fixed_operand(counted.increment)}) {
            numbers[index] = integer_value(old(value).type, old(value).immediate);
            if (old(value).op != Op::constant || numbers[index] < 0 || numbers[index++] > small_limit) return false;
        }
        const auto [first, bound, step] = numbers;
        const bool is_strict = (old(counted.test).op == Op::less) == (old(counted.test).operands[0] == counted.counter);
        const Value guard = counted.test + 1;
        const bool ends_loop = old(guard).op == Op::begin_if && old(guard).operands[0] == counted.test &&
                               old(counted.test).operands[1] == counted.counter &&
                               regions_.parent(guard) == slots_.point(old(counted.counter).immediate) &&
                               old(regions_.middle(guard) - 1).op == Op::leave;
        return is_strict && ends_loop && (bound - first) % (step * counted.rounds) == 0;
    }

    /// While the counter is below this, it stays below its bound for all the rounds.
    Value limit_of(const Counted& counted) {
        const Type type = old(counted.counter).type;
        const Value step = out_.mapped(fixed_operand(counted.increment));
        const Value lowest = out_.constant(type, is_signed(type) ? std::uint64_t{1} << ((8 * size_of(type)) - 1) : 0);
        const Value span = compute_with(out_, Op::multiply, step, counted.rounds - 1);
        const Value bound = out_.mapped(fixed_operand(counted.test));
        const Value limit =
            out_.compute(Op::subtract, {out_.compute(Op::max, {bound, out_.compute(Op::add, {lowest, span})}), span});
        const Value is_modest = compute_with(out_, Op::less, out_.cast(bits_type(type), step), small_limit / most_rounds);
        return out_.select(is_modest, limit, lowest);
    }

    /// Leaves a block open where the loop was, so that its `leave`s have their target and its `end` can close it.
    void unroll(Value loop, const Counted& counted) {
        const std::vector<Value> phis = phis_after(loop);
        out_.translate(loop);
        out_.map(loop, out_.emit(Op::begin_block));
        const bool has_rest = !divides_evenly(counted);
        if (has_rest) {
            const Value limit = limit_of(counted);
            std::uint32_t rest = 0;
            repeat(phis, [&](Value region) {
                const Value counter = carried_[old(counted.counter).immediate];
                out_.emit(Op::begin_if, Type::none, {out_.compute(Op::less_equal, {limit, counter})});
                rest = feed_new_slots(phis);
                out_.emit(Op::leave, Type::none, {region});
                out_.emit(Op::end);
                for (int round = 0; round < counted.rounds; ++round) {
                    copy_round(loop, counted, false, round + 1 < counted.rounds);
                }
            });
            read_slots(phis, rest);
        }
        repeat(phis, [&](Value /*region*/) {
            copy_round(loop, counted, true, !has_rest);
            for (int round = 1; !has_rest && round < counted.rounds; ++round) copy_round(loop, counted, false, true);
        });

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
        const Value region = out_.emit(Op::begin_loop);
        read_slots(phis, slot);
        body(region);
        for (const Value phi : phis) out_.feed(slot++, carried_[old(phi).immediate]);
        out_.emit(Op::end);
    }

    /// Unless it `tests`, the counter is known to be below its bound. If `stays_below`, its increment cannot wrap.
    void copy_round(Value loop, const Counted& counted, bool tests, bool stays_below) {
        for (Value value = loop + 1; value < regions_.end(loop); ++value) {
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
            if (value == counted.test && !tests) {
                instruction = {.type = Type::boolean, .immediate = old(value).operands[0] == counted.counter};
            }
            instruction.no_overflow |= value == counted.increment && stays_below && is_signed(instruction.type);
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

void unroll_rounds(Kernel& kernel) { Unroller(kernel).run(); }

} // namespace lambent::backends::cuda
