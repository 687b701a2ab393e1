#include "jit/src/passes/derivatives/gather.hpp"

#include "jit/src/passes/derivatives/emit.hpp"
#include "jit/src/passes/derivatives/rules.hpp"
#include "jit/src/passes/derivatives/shifts.hpp"
#include "jit/src/passes/derivatives/traffic.hpp"
#include "jit/src/passes/passes.hpp"
#include "jit/src/waits.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace lambent::jit::derivatives {
namespace {

/// The kernel is copied for each neighbour, so there must not be too many of those, nor too much of it.
constexpr std::size_t most_neighbours = 128, most_instructions = 400'000;

/// An atomic sum takes about as long as this many operations on reals.
constexpr int atomic_cost = 60;

using Distance = std::array<std::int64_t, max_rank>;

/// An atomic sum whose element lies a few known distances from its item.
struct Sum {
    std::array<Value, max_rank> indices{}; ///< By the item's axis.
    std::array<Shifts, max_rank> shifts{};
    std::vector<std::int64_t> view{};  ///< The layout that it goes through, and which of its axes follow the item.
    std::vector<std::int64_t> plane{}; ///< Its other indices, and its member.
    std::vector<std::optional<std::int64_t>> place{}; ///< The same as numbers, where those are known.

    bool reaches(const Distance& distance, int rank) const {
        for (int axis = 0; axis < rank; ++axis) {
            if (!shifts[axis].distances.contains(distance[axis])) return false;
        }
        return true;
    }
};

class Gatherer {
public:
    Gatherer(const Kernel& reverse, const Givens& givens)
        : old_(reverse), givens_(givens), rank_(reverse.rank), ancestry_(old_, &givens), regions_(old_.code) {
        const Traffic traffic(old_, regions_, {0, static_cast<Value>(old_.code.size())}, nullptr);
        for (const auto& [buffer, accesses] : traffic.accesses()) {
            const Givens::Array* array = array_given(old_.buffers[buffer], &givens);
            const auto is_plain_sum = [&](Value access) {
                return old_[access].op == Op::atomic_add && !traffic.is_in_loop(access);
            };
            if (array != nullptr && !array->is_tangled && std::ranges::all_of(accesses, is_plain_sum)) take(accesses);
        }
    }

    std::set<std::uint32_t> run(Pullback& pullback) {
        if (!sums_.empty()) gather(pullback);
        if (!pullback.gathering && sole_.empty()) return {};
        std::set<std::uint32_t> apart;
        Rewriter rest(*pullback.reverse);
        for (Value value = 0; value < old_.code.size(); ++value) {
            const Instruction sum = rest.translate(value);
            if (sole_.contains(value)) {
                add_plainly(rest, sum, sum.operands[0], sum.operands[1]);
                apart.insert(sum.access.buffer);
            } else if (!pullback.gathering || !sums_.contains(value)) {
                rest.keep(value);
            }
        }
        tidy(*pullback.reverse);
        return apart;
    }

private:
    /// It makes no kernel if the neighbours would repeat more work than the atomic sums cost.
    void gather(Pullback& pullback) {
        Kernel& kernel = pullback.gathering.emplace(old_);
        fill(kernel, pullback.gathering_size);
        tidy(kernel);
        const auto arithmetic = [](const Kernel& whole) {
            int total = 0;
            for (const Instruction& instruction : whole.code) total += is_real(instruction.type) ? 1 : 0;
            return total;
        };
        if (arithmetic(kernel) > arithmetic(old_) + (atomic_cost * std::ssize(sums_))) pullback.gathering.reset();
    }

    void fill(Kernel& kernel, std::array<std::int64_t, max_rank>& size) {
        Rewriter out(kernel);
        for (int axis = 0; axis < rank_; ++axis) {
            std::int64_t lowest = small_limit, highest = 0;
            for (const auto& [value, sum] : sums_) {
                lowest = std::min(lowest, sum.shifts[axis].lowest);
                highest = std::max(highest, sum.shifts[axis].highest);
            }
            // Packets are best when they start where rows do.
            lowest = std::clamp<std::int64_t>(lowest, 0, highest) / warp_size * warp_size;
            size[axis] = highest - lowest + 1;
            last_place_[axis] = highest;
            place_[axis] = compute_with(out, Op::add, out.emit(Op::item_index, Type::i64, {}, axis), lowest);
            extents_[axis] = add_parameter(out, {.type = Type::i64, .source = static_cast<std::uint32_t>(axis)});
        }
        for (const auto& [value, sum] : sums_) {
            const Type type = old_[value].type;
            const auto [total, is_new] = totals_.try_emplace(sum.plane, value, Variable(out, type));
            if (is_new) total->second.second.write(no_change(out, type));
        }
        for (const Distance& distance : distances_) ask_neighbour(out, distance);
        for (const auto& [plane, total] : totals_) deliver(out, total.first, total.second.read());
    }

