#include "backends/src/check/driver/script.hpp"

#include <lambent/error.hpp>

#include <algorithm>
#include <optional>

namespace lambent::backends::check {
namespace {

using jit::Op;
using jit::Value;
using Kind = Step::Kind;

/// What an atomic operation makes of the old value and its operands.
jit::Evaluator update_of(const jit::Instruction& instruction) {
    if (jit::is_combining(instruction.op))
        return jit::evaluator(jit::combining_op(instruction.op), instruction.type, instruction.type);
    switch (instruction.op) {
    case Op::atomic_exchange: return [](std::uint64_t, std::uint64_t value, std::uint64_t) { return value; };
    case Op::atomic_compare_exchange:
        return [](std::uint64_t old, std::uint64_t expected, std::uint64_t value) {
            return old == expected ? value : old;
        };
    default: return nullptr;
    }
}

/// The step for an instruction, if it needs one. The target of a jump is still an instruction.
std::optional<Step> decode(const Script& script, Value value) {
    const jit::Regions& regions = script.regions;
    const jit::Instruction& instruction = script.kernel[value];
    Step step{.instruction = value, .result = script.registers.of[value]};
    for (std::size_t k = 0; k < std::min(instruction.inputs().size(), step.operands.size()); ++k) {
        step.operands[k] = script.registers.of[instruction.operands[k]];
    }
    const auto as = [&](Kind kind, std::uint64_t target = 0) {
        step.kind = kind;
        step.target = static_cast<std::uint32_t>(target);
        return step;
    };
    const auto slot = static_cast<Register>(instruction.immediate);

    switch (instruction.op) {
    case Op::constant:
    case Op::parameter:
    case Op::begin_block: return std::nullopt;
    case Op::item_index:
    case Op::thread_index: return as(Kind::coordinate, item_or_thread + instruction.immediate);
    case Op::block_index: return as(Kind::coordinate, block_index + instruction.immediate);
    case Op::grid_size: return as(Kind::coordinate, grid_size + instruction.immediate);
    case Op::forget: return as(Kind::forget);
    case Op::fence: return as(Kind::fence);
    case Op::barrier:
    case Op::warp_barrier:
    case Op::ballot: return as(Kind::meet);
    case Op::begin_if: return as(Kind::jump_unless, regions.middle(value) + 1);
    case Op::begin_else: return as(Kind::jump, regions.end(regions.parent(value)) + 1);
    case Op::begin_loop: return as(Kind::begin_loop);
    case Op::end:
        step.instruction = regions.parent(value);
        if (script.kernel[step.instruction].op != Op::begin_loop) return std::nullopt;
        step.result = script.registers.of[step.instruction];
        return as(Kind::repeat, step.instruction + 1);
    case Op::leave: return as(Kind::jump, regions.end(instruction.operands[0]) + 1);
    case Op::exit: return as(Kind::exit);
    case Op::feed: step.result = slot; return as(Kind::move);
    case Op::phi: step.operands[0] = slot; return as(Kind::move);
    default: break;
    }

    const jit::OpInfo& op = jit::info(instruction.op);
    if (op.typing == jit::Typing::shuffle) return as(Kind::meet);
    if (op.typing == jit::Typing::memory) {
        step.evaluate = update_of(instruction);
        return as(Kind::access);
    }
    if (!instruction.inputs().empty()) {
        step.evaluate = jit::evaluator(instruction.op, instruction.type, script.kernel[instruction.operands[0]].type);
    }
    if (step.evaluate == nullptr) throw InternalError("the check device was given `" + std::string(op.name) + "`");
    const bool may_overflow =
        instruction.op == Op::add || instruction.op == Op::subtract || instruction.op == Op::multiply;
    return as(instruction.no_overflow && may_overflow && jit::is_signed(instruction.type) ? Kind::compute_index
                                                                                          : Kind::compute);
}

std::vector<Value> find_outer_loops(const jit::Kernel& kernel, const jit::Regions& regions) {
    std::vector<Value> loops(kernel.code.size(), jit::no_value);
    for (Value value = 0; value < loops.size(); ++value) {
        if (const Value parent = regions.parent(value); parent != jit::no_value) {
            loops[value] = kernel[parent].op == Op::begin_loop ? parent : loops[parent];
        }
    }
    return loops;
}

} // namespace

Script::Script(jit::Kernel lowered)
    : kernel(std::move(lowered)), regions(kernel.code), outer_loop(find_outer_loops(kernel, regions)),
      registers(kernel, regions, outer_loop), used(kernel.code.size()) {
    std::vector<std::uint32_t> step_at;
    for (Value value = 0; value < kernel.code.size(); ++value) {
        for (const Value operand : kernel[value].inputs()) used[operand] = true;
        step_at.push_back(static_cast<std::uint32_t>(steps.size()));
        if (const auto step = decode(*this, value)) steps.push_back(*step);
    }
    step_at.push_back(static_cast<std::uint32_t>(steps.size()));
    steps.push_back({.kind = Kind::finish});

    for (Step& step : steps) {
        if (step.kind == Kind::jump || step.kind == Kind::jump_unless || step.kind == Kind::repeat) {
            step.target = step_at[step.target];
        }
        threads_meet |= step.kind == Kind::meet;
    }
}

} // namespace lambent::backends::check
