#include "jit/src/conditions.hpp"

#include <algorithm>
#include <bit>

namespace lambent::jit {
namespace {

__extension__ using Wide = __int128;
using Kind = Term::Kind;

constexpr Bounds nothing{{1, 0}};

Bounds truth(bool holds) { return {{holds ? 1 : 0, 1}}; }

/// Those of `bounds` from `low` to `high`. A u64 of which nothing is known has to get an upper bound to get any.
Bounds confined(Type type, Bounds bounds, Wide low, Wide high) {
    Range& range = bounds.range;
    const Range most = limits(type);
    if (!is_ordered(type, range) && high > most.highest) return bounds;
    low = std::max<Wide>({low, range.lowest, most.lowest});
    high = std::min<Wide>({high, range.highest, most.highest});
    const Wide below_unit = (Wide{1} << std::min(range.zero_bits, 64)) - 1;
    low = (low + below_unit) & ~below_unit;
    high &= ~below_unit;
    if (low > high) return nothing;
    range.lowest = static_cast<std::int64_t>(low);
    range.highest = static_cast<std::int64_t>(high);
    return bounds;
}

constexpr Wide far = Wide{1} << 100;

Bounds computed(const Term& term, const Bounds& a, const Bounds& b) {
    const Op op = term.op;
    const Range range =
        range_of({.op = op, .type = term.type, .no_overflow = term.no_overflow}, term.from, a.range, b.range);
    if (op == Op::cast) return {range, a.may_wrap && term.from == Type::i32 && term.type == Type::i64};
    const bool is_direct = op == Op::add || op == Op::subtract || op == Op::multiply || op == Op::negate;
    return {range, is_direct && is_signed(term.type) && (!range.exact || a.may_wrap || b.may_wrap)};
}

Bounds difference(const Term& term, const Bounds& a, const Bounds& b) {
    const Wide most = Wide{a.range.highest} - b.range.lowest;
    if (!is_ordered(term.type, a.range) || !is_ordered(term.type, b.range) || most > limits(term.type).highest) {
        return {whole(term.type), true};
    }
    const Range all{0, limits(term.type).highest, std::min(a.range.zero_bits, b.range.zero_bits)};
    const Wide least = std::max<Wide>(term.number, Wide{a.range.lowest} - b.range.highest);
    return confined(term.type, {all, a.may_wrap || b.may_wrap}, least, most);
}

Bounds unequal(Type type, const Bounds& a, const Bounds& b) {
    if (!b.is_point() || !is_ordered(type, a.range)) return a;
    const Wide low = a.range.lowest, high = a.range.highest, gone = b.range.lowest;
    return confined(type, a, low + (low == gone ? 1 : 0), high - (high == gone ? 1 : 0));
}

/// The conversion does not narrow, so no two numbers become the same.
Bounds before_cast(const Term& term, const Bounds& a, const Range& result) {
    const int bytes = size_of(term.type);
    const bool keeps_all = size_of(term.from) > bytes && (is_signed(term.from) || !is_signed(term.type));
    const bool keeps_these = result.within(0, std::numeric_limits<std::int64_t>::max() >> (64 - (8 * bytes)));
    return keeps_all || keeps_these ? confined(term.type, a, result.lowest, result.highest) : a;
}

Bounds before_sum(const Term& term, const Bounds& a, const Range& b, const Range& result) {
    const Type type = term.type;
    if (!is_ordered(type, a.range) || !is_ordered(type, b) || !is_ordered(type, result) ||
        !range_of({.op = term.op, .type = type}, type, a.range, b).exact) {
        return a;
    }
    return term.op == Op::add ? confined(type, a, Wide{result.lowest} - b.highest, Wide{result.highest} - b.lowest)
                              : confined(type, a, Wide{result.lowest} + b.lowest, Wide{result.highest} + b.highest);
}

Bounds onward(const Term& term, const Range& start, const Range& step) {
    const Range most = limits(term.type);
    if (!is_ordered(term.type, start)) return {whole(term.type)};
    if (term.op == Op::divide || term.op == Op::shift_right) {
        return {{std::min<std::int64_t>(start.lowest, 0), std::max<std::int64_t>(start.highest, 0)}};
    }
    if (term.op != Op::add && term.op != Op::subtract) return {{start.lowest, most.highest}};
    const int zero_bits = std::min(start.zero_bits, step.zero_bits);
    const bool rises = step.is_natural() == (term.op == Op::add);
    return {{rises ? start.lowest : most.lowest, rises ? most.highest : start.highest, zero_bits}};
}

/// Sums that wrap would break the pattern, and then pass the start on its other side.
Bounds in_steps(Type type, Bounds a, const Bounds& start, const Bounds& step) {
    const std::int64_t first = start.range.lowest, stride = step.range.lowest;
    if (!start.is_point() || !step.is_point() || stride <= 0 || a.range.lowest != first ||
        Wide{a.range.highest} + stride > limits(type).highest) {
        return a;
    }
    a.range.highest -= static_cast<std::int64_t>((Wide{a.range.highest} - first) % stride);
    return a;
}

} // namespace

Bounds bounds_of(Type type, std::uint64_t bits) {
    bits = truncate(type, bits);
    const std::int64_t number = integer_value(type, bits);
    return {type == Type::u64 && number < 0 ? Range{} : Range{number, number, std::countr_zero(bits)}};
}

Bounds bounds_of(const Term& term, std::span<const Bounds> earlier) {
    if (term.kind == Kind::fixed) return term.fixed;
    const Type type = term.type;
    const Bounds &a = earlier[term.operands[0]], &b = earlier[term.operands[1]], &c = earlier[term.operands[2]];
    switch (term.kind) {
    case Kind::either: return a.is_empty() ? b : b.is_empty() ? a : Bounds{join(a.range, b.range)};
    case Kind::given: return b.is_true() ? a : Bounds{whole(type)};
    case Kind::inside:
        return truth(a.is_empty() ||
                     (a.range.within(b.range.lowest, b.range.highest) && a.range.zero_bits >= b.range.zero_bits));
    case Kind::indexes:
    case Kind::indexes_exactly:
        return truth(a.is_empty() || b.is_empty() ||
                     (a.range.is_natural() && a.range.highest < b.range.lowest &&
                      !(term.kind == Kind::indexes_exactly && a.may_wrap)));
    default: break;
    }
    // An operand that it does not use is term 0, which is never empty.
    if (a.is_empty() || b.is_empty() || c.is_empty()) return nothing;
    switch (term.kind) {
    case Kind::below: return {{0, a.range.highest - 1}};
    case Kind::computed: return computed(term, a, b);
    case Kind::difference: return difference(term, a, b);
    case Kind::both: return is_ordered(type, b.range) ? confined(type, a, b.range.lowest, b.range.highest) : a;
    case Kind::at_most:
        return is_ordered(type, b.range) ? confined(type, a, -far, Wide{b.range.highest} - term.number) : a;
    case Kind::at_least:
        return is_ordered(type, b.range) ? confined(type, a, Wide{b.range.lowest} + term.number, far) : a;
    case Kind::unequal: return unequal(type, a, b);
    case Kind::before_cast: return before_cast(term, a, b.range);
    case Kind::before_sum: return before_sum(term, a, b.range, c.range);
    case Kind::onward: return onward(term, a.range, b.range);
    case Kind::in_steps: return in_steps(type, a, b, c);
    default: return {whole(type), true};
    }
}

Failures Conditions::test(std::span<const std::uint64_t> numbers, std::vector<Bounds>& work) const {
    work.clear();
    for (const Term& term : terms)
        work.push_back(term.kind == Kind::input ? bounds_of(term.type, numbers[term.number]) : bounds_of(term, work));
    Failures failures = 0;
    for (const auto& [term, failure] : tests) failures |= work[term].is_true() ? 0 : failure;
    return failures;
}

} // namespace lambent::jit
