#include "jit/src/ranges.hpp"

#include "jit/src/regions.hpp"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

namespace lambent::jit {
namespace {

__extension__ using Wide = __int128;

constexpr std::int64_t int32_max = std::numeric_limits<std::int32_t>::max();
constexpr std::int64_t int64_max = std::numeric_limits<std::int64_t>::max();

/// The range of a result that would lie between `low` and `high` if it did not wrap.
Range wrapped(Type type, Wide low, Wide high, int zero_bits, bool no_overflow = false) {
    const Range most = limits(type);
    if (no_overflow) {
        low = std::max<Wide>(low, most.lowest);
        high = std::min<Wide>(high, most.highest);
    }
    const bool exact = most.lowest <= low && low <= high && high <= most.highest;
    Range range = exact ? Range{static_cast<std::int64_t>(low), static_cast<std::int64_t>(high)} : whole(type);
    range.zero_bits = std::min(zero_bits, 64);
    range.exact = exact;
    return range;
}

Range truth(bool always, bool never) { return {always ? 1 : 0, never && !always ? 0 : 1}; }

Range compared(Op op, const Range& a, const Range& b) {
    const bool apart = a.highest < b.lowest || b.highest < a.lowest;
    const bool same = a.lowest == b.highest && a.highest == b.lowest;
    switch (op) {
    case Op::equal: return truth(same, apart);
    case Op::not_equal: return truth(apart, same);
    case Op::less: return truth(a.highest < b.lowest, b.highest <= a.lowest);
    default: return truth(a.highest <= b.lowest, b.highest < a.lowest);
    }
}

Range product(Type type, const Range& a, const Range& b, bool no_overflow) {
    const auto [low, high] = std::minmax({Wide{a.lowest} * b.lowest, Wide{a.lowest} * b.highest,
                                          Wide{a.highest} * b.lowest, Wide{a.highest} * b.highest});
    return wrapped(type, low, high, a.zero_bits + b.zero_bits, no_overflow);
}

Range quotient(Type type, const Range& a, const Range& b) {
    if (!b.is_natural() || !is_ordered(type, a)) return whole(type);
    if (b.lowest == 0) return {std::min<std::int64_t>(a.lowest, 0), std::max<std::int64_t>(a.highest, 0)};
    return {std::min(a.lowest / b.lowest, a.lowest / b.highest), std::max(a.highest / b.lowest, a.highest / b.highest)};
}

Range rest(Type type, const Range& a, const Range& b) {
    if (!is_ordered(type, a)) return b.lowest > 0 ? Range{0, b.highest - 1} : whole(type);
    const std::int64_t most = b.lowest > 0 ? b.highest - 1 : int64_max;
    const std::int64_t least = b.lowest > 0 ? -most : a.lowest;
    return {a.lowest < 0 ? std::max(a.lowest, least) : 0, std::clamp<std::int64_t>(a.highest, 0, most),
            std::min(a.zero_bits, b.zero_bits)};
}

Range shifted(Op op, Type type, const Range& a, const Range& count) {
    const int width = 8 * size_of(type);
    const Range by = count.within(0, width - 1) ? count : Range{0, width - 1};
    if (op == Op::shift_left) {
        if (by.highest > 62) return whole(type);
        return product(type, a, {std::int64_t{1} << by.lowest, std::int64_t{1} << by.highest}, false);
    }
    if (!is_ordered(type, a)) return by.lowest > 0 ? Range{0, int64_max >> (by.lowest - 1)} : whole(type);
    return {std::min(a.lowest >> by.lowest, a.lowest >> by.highest),
            std::max(a.highest >> by.lowest, a.highest >> by.highest)};
}

Range bitwise(Op op, Type type, const Range& a, const Range& b) {
    Range range = whole(type);
    if (op == Op::bit_and) {
        if (a.is_natural()) range = {0, a.highest};
        if (b.is_natural()) range = {0, std::min(range.highest, b.highest)};
        if (type == Type::boolean) range.lowest = a.lowest & b.lowest;
        range.zero_bits = std::max(a.zero_bits, b.zero_bits);
        return range;
    }
    if (a.is_natural() && b.is_natural()) {
        const int bits = std::bit_width(static_cast<std::uint64_t>(a.highest | b.highest));
        range = {op == Op::bit_or ? std::max(a.lowest, b.lowest) : 0, int64_max >> (63 - bits)};
    }
    range.zero_bits = std::min(a.zero_bits, b.zero_bits);
    return range;
}

Range extreme(Op op, Type type, const Range& a, const Range& b) {
    const int zero_bits = std::min(a.zero_bits, b.zero_bits);
    if (!is_ordered(type, a) || !is_ordered(type, b)) {
        const bool bounded = op == Op::min && (a.is_natural() || b.is_natural());
        return bounded ? Range{0, std::min(a.highest, b.highest), zero_bits} : whole(type);
    }
    if (op == Op::min) return {std::min(a.lowest, b.lowest), std::min(a.highest, b.highest), zero_bits};
    return {std::max(a.lowest, b.lowest), std::max(a.highest, b.highest), zero_bits};
}

/// The range of an operation on one or two integers or booleans of the result's own type.
Range computed(const Instruction& instruction, const Range& a, const Range& b) {
    const Op op = instruction.op;
    const Type type = instruction.type;
    const bool no_overflow = instruction.no_overflow;
    const int zero_bits = std::min(a.zero_bits, b.zero_bits);
    switch (op) {
    case Op::add: return wrapped(type, Wide{a.lowest} + b.lowest, Wide{a.highest} + b.highest, zero_bits, no_overflow);
    case Op::subtract:
        return wrapped(type, Wide{a.lowest} - b.highest, Wide{a.highest} - b.lowest, zero_bits, no_overflow);
    case Op::multiply: return product(type, a, b, no_overflow);
    case Op::divide: return quotient(type, a, b);
    case Op::modulo: return rest(type, a, b);
    case Op::negate: return wrapped(type, -Wide{a.highest}, -Wide{a.lowest}, a.zero_bits);
    case Op::abs:
        if (!is_signed(type) || a.is_natural()) return {a.lowest, a.highest, a.zero_bits};
        return wrapped(type, 0, std::max<Wide>(-Wide{a.lowest}, a.highest), a.zero_bits);
    case Op::min:
    case Op::max: return extreme(op, type, a, b);
    case Op::bit_and:
    case Op::bit_or:
    case Op::bit_xor: return bitwise(op, type, a, b);
    case Op::bit_not:
        if (type == Type::boolean) return {1 - a.highest, 1 - a.lowest};
        return is_signed(type) ? Range{~a.highest, ~a.lowest} : whole(type);
    case Op::shift_left:
    case Op::shift_right: return shifted(op, type, a, b);
    case Op::popcount:
    case Op::leading_zeros:
    case Op::trailing_zeros: return {0, 8 * size_of(type)};
    default: return whole(type);
    }
}

/// An abstract interpretation in a fixed number of sweeps. Each sweep takes a guess at what comes round every loop.
class Analysis {
public:
    explicit Analysis(const Kernel& kernel)
        : kernel_(kernel), ranges_(kernel.code.size()), here_(kernel.code.size()), slots_(kernel.slot_count) {}