    std::optional<Sum> as_sum(Value access) const {
        const Access& where = old_[access].access;
        const std::vector<Value> chain = ancestry_.chain(access);
        if (chain.empty() || !ancestry_.is_uniform(old_[chain.front()].operands[0])) return std::nullopt;
        Sum sum{.view = {where.scale, ancestry_.name(old_[chain.front()].operands[0])},
                .plane = {where.buffer, where.offset, static_cast<int>(old_[access].type)},
                .place = {where.offset / size_of(old_[access].type)}};
        Ancestry::Coordinates followed = 0;
        for (const Value link : chain) {
            const bool is_axis = old_[link].op == Op::subscript;
            for (const Value operand : old_[link].inputs().subspan(is_axis ? 2 : 1)) {
                if (!ancestry_.is_uniform(operand)) return std::nullopt;
                sum.view.push_back(ancestry_.name(operand));
            }
            const Value index = old_[link].operands[1];
            const Ancestry::Coordinates own = ancestry_.coordinates(index);
            sum.view.insert(sum.view.end(), {static_cast<int>(old_[link].op), own});
            if (ancestry_.is_uniform(index)) {
                sum.plane.push_back(ancestry_.name(index));
                sum.place.push_back(ancestry_.number(index));
                continue;
            }
            if (!ancestry_.is_settled_by(index) || !std::has_single_bit(own) || (followed & own) != 0)
                return std::nullopt;
            followed |= own;
            const int axis = std::countr_zero(own);
            const std::optional<Shifts> shifts = find_shifts(old_, ancestry_, index, givens_.size[axis]);
            if (!shifts) return std::nullopt;
            sum.indices[axis] = index;
            sum.shifts[axis] = *shifts;
        }
        return std::popcount(followed) == rank_ ? std::optional(sum) : std::nullopt;
    }

    /// Whether each sum has a plane to itself, and each item an element of that: as in streaming, or a shift that
    /// wraps.
    bool never_meet(const std::map<Value, Sum>& sums) const {
        const auto differ = [](const auto& a, const auto& b) { return a && b && *a != *b; };
        for (const auto& [access, sum] : sums) {
            if (!std::ranges::all_of(sum.shifts, &Shifts::is_one_to_one)) return false;
            for (auto other = sums.begin(); other->first != access; ++other) {
                if (old_[other->first].type != old_[access].type ||
                    std::ranges::equal(sum.place, other->second.place, std::not_fn(differ)))
                    return false;
            }
        }
        return true;
    }

    /// All the sums of a buffer, or none.
    void take(std::span<const Value> accesses) {
        std::map<Value, Sum> sums;
        for (const Value access : accesses) {
            const std::optional<Sum> sum = as_sum(access);
            if (!sum || (!sums.empty() && sums.begin()->second.view != sum->view)) return;
            sums.emplace(access, *sum);
        }
        if (never_meet(sums)) return sole_.insert(accesses.begin(), accesses.end());
        std::set<Distance> distances = distances_;
        for (const auto& [access, sum] : sums) {
            std::vector<Distance> own(1);
            for (int axis = 0; axis < rank_ && own.size() <= most_neighbours; ++axis) {
                for (Distance distance : std::exchange(own, {})) {
                    for (const std::int64_t along : sum.shifts[axis].distances)
                        own.emplace_back(distance)[axis] = along;
                }
            }
            distances.insert(own.begin(), own.end());
            if (distances.size() > std::min(most_neighbours, most_instructions / old_.code.size())) return;
        }
        sums_.merge(sums);
        distances_ = std::move(distances);
    }

