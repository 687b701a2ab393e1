#include "jit/src/builder.hpp"
#include "jit/src/evaluate.hpp"
#include "jit/src/passes/cost.hpp"
#include "jit/src/passes/passes.hpp"
#include "jit/src/regions.hpp"
#include "jit/src/slots.hpp"

#include <algorithm>
#include <optional>

namespace lambent::jit {
namespace {

constexpr int most_trips = 32;
constexpr int budget = 400; ///< For all copies of one loop's body, in cost_of's units.

/// A loop that starts with `if (test) leave`, where the test first holds after `trips` rounds.
struct Counted {
    Value test = no_value;
    int trips = 0;
};

/// The value of `instruction` when `counter` has these bits, if its other operands are constants.
std::optional<std::uint64_t> evaluate(const Kernel& kernel, const Instruction& instruction, Value counter,
                                      std::uint64_t bits) {
    if (instruction.inputs().size() != 2 || info(instruction.op).effect != Effect::none) return std::nullopt;
    std::array<std::uint64_t, 2> operands{};
    for (std::size_t index = 0; const Value operand : instruction.inputs()) {
        if (operand != counter && kernel[operand].op != Op::constant) return std::nullopt;
        operands[index++] = operand == counter ? bits : kernel[operand].immediate;
    }
    return evaluator(instruction.op, instruction.type, kernel[counter].type)(operands[0], operands[1], 0);
}

/// Only innermost loops qualify, so each instruction is looked at for one loop.
std::optional<Counted> count_trips(const Kernel& kernel, const Regions& regions, const Slots& slots, Value loop) {
    Value test = no_value;
    int cost = 0;
    for (Value value = loop + 1; value < regions.end(loop); ++value) {
        if (kernel[value].op == Op::begin_loop) return std::nullopt;
        if (test == no_value && begins_region(kernel[value].op)) test = value;
        cost += cost_of(kernel[value].op);
    }
    if (test == no_value || kernel[test].op != Op::begin_if || regions.middle(test) != regions.end(test)) {
        return std::nullopt;
    }
    const Instruction& last = kernel[regions.end(test) - 1];
    const Instruction& comparison = kernel[kernel[test].operands[0]];
    if (last.op != Op::leave || last.operands[0] != loop || info(comparison.op).typing != Typing::compare) {
        return std::nullopt;
    }
    const Value counter = comparison.operands[kernel[comparison.operands[0]].op == Op::phi ? 0 : 1];
    const Instruction& phi = kernel[counter];
    if (phi.op != Op::phi || !is_integer(phi.type) || slots.point(phi.immediate) != loop) return std::nullopt;
    const std::span<const Value> feeds = slots.feeds(phi.immediate);
    const Instruction& start = kernel[kernel[feeds.front()].operands[0]];
    const Instruction& step = kernel[kernel[feeds.back()].operands[0]];
    if (feeds.size() != 2 || start.op != Op::constant) return std::nullopt;

    std::optional<std::uint64_t> bits = start.immediate;
    for (int trips = 0; bits && trips <= most_trips && trips * cost <= budget; ++trips) {
        const std::optional<std::uint64_t> leaves = evaluate(kernel, comparison, counter, *bits);
        if (leaves != 0) return leaves ? std::optional(Counted{test, trips}) : std::nullopt;
        bits = evaluate(kernel, step, counter, *bits);
    }
    return std::nullopt;
}

/// Turns a loop into a block that holds the copies of its body, so that any other `leave` still has its target.
class Unroller {
public:
    Unroller(Kernel& kernel, const Regions& regions, const Slots& slots)
        : regions_(regions), slots_(slots), out_(kernel), carried_(kernel.slot_count), renamed_(kernel.slot_count) {}

    void run(const std::vector<std::optional<Counted>>& counted) {
        for (Value value = 0; value < out_.old().size(); ++value) {
            const Instruction& instruction = out_.old()[value];
            if (counted[value]) {
                unroll(value, *counted[value]);
                value = regions_.end(value);
            } else if (instruction.op == Op::feed && counted[slots_.point(instruction.immediate)]) {
                carried_[instruction.immediate] = out_.mapped(instruction.operands[0]);
                continue;
            }
            out_.keep(value);
        }
    }

private:
    void unroll(Value loop, Counted counted) {
        out_.translate(loop);
        out_.map(loop, out_.emit(Op::begin_block));
        const Value after_test = regions_.end(counted.test) + 1;
        for (int trip = 0; trip <= counted.trips; ++trip) {
            for (Value value = loop + 1; value < regions_.end(loop); ++value) {
                if (out_.old()[value].op == Op::phi) renamed_[out_.old()[value].immediate] = no_value;
            }
            copy(loop, loop + 1, counted.test);
            if (trip < counted.trips) copy(loop, after_test, regions_.end(loop));
        }
        copy(loop, counted.test + 1, after_test - 1);
    }

    void copy(Value loop, Value first, Value last) {
        for (Value value = first; value < last; ++value) {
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
            out_.map(value, out_.append(instruction));
        }
    }

    const Regions& regions_;
    const Slots& slots_;
    Rewriter out_;
    std::vector<Value> carried_;         ///< By slot: what the loop's phi gives in the next copy.
    std::vector<std::uint32_t> renamed_; ///< By slot: its stand-in in this copy.
};

} // namespace

bool unroll_loops(Kernel& kernel) {
    const Regions regions(kernel.code);
    const Slots slots(kernel);
    std::vector<std::optional<Counted>> counted(kernel.code.size());
    bool found = false;
    for (Value value = 0; value < kernel.code.size(); ++value) {
        if (kernel[value].op == Op::begin_loop) counted[value] = count_trips(kernel, regions, slots, value);
        found |= counted[value].has_value();
    }
    if (found) Unroller(kernel, regions, slots).run(counted);
    return found;
}

} // namespace lambent::jit