    std::vector<Range> run() && {
        constexpr int most_guesses = 6;
        sweep();
        int guesses = 0;
        for (; guesses <= most_guesses && widen(guesses == most_guesses); ++guesses) sweep();
        // The guesses now hold. What they led to holds too, and is tighter: once for a loop, and once for one inside
        // it.
        for (int round = 0; guesses > 0 && round < 2; ++round) {
            for (Slot& slot : slots_) slot.guess = slot.repeated;
            sweep();
        }
        return std::move(ranges_);
    }

private:
    struct Slot {
        Value phi = no_value;          ///< Set once this sweep has passed it.
        std::optional<Range> entering; ///< What the feeds before the phi give.
        std::optional<Range> repeated; ///< What the feed after it gives, at the end of a loop.
        std::optional<Range> guess;    ///< Stands in for `repeated` at the phi.
    };

    struct Arm {
        Value region;
        std::size_t assumptions; ///< How many there were when it began.
        bool is_else = false;
        bool other_escapes = false;
    };

    /// Loosens each guess that turned out wrong, or gives up on them all. Returns whether any was wrong.
    bool widen(bool give_up) {
        bool wrong = false;
        for (Slot& slot : slots_) {
            if (!slot.repeated) continue;
            const Type type = kernel_[slot.phi].type;
            const Range& taken = ranges_[slot.phi];
            Range guess = join(taken, *slot.repeated);
            if (guess.lowest != taken.lowest || guess.highest != taken.highest || guess.zero_bits != taken.zero_bits) {
                if (guess.lowest < taken.lowest) guess.lowest = std::min(guess.lowest, limits(type).lowest);
                if (guess.highest > taken.highest) guess.highest = limits(type).highest;
                slot.guess = guess;
                wrong = true;
            }
            if (give_up) slot.guess = whole(type);
        }
        return wrong;
    }

