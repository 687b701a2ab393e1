#include "jit/src/passes/derivatives/owners.hpp"

#include "jit/src/passes/derivatives/traffic.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace lambent::jit::derivatives {
namespace {

using Wide = __int128_t;

/// Factors and bounds stay within this, so that nothing here overflows.
constexpr std::int64_t modest = std::int64_t{1} << 40;

bool is_modest(Wide number) { return -modest <= number && number <= modest; }

Kernel with_numbers(Kernel kernel, const Givens* givens) {
    for (Parameter& parameter : kernel.parameters) {
        if (givens == nullptr || parameter.source >= givens->numbers.size() || !givens->numbers[parameter.source])
            continue;
        parameter.lowest = parameter.highest = *givens->numbers[parameter.source];
    }
    if (givens != nullptr && !kernel.is_grid())
        kernel.small_extent = *std::ranges::max_element(std::span(givens->size).first(kernel.rank)) <= small_limit;
    return kernel;
}

} // namespace

Owners::Owners(const Kernel& kernel, const Givens* givens)
    : givens_(givens), kernel_(with_numbers(kernel, givens)), ancestry_(kernel_, givens), ranges_(find_ranges(kernel_)),
      loops_(kernel_, ranges_) {}

bool Owners::is_fixed(Value value, Question question) const {
    return ancestry_.is_settled_by(value, question.loop) && (ancestry_.coordinates(value) & question.coordinates) == 0;
}

std::int64_t Owners::extent_of(int coordinate) const {
    if (kernel_.is_grid() && coordinate < Ancestry::first_block_axis) return kernel_.block.at(coordinate);
    return givens_ != nullptr ? givens_->size.at(coordinate % Ancestry::first_block_axis) : modest;
}

Owners::Term Owners::term_for(Value value, Question question) const {
    if (is_fixed(value, question)) return {Role::fixed};
    if (kernel_[value].inputs().empty() && ancestry_.coordinates(value) != 0)
        return {Role::asked, 0, {{0, extent_of(std::countr_zero(ancestry_.coordinates(value))) - 1}}};
    const Range& range = ranges_[value];
    return range.within(-modest, modest) ? Term{Role::free, 0, {{range.lowest, range.highest}}} : Term{};
}

bool Owners::add_counter(Sum& sum, Value phi, std::int64_t factor, Value access, Question question) const {
    const std::optional<Counter> counter = loops_.counter(phi);
    if (!counter || kernel_[counter->next].op != Op::add) return false;
    const std::optional<std::int64_t> step = ancestry_.number(counter->step);
    const Value loop = loops_.regions.parent(phi);
    if (!step || !is_modest(Wide{*step} * factor) || !loops_.regions.contains(loop, access)) return false;
    Term round{loop == question.loop ? Role::asked : Role::free};
    if (const std::optional<Trip> known = trip(loop))
        round.bounds = {0, std::max<std::int64_t>(known->most - (known->guard < access ? 1 : 0), 0)};
    else if (const std::optional<CountedLoop> counted = loops_.counted(loop); counted && counted->passes)
        round.bounds = {0, std::max<std::int64_t>(counted->passes->second - (counted->guard < access ? 1 : 0), 0)};
    sum.terms.try_emplace(ancestry_.name(loop), round).first->second.factor += *step * factor;
    sum.may_wrap |= !kernel_[counter->next].no_overflow;
    add(sum, counter->start, factor, access, question);
    return true;
}

void Owners::add(Sum& sum, Value value, std::int64_t factor, Value access, Question question) const {
    const Instruction& made = kernel_[value];
    const auto [a, b, c, d] = made.operands;
    if (const auto number = ancestry_.number(value); number && is_modest(Wide{*number} * factor)) {
        sum.constant += *number * factor;
        return;
    }
    const auto scaled = [&](Value operand, Value by) {
        const std::optional<std::int64_t> number = ancestry_.number(by);
        if (!number || !is_modest(Wide{*number} * factor)) return false;
        add(sum, operand, *number * factor, access, question);
        return true;
    };
    const bool is_open = size_of(made.type) >= 4 && --sum.budget > 0;
    sum.may_wrap |= !is_signed(made.type);
    if (is_open && (made.op == Op::add || made.op == Op::subtract)) {
        add(sum, a, factor, access, question);
        return add(sum, b, made.op == Op::add ? factor : -factor, access, question);
    }
    if (is_open && made.op == Op::negate) return add(sum, a, -factor, access, question);
    if (is_open && made.op == Op::multiply && (scaled(a, b) || scaled(b, a))) return;
    if (is_open && made.op == Op::cast && is_integer(kernel_[a].type)) {
        sum.may_wrap |= size_of(made.type) < size_of(kernel_[a].type);
        return add(sum, a, factor, access, question);
    }
    if (is_open && !is_fixed(value, question) && add_counter(sum, value, factor, access, question)) return;
    sum.terms.try_emplace(ancestry_.name(value), term_for(value, question)).first->second.factor += factor;
}

