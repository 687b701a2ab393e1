#include "backends/src/cpu/compiler/plan.hpp"

#include "jit/src/loops.hpp"
#include "jit/src/passes/passes.hpp"

#include <algorithm>
#include <optional>

namespace lambent::backends::cpu {
namespace {

using namespace jit;

/// A bound past this comes from a counter's type, and says nothing about the loop.
constexpr std::int64_t most_trips = std::int64_t{1} << 20;
constexpr double most_counted = 1e15;
constexpr int atomic_work = 50; ///< It may have to fetch its line from another core.

} // namespace

Estimate::Estimate(const Kernel& kernel, const Plan& plan) {
    const Loops loops(kernel, plan.ranges);
    std::vector<double> repeats{static_cast<double>(kernel.block_threads())}; // for each open region
    double operations = 1;
    double bytes = 0;
    double tallied = 0;
    bool bounded = true;
    for (Value value = 0; value < kernel.code.size(); ++value) {
        const Instruction& instruction = kernel[value];
        if (plan.failing[value]) {
            // It is the `if` of a rare arm, of which only the other arm counts.
            repeats.push_back(repeats.back());
            value = loops.regions.middle(value) - 1;
            continue;
        }
        operations += repeats.back() * (is_atomic(instruction.op) ? atomic_work : cost_of(instruction.op));
        if (is_atomic(instruction.op) && plan.placements[instruction.access.buffer].tallied != no_value) {
            tallied += repeats.back();
        } else if (instruction.op == Op::store && plan.placements[instruction.access.buffer].may_stream) {
            bytes += repeats.back() * size_of(accessed_type(kernel, instruction));
        } else if (instruction.op == Op::end) {
            repeats.pop_back();
        } else if (begins_region(instruction.op)) {
            double rounds = 1;
            if (instruction.op == Op::begin_loop) {
                const std::optional<CountedLoop> counted = loops.counted(value);
                const bool is_known = counted && counted->passes && counted->passes->second <= most_trips;
                if (is_known) rounds = std::max(static_cast<double>(counted->passes->second), rounds);
                bounded &= is_known;
            }
            repeats.push_back(std::min(repeats.back() * rounds, most_counted));
        }
    }
    work = bounded ? static_cast<std::int64_t>(std::min(operations, most_counted)) : 0;
    updates = static_cast<std::int64_t>(std::min(tallied, most_counted));
    streamed_bytes = static_cast<std::int64_t>(std::min(bytes, most_counted));
}

} // namespace lambent::backends::cpu