    void sweep() {
        for (Slot& slot : slots_) slot = {no_value, {}, {}, slot.guess};
        for (Value value = 0; value < kernel_.code.size(); ++value) {
            const Instruction& instruction = kernel_[value];
            const Op op = instruction.op;
            if (begins_region(op)) {
                arms_.push_back({value, assumptions_.size()});
                if (op == Op::begin_if) assume(instruction.operands[0], true);
            } else if (op == Op::begin_else || op == Op::end) {
                end_arm(value);
            } else if (op == Op::feed) {
                Slot& slot = slots_[instruction.immediate];
                std::optional<Range>& fed = slot.phi == no_value ? slot.entering : slot.repeated;
                fed = join(fed.value_or(here_[instruction.operands[0]]), here_[instruction.operands[0]]);
            } else {
                if (op == Op::phi) slots_[instruction.immediate].phi = value;
                const bool counts = is_integer(instruction.type) || instruction.type == Type::boolean;
                Range range = counts ? find_range(instruction) : Range{};
                if (!is_ordered(instruction.type, range)) range = {.zero_bits = range.zero_bits};
                ranges_[value] = here_[value] = range;
            }
        }
        assumptions_.clear();
    }

    void end_arm(Value value) {
        const Arm arm = arms_.back();
        for (; assumptions_.size() > arm.assumptions; assumptions_.pop_back()) {
            here_[assumptions_.back().first] = assumptions_.back().second;
        }
        const Instruction& begin = kernel_[arm.region];
        const bool escapes = is_terminator(kernel_[value - 1].op);
        if (kernel_[value].op == Op::begin_else) {
            arms_.back() = {arm.region, arm.assumptions, true, escapes};
            assume(begin.operands[0], false);
            return;
        }
        arms_.pop_back();
        if (begin.op != Op::begin_if) return;
        if (escapes || arm.other_escapes) assume(begin.operands[0], escapes && arm.is_else);
    }

    /// From here to the end of the arm, a condition is known to be true, or false.
    void assume(Value condition, bool holds) {
        for (const auto& [test, is_true] : comparisons_in(kernel_, condition, holds)) {
            assume_comparison(kernel_[test].op, kernel_[test].operands[0], kernel_[test].operands[1], is_true);
        }
    }

    void assume_comparison(Op op, Value a, Value b, bool holds) {
        if (op == Op::less || op == Op::less_equal) {
            assume_order(holds ? a : b, holds ? b : a, (op == Op::less) == holds ? 1 : 0);
        } else if ((op == Op::equal) == holds) {
            assume_order(a, b, 0);
            assume_order(b, a, 0);
        } else if (const Range other = here_[b];
                   other.lowest == other.highest && is_ordered(kernel_[a].type, here_[a])) {
            if (here_[a].lowest == other.lowest) assume_order(b, a, 1);
            if (here_[a].highest == other.highest) assume_order(a, b, 1);
        }
    }

    /// `low + gap <= high`
    void assume_order(Value low, Value high, int gap) {
        const Type type = kernel_[low].type;
        if (!is_ordered(type, here_[high])) return;
        const Range upper = here_[high];
        confine(low, limits(type).lowest, Wide{upper.highest} - gap);
        confine(high, Wide{here_[low].lowest} + gap, upper.highest);
    }

    /// The bounds also hold for the number that `value` was converted from.
    void confine(Value value, Wide low, Wide high) {
        const bool converted = kernel_[value].op == Op::cast && ranges_[value].exact;
        for (const Value same : {value, converted ? kernel_[value].operands[0] : value}) {
            Range& range = here_[same];
            // Bounds that leave no number belong to code that never runs.
            if (low > high || low > range.highest || high < range.lowest) return;
            assumptions_.emplace_back(same, range);
            range.lowest = static_cast<std::int64_t>(std::max<Wide>(low, range.lowest));
            range.highest = static_cast<std::int64_t>(std::min<Wide>(high, range.highest));
        }
    }

