#include "jit/src/loops.hpp"

#include "jit/src/evaluate.hpp"

#include <algorithm>
#include <utility>

namespace lambent::jit {
namespace {

/// The operand beside the counter, if it is the same in all rounds; or no_value.
Value fixed_operand(const Kernel& kernel, Value user, Value counter, Value loop) {
    const auto inputs = kernel[user].inputs();
    if (inputs.size() != 2 || info(kernel[user].op).effect != Effect::none || std::ranges::count(inputs, counter) != 1)
        return no_value;
    const Value other = inputs[inputs[0] == counter ? 1 : 0];
    return other < loop || kernel[other].op == Op::constant ? other : no_value;
}

} // namespace

Loops::Loops(const Kernel& kernel, std::span<const Range> ranges)
    : regions(kernel.code), slots(kernel), kernel_(kernel), ranges_(ranges) {}

Range Loops::range_of(Value value) const {
    const Instruction& made = kernel_[value];
    const std::int64_t number = integer_value(made.type, made.immediate);
    return made.op == Op::constant ? Range{number, number} : ranges_.empty() ? Range{} : ranges_[value];
}

std::optional<Counter> Loops::counter(Value phi) const {
    if (kernel_[phi].op != Op::phi || !is_integer(kernel_[phi].type)) return std::nullopt;
    const Value loop = slots.point(kernel_[phi].immediate);
    const std::span<const Value> feeds = slots.feeds(kernel_[phi].immediate);
    if (kernel_[loop].op != Op::begin_loop || feeds.size() != 2) return std::nullopt;
    const Value next = kernel_[feeds[1]].operands[0];
    const Counter found{phi, kernel_[feeds[0]].operands[0], fixed_operand(kernel_, next, phi, loop), next};
    return found.step != no_value ? std::optional(found) : std::nullopt;
}

std::optional<std::int64_t> Loops::step_of(Value loop, Value value, int depth) const {
    using Step = std::optional<std::int64_t>;
    const Instruction& instruction = kernel_[value];
    if (value < loop || instruction.op == Op::constant) return 0;
    if (depth == 0) return std::nullopt;
    const auto small = [](std::int64_t step) {
        return -small_limit < step && step < small_limit ? Step(step) : std::nullopt;
    };
    const auto constant = [&](Value operand) {
        const Instruction& made = kernel_[operand];
        return made.op == Op::constant ? small(integer_value(made.type, made.immediate)) : std::nullopt;
    };
    const auto step = [&](int operand) { return step_of(loop, instruction.operands[operand], depth - 1); };
    switch (instruction.op) {
    case Op::cast: return is_integer(kernel_[instruction.operands[0]].type) ? step(0) : std::nullopt;
    case Op::add:
    case Op::subtract:
    case Op::multiply: {
        const bool scales = instruction.op == Op::multiply;
        const Step left = step(0), right = scales ? constant(instruction.operands[1]) : step(1);
        if (!left || !right) return std::nullopt;
        return small(scales ? *left * *right : instruction.op == Op::add ? *left + *right : *left - *right);
    }
    case Op::phi: {
        const std::optional<Counter> found = counter(value);
        return found && regions.parent(value) == loop && kernel_[found->next].op == Op::add ? constant(found->step)
                                                                                            : std::nullopt;
    }
    default: return std::nullopt;
    }
}

bool Loops::walks(Value loop, const Instruction& access) const {
    const std::int64_t step = step_of(loop, access.operands[0]).value_or(0);
    return !is_atomic(access.op) && std::abs(step) == 1 &&
           std::abs(access.access.scale) == size_of(accessed_type(kernel_, access));
}

std::optional<CountedLoop> Loops::as_test(Value loop, Value test) const {
    const Instruction& comparison = kernel_[test];
    if (info(comparison.op).typing != Typing::compare) return std::nullopt;
    for (const Value phi : comparison.inputs()) {
        const std::optional<Counter> found = counter(phi);
        if (!found || regions.parent(phi) != loop || fixed_operand(kernel_, test, phi, loop) == no_value) continue;
        CountedLoop counted{*found, test, fixed_operand(kernel_, test, phi, loop)};
        counted.rises = (comparison.op == Op::less || comparison.op == Op::less_equal) &&
                        kernel_[found->next].op == Op::add && range_of(found->step).highest > 0;
        counted.goes_on_if = comparison.operands[0] == phi;
        return counted;
    }
    return std::nullopt;
}

void Loops::count_passes(CountedLoop& counted) const {
    constexpr std::int64_t modest = small_limit / 4;
    const Range start = range_of(counted.start), bound = range_of(counted.bound), step = range_of(counted.step);
    const std::int64_t lowest = is_signed(kernel_[counted.phi].type) ? -modest : 0;
    counted.never_wraps =
        counted.rises && start.within(lowest, modest) && bound.within(lowest, modest) && step.within(1, modest);
    if (counted.never_wraps) {
        const std::int64_t inclusive = kernel_[counted.test].op == Op::less ? 1 : 0;
        const auto passes = [inclusive](std::int64_t distance, std::int64_t stride) {
            return std::max<std::int64_t>(distance + inclusive + stride - 1, 0) / stride;
        };
        counted.passes = {passes(bound.lowest - start.highest, step.highest),
                          passes(bound.highest - start.lowest, step.lowest)};
        return;
    }
    // Any other counter of constants, such as one that halves, is followed for a few rounds.
    if (std::ranges::any_of(std::array{counted.start, counted.bound, counted.step},
                            [&](Value value) { return kernel_[value].op != Op::constant; }))
        return;
    std::uint64_t bits = kernel_[counted.start].immediate;
    const auto evaluate = [&](const Instruction& user) {
        const auto operand = [&](int k) {
            return user.operands[k] == counted.phi ? bits : kernel_[user.operands[k]].immediate;
        };
        return evaluator(user.op, user.type, kernel_[counted.phi].type)(operand(0), operand(1), 0);
    };
    constexpr int most_followed = 64;
    for (int round = 0; round <= most_followed && !counted.passes; ++round, bits = evaluate(kernel_[counted.next])) {
        if (evaluate(kernel_[counted.test]) != 0) counted.passes = {round, round};
    }
}

bool Loops::is_guard(Value loop, Value branch) const {
    return kernel_[branch].op == Op::begin_if && regions.parent(branch) == loop &&
           regions.middle(branch) == regions.end(branch) && kernel_[regions.end(branch) - 1].op == Op::leave;
}

/// How far above a phi of a loop a value may lie that is made from it in one round, and never lies below it.
std::optional<std::int64_t> Loops::most_added(Value phi, Value value, int depth) const {
    constexpr std::int64_t modest = 1 << 20;
    const Instruction& made = kernel_[value];
    if (value == phi) return 0;
    if (value < phi || depth == 0) return std::nullopt;
    std::vector<Value> choices;
    std::int64_t added = 0;
    if (made.op == Op::add) {
        const int step = range_of(made.operands[1]).within(0, modest) ? 1 : 0;
        if (!range_of(made.operands[step]).within(0, modest)) return std::nullopt;
        choices = {made.operands[1 - step]};
        added = range_of(made.operands[step]).highest;
    } else if (made.op == Op::select) {
        choices = {made.operands[1], made.operands[2]};
    } else if (made.op == Op::phi && kernel_[slots.point(made.immediate)].op == Op::end) {
        for (const Value feed : slots.feeds(made.immediate)) choices.push_back(kernel_[feed].operands[0]);
    }
    constexpr std::size_t most_choices = 4;
    std::optional<std::int64_t> most;
    for (const Value choice : choices) {
        const auto own = choices.size() <= most_choices ? most_added(phi, choice, depth - 1) : std::nullopt;
        if (!own) return std::nullopt;
        most = std::max(most.value_or(0), *own + added);
    }
    return most;
}

std::vector<Cursor> Loops::cursors(Value loop) const {
    constexpr int deepest = 5;
    std::vector<Cursor> found;
    for (Value guard = loop + 1; guard < regions.end(loop); ++guard) {
        if (!is_guard(loop, guard)) continue;
        for (const auto& [test, holds] : comparisons_in(kernel_, kernel_[guard].operands[0], false)) {
            if (kernel_[test].op != (holds ? Op::less : Op::less_equal)) continue;
            const Value phi = kernel_[test].operands[holds ? 0 : 1], bound = fixed_operand(kernel_, test, phi, loop);
            if (kernel_[phi].op != Op::phi || slots.point(kernel_[phi].immediate) != loop || bound == no_value)
                continue;
            const std::span<const Value> feeds = slots.feeds(kernel_[phi].immediate);
            if (feeds.size() != 2) continue;
            if (const auto step = most_added(phi, kernel_[feeds[1]].operands[0], deepest))
                found.push_back({phi, kernel_[feeds[0]].operands[0], bound, guard, *step});
        }
    }
    return found;
}

std::optional<CountedLoop> Loops::counted(Value loop) const {
    std::optional<CountedLoop> rising;
    for (Value value = loop + 1; value < regions.end(loop); ++value) {
        const Instruction& branch = kernel_[value];
        if (branch.op == Op::begin_loop) value = regions.end(value);
        if (!rising || !rising->rises) rising = as_test(loop, value);
        if (!is_guard(loop, value)) continue;
        if (std::optional<CountedLoop> ending = as_test(loop, branch.operands[0])) {
            ending->guard = value;
            ending->rises &= !std::exchange(ending->goes_on_if, false);
            count_passes(*ending);
            return ending;
        }
    }
    return rising && rising->rises ? rising : std::nullopt;
}

} // namespace lambent::jit
