#include "jit/src/passes/derivatives/segments.hpp"

#include "jit/src/passes/derivatives/emit.hpp"
#include "jit/src/passes/derivatives/owners.hpp"
#include "jit/src/passes/derivatives/traffic.hpp"

#include <algorithm>

namespace lambent::jit::derivatives {
namespace {

Access add_verdict(Kernel& kernel) {
    kernel.buffers.push_back({.source = source_for(Part::disorder, 0)});
    return {static_cast<std::uint32_t>(kernel.buffers.size() - 1), 4, 4};
}

class Segments {
public:
    Segments(const Kernel& kernel, const Givens& givens)
        : old_(kernel), regions_(old_.code), ancestry_(old_, &givens), owners_(old_, &givens),
          is_early_(old_.code.size()) {
        for (Value value = 0; value < old_.code.size() && old_[value].op != Op::exit; ++value) {
            const Instruction& made = old_[value];
            const bool is_given = made.op == Op::load && old_.buffers[made.access.buffer].space == Space::global &&
                                  part_of(old_.buffers[made.access.buffer].source) == Part::before;
            is_early_[value] = regions_.parent(value) == no_value &&
                               (info(made.op).effect == Effect::none || is_given) &&
                               std::ranges::all_of(made.inputs(), [&](Value operand) { return is_early_[operand]; });
        }
        const Traffic traffic(old_, regions_, {0, static_cast<Value>(old_.code.size())}, nullptr);
        for (const auto& [buffer, accesses] : traffic.accesses()) {
            const Givens::Array* array = array_given(old_.buffers[buffer], &givens);
            if (array != nullptr && !array->is_tangled) take(accesses, traffic.reach(accesses.front()));
        }
    }

    bool empty() const { return sums_.empty(); }

    Kernel survey() const {
        Kernel kernel = old_;
        Rewriter out(kernel);
        const Access verdict = add_verdict(kernel);
        const Value own = out.emit(Op::item_index, Type::i64);
        const Value last = compute_with(out, Op::add, add_parameter(out, {.type = Type::i64, .source = 0}), -1);
        const auto mine = bounds_of(out, own);
        const auto next = bounds_of(out, out.compute(Op::min, {compute_with(out, Op::add, own, 1), last}));
        for (std::size_t k = 0; k < mine.size(); ++k) {
            const Value intrudes = out.compute(Op::bit_and, {out.compute(Op::less, {own, last}),
                                                             out.compute(Op::less, {next[k].first, mine[k].second})});
            when(out, out.compute(Op::bit_or, {intrudes, out.compute(Op::less, {mine[k].second, mine[k].first})}), [&] {
                out.access(Op::atomic_max, Type::i32, verdict, {out.integer(Type::i64, 0), out.integer(Type::i32, 1)});
            });
        }
        return kernel;
    }

    void relax(Kernel& kernel) const {
        Rewriter out(kernel);
        const Value disorder = out.access(Op::load, Type::i32, add_verdict(kernel), {out.integer(Type::i64, 0)});
        const Value is_ordered = compute_with(out, Op::equal, disorder, 0);
        for (Value value = 0; value < old_.code.size(); ++value) {
            if (!sums_.contains(value)) {
                out.keep(value);
                continue;
            }
            const Instruction sum = out.translate(value);
            out.emit(Op::begin_if, Type::none, {is_ordered});
            add_plainly(out, sum, sum.operands[0], sum.operands[1]);
            out.emit(Op::begin_else);
            out.append(sum);
            out.emit(Op::end);
        }
    }

private:
    /// All the accesses of a buffer, if they are sums to the element that a loop's counter names.
    void take(std::span<const Value> accesses, Span loop) {
        const std::optional<Trip> trip =
            old_[loop.begin].op == Op::begin_loop ? owners_.trip(loop.begin) : std::nullopt;
        if (!trip || trip->stride < 0 || trip->reaches_bound || trip->is_flipped || !is_early_[trip->start] ||
            !is_early_[trip->bound] || ancestry_.is_settled_by(trip->start)) {
            return;
        }
        const Instruction& first = old_[accesses.front()];
        const auto is_alike = [&](Value access) {
            const Instruction& sum = old_[access];
            return sum.op == Op::atomic_add && loop.contains(access) && access > regions_.end(trip->guard) &&
                   sum.access.scale == first.access.scale &&
                   ancestry_.name(sum.operands[0]) == ancestry_.name(first.operands[0]);
        };
        if (!std::ranges::all_of(accesses, is_alike) || !follows(accesses.front(), trip->phi)) return;
        sums_.insert(accesses.begin(), accesses.end());
        trips_.try_emplace(loop.begin, *trip);
    }

    /// Whether the counter is one of an access's subscripts, and nothing else moves its element.
    bool follows(Value access, Value counter) const {
        const std::vector<Value> chain = ancestry_.chain(access);
        if (chain.empty() || !ancestry_.is_uniform(old_[chain.front()].operands[0])) return false;
        int followed = 0;
        for (const Value link : chain) {
            const Value index = old_[link].operands[1];
            const bool is_counter =
                old_[link].op == Op::subscript &&
                (index == counter || (old_[index].op == Op::cast && old_[index].operands[0] == counter));
            followed += is_counter ? 1 : 0;
            if (!std::ranges::all_of(old_[link].inputs().subspan(is_counter ? 2 : 1),
                                     [&](Value operand) { return ancestry_.is_uniform(operand); }))
                return false;
        }
        return followed > 0;
    }

    /// Where each loop starts and ends for an item.
    std::vector<std::pair<Value, Value>> bounds_of(Rewriter& out, Value item) const {
        for (Value value = 0; value < old_.code.size(); ++value) {
            if (is_early_[value])
                out.map(value, old_[value].op == Op::item_index ? item : out.append(out.translate(value)));
        }
        std::vector<std::pair<Value, Value>> bounds;
        bounds.reserve(trips_.size());
        for (const auto& [loop, trip] : trips_) bounds.emplace_back(out.mapped(trip.start), out.mapped(trip.bound));
        return bounds;
    }

    const Kernel old_;
    const Regions regions_;
    const Ancestry ancestry_;
    const Owners owners_;
    std::vector<bool> is_early_; ///< By value: every item computes it, from what the launch was given.
    std::set<Value> sums_;
    std::map<Value, Trip> trips_; ///< By loop.
};

} // namespace

std::optional<Kernel> survey_segments(Kernel& kernel, const Givens& givens) {
    if (!givens.crowd.has_slow_atomics || kernel.rank != 1 || !uses(kernel, Op::begin_loop) ||
        !uses(kernel, Op::atomic_add))
        return std::nullopt;
    const Segments segments(kernel, givens);
    if (segments.empty()) return std::nullopt;
    Kernel survey = segments.survey();
    tidy(survey);
    segments.relax(kernel);
    tidy(kernel);
    return survey;
}

} // namespace lambent::jit::derivatives