    Range find_range(const Instruction& instruction) const {
        const Type type = instruction.type;
        const std::uint64_t immediate = instruction.immediate;
        const std::int64_t most_blocks = kernel_.small_extent ? small_limit / kernel_.block_threads() : int32_max;
        const auto operand = [&](int index) { return here_[instruction.operands[index]]; };
        switch (instruction.op) {
        case Op::constant:
            return {integer_value(type, immediate), integer_value(type, immediate), std::countr_zero(immediate)};
        case Op::parameter: {
            const Parameter& parameter = kernel_.parameters[immediate];
            return {std::max(parameter.lowest, whole(type).lowest), std::min(parameter.highest, whole(type).highest),
                    std::countr_zero(parameter.multiple_of)};
        }
        case Op::item_index: return {0, (kernel_.small_extent ? small_limit : int64_max) - 1};
        case Op::thread_index: return {0, kernel_.block[immediate] - 1};
        case Op::block_index: return {0, most_blocks - 1};
        case Op::grid_size: return {1, most_blocks};
        case Op::phi: {
            const Slot& slot = slots_[immediate];
            const Range entering = slot.entering.value_or(whole(type));
            return join(entering, slot.guess.value_or(entering));
        }
        case Op::select: return join(operand(1), operand(2));
        default: break;
        }
        if (info(instruction.op).effect != Effect::none || instruction.op == Op::subscript) return whole(type);
        const Type from = kernel_[instruction.operands[0]].type;
        if (is_real(from)) return whole(type);

        return range_of(instruction, from, operand(0), operand(instruction.inputs().size() > 1 ? 1 : 0));
    }

    const Kernel& kernel_;
    std::vector<Range> ranges_;                        ///< Where each value is made.
    std::vector<Range> here_;                          ///< Where the sweep stands, under the tests that lead there.
    std::vector<std::pair<Value, Range>> assumptions_; ///< What to put back into `here_` when their arms end.
    std::vector<Arm> arms_;
    std::vector<Slot> slots_;
};

} // namespace

Range whole(Type type) {
    if (type == Type::boolean) return {0, 1};
    if (!is_integer(type) || size_of(type) == 8) return {};
    const std::int64_t count = std::int64_t{1} << (8 * size_of(type));
    return is_signed(type) ? Range{-count / 2, (count / 2) - 1} : Range{0, count - 1};
}

Range limits(Type type) { return type == Type::u64 ? Range{0, int64_max} : whole(type); }

bool is_ordered(Type type, const Range& range) { return type != Type::u64 || range.is_natural(); }

Range join(const Range& a, const Range& b) {
    return {std::min(a.lowest, b.lowest), std::max(a.highest, b.highest), std::min(a.zero_bits, b.zero_bits)};
}

Range range_of(const Instruction& instruction, Type from, const Range& a, const Range& b) {
    const Type type = instruction.type;
    Range range;
    if (instruction.op == Op::cast || instruction.op == Op::bit_cast) {
        range = type == Type::boolean ? compared(Op::not_equal, a, {0, 0})
                                      : wrapped(type, a.lowest, a.highest, a.zero_bits);
        range.exact &= is_ordered(from, a);
    } else if (info(instruction.op).typing == Typing::compare) {
        range = is_ordered(from, a) && is_ordered(from, b) ? compared(instruction.op, a, b) : whole(type);
    } else {
        range = computed(instruction, a, b);
    }
    return is_ordered(type, range) ? range : Range{.zero_bits = range.zero_bits};
}

std::vector<std::pair<Value, bool>> comparisons_in(const Kernel& kernel, Value condition, bool holds) {
    constexpr std::size_t most_terms = 24;
    std::vector<std::pair<Value, bool>> terms{{condition, holds}}, found;
    for (std::size_t next = 0; next < terms.size() && next < most_terms; ++next) {
        const auto [value, is_true] = terms[next];
        const Instruction& term = kernel[value];
        if (term.op == Op::bit_not || term.op == (is_true ? Op::bit_and : Op::bit_or)) {
            for (const Value operand : term.inputs()) terms.emplace_back(operand, is_true != (term.op == Op::bit_not));
        } else if (info(term.op).typing == Typing::compare && is_integer(kernel[term.operands[0]].type)) {
            found.push_back(terms[next]);
        }
    }
    return found;
}

std::vector<Range> find_ranges(const Kernel& kernel) { return Analysis(kernel).run(); }

} // namespace lambent::jit