    /// Whether `0 <= index < extent`, in the form that bounds are proved from.
    static Value is_within(Builder& out, Value condition, Value index, Value extent) {
        const Value is_natural = out.compute(Op::less_equal, {out.integer(Type::i64, 0), index});
        return out.compute(Op::bit_and,
                           {condition, out.compute(Op::bit_and, {is_natural, out.compute(Op::less, {index, extent})})});
    }

    void ask_neighbour(Rewriter& out, const Distance& distance) const {
        std::array<Value, max_rank> item{};
        Value exists = out.constant(Type::boolean, 1);
        for (int axis = 0; axis < rank_; ++axis) {
            item[axis] = compute_with(out, Op::add, place_[axis], -distance[axis]);
            exists = is_within(out, exists, item[axis], extents_[axis]);
        }
        const std::uint32_t slots = std::exchange(out.kernel().slot_count, out.kernel().slot_count + old_.slot_count);
        out.emit(Op::begin_if, Type::none, {exists});
        for (Value value = 0; value < old_.code.size(); ++value) {
            Instruction instruction = out.translate(value);
            const Op op = instruction.op;
            if (op == Op::feed || op == Op::phi) instruction.immediate += slots;
            if (op == Op::item_index)
                out.map(value, item[instruction.immediate]);
            else if (!is_write(op) || old_.buffers[instruction.access.buffer].space == Space::local)
                out.map(value, out.append(instruction));
            else if (sums_.contains(value) && sums_.at(value).reaches(distance, rank_))
                add_if_meant(out, sums_.at(value), instruction.operands[1]);
        }
        out.emit(Op::end);
    }

    void add_if_meant(Rewriter& out, const Sum& sum, Value term) const {
        const Variable& total = totals_.at(sum.plane).second;
        Value added = out.compute(Op::add, {total.read(), term});
        for (int axis = 0; axis < rank_; ++axis) {
            if (sum.shifts[axis].distances.size() == 1) continue;
            added =
                out.select(out.compute(Op::equal, {out.mapped(sum.indices[axis]), place_[axis]}), added, total.read());
        }
        total.write(added);
    }

    /// Whether some item's place lies outside the axis of a subscript.
    bool may_miss(const Instruction& subscript) const {
        const Ancestry::Coordinates own = ancestry_.coordinates(subscript.operands[1]);
        const std::int64_t last =
            own != 0 ? last_place_[std::countr_zero(own)] : ancestry_.number(subscript.operands[1]).value_or(-1);
        return last < 0 || last >= ancestry_.number(subscript.operands[3]).value_or(0);
    }

    /// Adds a total to the element that an access would name if its item's indices were this item's place.
    void deliver(Rewriter& out, Value access, Value total) const {
        for (Value value = 0; value < access; ++value) {
            if (ancestry_.is_uniform(value)) out.keep(value);
        }
        Value exists = out.constant(Type::boolean, 1), offset = no_value;
        for (const Value link : ancestry_.chain(access)) {
            Instruction instruction = out.translate(link);
            const Ancestry::Coordinates own = ancestry_.coordinates(old_[link].operands[1]);
            if (offset != no_value) instruction.operands[0] = offset;
            if (own != 0) instruction.operands[1] = place_[std::countr_zero(own)];
            if (instruction.op == Op::subscript && may_miss(old_[link]))
                exists = is_within(out, exists, instruction.operands[1], instruction.operands[3]);
            offset = out.append(instruction);
        }
        when(out, exists, [&] { add_plainly(out, old_[access], offset, total); });
    }

    const Kernel old_;
    const Givens& givens_;
    const int rank_;
    const Ancestry ancestry_;
    const Regions regions_;
    std::map<Value, Sum> sums_;
    std::set<Value> sole_; ///< The sums that need be neither atomic nor gathered.
    std::set<Distance> distances_;
    std::array<Value, max_rank> place_{}, extents_{};
    Distance last_place_{};
    std::map<std::vector<std::int64_t>, std::pair<Value, Variable>> totals_; ///< By plane, with one of its accesses.
};

} // namespace

std::set<std::uint32_t> gather_sums(Pullback& pullback, const Givens& givens) {
    return Gatherer(*pullback.reverse, givens).run(pullback);
}

} // namespace lambent::jit::derivatives
