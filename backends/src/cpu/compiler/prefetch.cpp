#include "backends/src/cpu/compiler/plan.hpp"

#include "backends/src/cpu/entry.hpp"
#include "jit/src/loops.hpp"

#include <set>

namespace lambent::backends::cpu {
namespace {

using namespace jit;

constexpr std::size_t many_runs = 8; ///< More than the processor can follow at once by itself.
constexpr int ahead_of_many_runs = 4 * cache_line;

/// Loops often take turns over a row or a chunk, and memory would stand idle during all but the first.
constexpr int ahead_of_a_loop = 32 * cache_line;
constexpr int longest_step_bytes = ahead_of_a_loop / 4;

} // namespace

std::vector<int> choose_prefetches(const Kernel& kernel, const Lanes& lanes, int width) {
    const Loops all(kernel);
    std::vector<int> ahead(kernel.code.size());
    std::vector<Value> loads, loops;
    std::set<std::pair<std::uint32_t, Value>> runs;
    for (Value value = 0; value < kernel.code.size(); ++value) {
        const Instruction& load = kernel[value];
        if (load.op == Op::begin_loop) loops.push_back(value);
        if (!loops.empty() && all.regions.end(loops.back()) == value) loops.pop_back();
        if (load.op != Op::load || kernel.buffers[load.access.buffer].space != Space::global) continue;
        loads.push_back(value);
        const Value index = load.operands[0];
        if (lanes.shapes[index].stride != 1) continue;
        const bool is_new = runs.emplace(load.access.buffer, index).second;
        if (!is_new || loops.empty()) continue;
        const std::int64_t bytes = all.step_of(loops.back(), index).value_or(0) * load.access.scale;
        const std::int64_t least = std::max(width * load.access.scale, cache_line);
        if (least <= bytes && bytes <= longest_step_bytes) ahead[value] = ahead_of_a_loop;
    }
    if (runs.size() >= many_runs) {
        for (const Value load : loads) ahead[load] = ahead_of_many_runs;
    }
    return ahead;
}

} // namespace lambent::backends::cpu