/// The leading axes of the view that all the accesses go through.
std::vector<Owners::Axis> Owners::common_axes(std::span<const Value> accesses, Question question) const {
    std::vector<Axis> axes;
    std::vector<std::vector<std::int64_t>> views;
    for (const Value access : accesses) {
        const Access& where = kernel_[access].access;
        const Givens::Array* array = array_given(kernel_.buffers[where.buffer], givens_);
        const std::vector<Value> chain = ancestry_.chain(access);
        if (chain.empty() || (array != nullptr && array->is_tangled)) return {};
        const Value root = kernel_[chain.front()].operands[0];
        if (!is_fixed(root, question)) return {};
        // The bytes that the offset counts in at the start of the chain.
        std::int64_t unit = where.scale;
        for (const Value link : chain) {
            if (kernel_[link].op == Op::multiply) unit *= ancestry_.number(kernel_[link].operands[1]).value_or(0);
        }
        std::vector<std::int64_t> view{where.buffer, unit, ancestry_.name(root)};
        std::size_t count = 0;
        for (const Value link : chain) {
            const bool is_axis = kernel_[link].op == Op::subscript;
            const auto layout = kernel_[link].inputs().subspan(is_axis ? 2 : 1);
            if (!std::ranges::all_of(layout, [&](Value operand) { return is_fixed(operand, question); })) break;
            view.push_back(-static_cast<std::int64_t>(kernel_[link].op));
            for (const Value operand : layout) view.push_back(ancestry_.name(operand));
            if (!is_axis) continue;
            if (access == accesses.front()) {
                views.push_back(view);
                axes.emplace_back();
            }
            if (count == axes.size() || views[count] != view) break;
            add(axes[count++].emplace_back(), kernel_[link].operands[1], 1, access, question);
        }
        axes.resize(count);
    }
    return axes;
}

/// Two indices differ by a multiple of the asked term's factor, by low terms, and by a multiple of what divides the
/// high ones. They are equal only if the asked term is, provided that none of those three can reach the next.
bool Owners::gives_away(const Axis& axis, std::uint32_t name, const std::set<std::uint32_t>& known) {
    const auto shared_part = [&](const Sum& sum) {
        std::map<std::uint32_t, std::int64_t> factors;
        for (const auto& [other, term] : sum.terms) {
            if (term.role == Role::fixed || other == name || known.contains(other)) factors[other] = term.factor;
        }
        return factors;
    };
    const Term& asked = axis.front().terms.at(name);
    const Wide unit = std::abs(asked.factor), endless = Wide{modest} * modest * modest;
    const auto width = [&](const Term& term) {
        return term.bounds ? Wide{std::abs(term.factor)} * (term.bounds->second - term.bounds->first) : endless;
    };
    const auto works = [&](bool constants_are_low) {
        Wide lowest = endless, highest = -endless;
        std::int64_t divisor = 0;
        for (const Sum& sum : axis) {
            const std::int64_t moved = sum.constant - axis.front().constant;
            if (!constants_are_low) divisor = std::gcd(divisor, moved);
            Wide low = constants_are_low ? moved : 0, high = low, whole = std::abs(moved);
            for (const auto& [other, term] : sum.terms) {
                if (term.role == Role::fixed || known.contains(other) || term.factor == 0) continue;
                whole += width(term);
                if (other == name) continue;
                if (std::abs(term.factor) >= unit) {
                    divisor = std::gcd(divisor, term.factor);
                    continue;
                }
                if (!term.bounds) return false;
                const Wide least = Wide{term.factor} * (term.factor > 0 ? term.bounds->first : term.bounds->second);
                low += least;
                high += least + width(term);
            }
            if (shared_part(sum) != shared_part(axis.front()) || (sum.may_wrap && whole >= small_limit / 2))
                return false;
            lowest = std::min(lowest, low);
            highest = std::max(highest, high);
        }
        return highest - lowest < unit && (divisor == 0 || divisor > highest - lowest + width(asked));
    };
    return works(true) || works(false);
}

std::set<std::uint32_t> Owners::given_away(const std::vector<Axis>& axes) {
    std::set<std::uint32_t> known;
    for (bool is_growing = true; std::exchange(is_growing, false);) {
        for (const Axis& axis : axes) {
            for (const auto& [name, term] : axis.front().terms) {
                if (term.role == Role::asked && !known.contains(name) && gives_away(axis, name, known))
                    is_growing = known.insert(name).second;
            }
        }
    }
    return known;
}

bool Owners::threads_keep_apart(std::span<const Value> accesses) const {
    const Space space = kernel_.buffers[kernel_[accesses.front()].access.buffer].space;
    if (space == Space::local) return true;
    Question question;
    for (int axis = 0; axis < (kernel_.is_grid() ? 3 : kernel_.rank); ++axis) {
        if (extent_of(axis) > 1) question.coordinates |= 1U << axis;
        const int of_block = Ancestry::first_block_axis + axis;
        if (kernel_.is_grid() && space == Space::global && extent_of(of_block) > 1)
            question.coordinates |= 1U << of_block;
    }
    Ancestry::Coordinates told = 0;
    for (const std::uint32_t name : given_away(common_axes(accesses, question))) told |= ancestry_.coordinates(name);
    return told == question.coordinates;
}

bool Owners::rounds_keep_apart(Value loop, std::span<const Value> accesses) const {
    return given_away(common_axes(accesses, {.loop = loop})).contains(ancestry_.name(loop));
}

bool Owners::differ(Value a, Value b) const {
    const auto factors = [](const Sum& sum) {
        std::map<std::uint32_t, std::int64_t> all;
        for (const auto& [name, term] : sum.terms) all[name] = term.factor;
        return all;
    };
    return std::ranges::any_of(common_axes(std::array{a, b}, {.loop = no_value}), [&](const Axis& axis) {
        const std::int64_t gap = std::abs(axis[0].constant - axis[1].constant);
        return factors(axis[0]) == factors(axis[1]) && gap != 0 && gap < small_limit;
    });
}

} // namespace lambent::jit::derivatives
