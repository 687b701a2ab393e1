#include "backends/src/cpu/compiler/estimate.hpp"

#include "jit/src/regions.hpp"
#include "jit/src/slots.hpp"

#include <algorithm>
#include <optional>

namespace lambent::backends::cpu {
namespace {

using namespace jit;

/// A bound past this comes from a counter's type, and says nothing about the loop.
constexpr std::int64_t most_trips = std::int64_t{1} << 20;
constexpr double most_counted = 1e15;

/// A counter that takes the same step in each round has room for only so many in its range.
std::optional<std::int64_t> trips_of(const Kernel& kernel, const Plan& plan, const Slots& slots, Value loop) {
    for (Value phi = loop + 1; kernel[phi].op == Op::phi; ++phi) {
        const Value next = kernel[slots.feeds(kernel[phi].immediate).back()].operands[0];
        const Instruction& sum = kernel[next];
        if (sum.op != Op::add || sum.operands[0] != phi || !plan.ranges[next].exact) continue;
        const Instruction& step = kernel[sum.operands[1]];
        const Range& range = plan.ranges[phi];
        if (step.op != Op::constant || !range.within(-most_trips, most_trips)) continue;
        const std::int64_t stride = integer_value(step.type, step.immediate);
        if (stride != 0) return std::abs((range.highest - range.lowest) / stride);
    }
    return std::nullopt;
}

int work_of(const Instruction& instruction) {
    const OpInfo& op = info(instruction.op);
    if (op.typing == Typing::memory) return instruction.op == Op::load || instruction.op == Op::store ? 2 : 50;
    if (op.typing == Typing::inexact) return 15;
    return op.operand_count > 0 ? 1 : 0;
}

} // namespace

Estimate::Estimate(const Kernel& kernel, const Plan& plan) {
    const Slots slots(kernel);
    std::vector<double> repeats{static_cast<double>(kernel.block_threads())}; // for each open region
    double operations = 1;
    double bytes = 0;
    bool bounded = true;
    for (Value value = 0; value < kernel.code.size(); ++value) {
        const Instruction& instruction = kernel[value];
        operations += repeats.back() * work_of(instruction);
        if (instruction.op == Op::store && plan.placements[instruction.access.buffer].may_stream) {
            bytes += repeats.back() * size_of(accessed_type(kernel, instruction));
        } else if (instruction.op == Op::end) {
            repeats.pop_back();
        } else if (begins_region(instruction.op)) {
            const auto trips = instruction.op == Op::begin_loop ? trips_of(kernel, plan, slots, value) : 1;
            bounded &= trips.has_value();
            const auto rounds = static_cast<double>(std::max<std::int64_t>(trips.value_or(1), 1));
            repeats.push_back(std::min(repeats.back() * rounds, most_counted));
        }
    }
    work = bounded ? static_cast<std::int64_t>(std::min(operations, most_counted)) : 0;
    streamed_bytes = static_cast<std::int64_t>(std::min(bytes, most_counted));
}

} // namespace lambent::backends::cpu
