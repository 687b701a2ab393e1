// Passes that keep another compiler from seeing that a value stays the same, by mixing a zero that varies into it.

#include "jit/src/lanes.hpp"
#include "jit/src/passes/expand.hpp"
#include "jit/src/passes/expand_support.hpp"
#include "jit/src/regions.hpp"

#include <algorithm>
#include <utility>

namespace lambent::jit {
namespace {

/// The feeds and selects that choose, for each thread, among values that might all be the same in every thread.
std::vector<bool> find_bare_choices(const Kernel& kernel) {
    const Regions regions(kernel.code);
    const Slots slots(kernel);
    const Lanes divergence = find_divergence(kernel);
    std::vector<bool> bare(kernel.code.size());
    // Computed from the thread's position whichever way was taken. A condition is a constant on each of its ways.
    std::vector<bool> positional(kernel.code.size());
    const auto is_positional = [&](Value value) { return positional[value] && kernel[value].type != Type::boolean; };
    const auto feeds_position = [&](Value feed) { return is_positional(kernel[feed].operands[0]); };
    Value loops_end = 0;
    for (Value value = 0; value < kernel.code.size(); ++value) {
        const Instruction& instruction = kernel[value];
        const std::uint64_t immediate = instruction.immediate;
        switch (instruction.op) {
        case Op::begin_loop: loops_end = std::max(loops_end, regions.end(value)); break;
        case Op::item_index: positional[value] = std::cmp_equal(immediate, kernel.rank - 1); break;
        case Op::thread_index: positional[value] = immediate == 0; break;
        case Op::select: {
            const Value condition = instruction.operands[0];
            const auto choices = instruction.inputs().subspan(1);
            positional[value] = std::ranges::all_of(choices, is_positional);
            // A compiler may make a copy of the loop for each way of a condition that stays the same.
            bare[value] = value < loops_end && regions.parent(condition) != regions.parent(value) &&
                          divergence.varies(condition) && std::ranges::none_of(choices, is_positional);
            break;
        }
        case Op::phi: {
            const auto feeds = slots.feeds(immediate);
            const Value region = slots.region(immediate, regions);
            positional[value] = std::ranges::all_of(feeds, feeds_position);
            if (kernel[region].op == Op::begin_loop || !divergence.parts(region)) break;
            if (std::ranges::any_of(feeds, feeds_position)) break;
            // One feed stays as it is. What is done to all of them, a compiler moves past the merge.
            for (const Value feed : feeds.subspan(1)) bare[feed] = true;
            break;
        }
        default: positional[value] = std::ranges::any_of(instruction.inputs(), is_positional);
        }
    }
    return bare;
}

/// The stores that only some threads make to their own memory, of a value that is the same in all of them.
std::vector<bool> find_bare_stores(const Kernel& kernel) {
    const Regions regions(kernel.code);
    const Lanes divergence = find_divergence(kernel);
    std::vector<bool> bare(kernel.code.size());
    for (Value value = 0; value < kernel.code.size(); ++value) {
        const Instruction& store = kernel[value];
        if (store.op != Op::store || kernel.buffers[store.access.buffer].space != Space::local) continue;
        if (divergence.varies(store.operands[1])) continue;
        for (Value region = regions.parent(value); region != no_value; region = regions.parent(region)) {
            if (divergence.parts(region)) bare[value] = true;
        }
    }
    return bare;
}

/// A u32 that is zero, and that for all a compiler knows differs between any two threads.
Value varying_zero(Builder& out) {
    const Kernel& kernel = out.kernel();
    Value position = kernel.is_grid() ? out.cast(Type::u32, thread_number(out)) : out.integer(Type::u32, 0);
    for (int axis = 0; axis < kernel.rank; ++axis) {
        const Value index = out.emit(Op::item_index, kernel.small_extent ? Type::i32 : Type::i64, {}, axis);
        position = out.compute(Op::bit_xor, {position, out.cast(Type::u32, index)});
    }
    return out.compute(Op::bit_and, {position, add_parameter(out, {.type = Type::u32})});
}

/// The feeds that give a loop's next turn an integer or a condition from before the loop.
std::vector<bool> find_fixed_feeds(const Kernel& kernel, const Slots& slots) {
    std::vector<bool> fixed(kernel.code.size());
    for (Value value = 0; value < kernel.code.size(); ++value) {
        const Instruction& feed = kernel[value];
        if (feed.op != Op::feed || is_real(kernel[feed.operands[0]].type)) continue;
        const Value loop = slots.point(feed.immediate);
        fixed[value] = loop < value && (feed.operands[0] < loop || kernel[feed.operands[0]].op == Op::constant);
    }
    return fixed;
}

/// Copies the code, with `zero_for(instruction)` mixed into what each marked feed gives or store writes, or each marked
/// select's first choice or `if`'s condition.
template <class ZeroFor>
void mix_zeros(Rewriter& out, const std::vector<bool>& marked, ZeroFor zero_for) {
    // Nothing may come between the feeds of one edge, so their values are all mixed first.
    std::vector<Instruction> feeds;
    for (Value value = 0; value < out.old().size(); ++value) {
        Instruction instruction = out.translate(value);
        if (marked[value]) {
            Value& operand = instruction.operands[info(instruction.op).effect == Effect::control ? 0 : 1];
            operand = mix_bits(out, operand, zero_for(instruction));
        }
        if (instruction.op == Op::feed) {
            feeds.push_back(instruction);
            continue;
        }
        for (const Instruction& feed : std::exchange(feeds, {})) out.append(feed);
        out.map(value, out.append(instruction));
    }
}

void vary_by_thread(Kernel& kernel, const std::vector<bool>& marked) {
    if (std::ranges::count(marked, true) == 0) return;
    Rewriter out(kernel);
    const Value zero = varying_zero(out);
    mix_zeros(out, marked, [&](const Instruction&) { return zero; });
}

} // namespace

void vary_merges(Kernel& kernel) { vary_by_thread(kernel, find_bare_choices(kernel)); }

void vary_across_barriers(Kernel& kernel) {
    if (std::ranges::count(kernel.code, Op::barrier, &Instruction::op) == 0) return;
    vary_merges(kernel);
    vary_by_thread(kernel, find_bare_stores(kernel));
}

void vary_loop_tests(Kernel& kernel) {
    const Regions regions(kernel.code);
    std::vector<bool> tests(kernel.code.size());
    for (Value value = 0; value < kernel.code.size(); ++value) {
        if (kernel[value].op != Op::begin_loop) continue;
        const Value end = regions.end(value);
        const auto inside = std::span(kernel.code).subspan(value, end - value);
        if (std::ranges::count(inside, Op::barrier, &Instruction::op) != 0) continue;
        for (; value < end; ++value) {
            tests[value] = kernel[value].op == Op::begin_if;
        }
    }
    vary_by_thread(kernel, tests);
}

void vary_turns(Kernel& kernel) {
    const Slots slots(kernel);
    const std::vector<bool> fixed = find_fixed_feeds(kernel, slots);
    if (std::ranges::count(fixed, true) == 0) return;
    Rewriter out(kernel);
    const Value zero = add_parameter(out, {.type = Type::u32});
    mix_zeros(out, fixed, [&](const Instruction& feed) {
        return out.compute(Op::bit_and, {out.cast(Type::u32, out.mapped(slots.phi(feed.immediate))), zero});
    });
}

} // namespace lambent::jit
