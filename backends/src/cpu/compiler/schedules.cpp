#include "backends/src/cpu/compiler/schedules.hpp"

#include "backends/src/cpu/compiler/plan.hpp"
#include "backends/src/cpu/compiler/tiles.hpp"
#include "jit/src/passes/expand.hpp"
#include "jit/src/passes/passes.hpp"
#include "jit/src/passes/unroll.hpp"
#include "jit/src/verify.hpp"
#include "jit/src/waits.hpp"

#include <algorithm>

namespace lambent::backends::cpu {
namespace {

using namespace jit;

/// So many rounds along a row make a Record, which one load for each lane and a few shuffles bring in.
constexpr int row_rounds = 4;
constexpr int most_unrolled_cost = 100; ///< Of one round. A longer one hides its gathers.

/// Lanes that wait for the longest of their loops do about a third of the work that they could, and a gather is no
/// faster than its loads. So vectors repay only a loop that has more than this to compute for each gather.
constexpr int cost_that_repays_a_gather = 16;

/// What a loop does, apart from the loops inside it, when neighbouring items share a vector.
struct Loop {
    std::optional<CountedLoop> counted;
    bool is_innermost = true;
    bool meets = false; ///< Threads do, at a barrier or a warp operation.
    bool diverges = false;
    int cost = 0;
    int gathers = 0;   ///< Accesses that go to another place for each lane.
    int row_walks = 0; ///< Those of them that move on by one element in each round.
};

std::map<Value, Loop> survey(const Kernel& kernel, const Plan& plan) {
    const Loops loops(kernel, plan.ranges);
    const Lanes& lanes = plan.fastest().lanes;
    std::map<Value, Loop> found;
    std::vector<Value> open;
    for (Value value = 0; value < kernel.code.size(); ++value) {
        const Instruction& instruction = kernel[value];
        const OpInfo& op = info(instruction.op);
        if (instruction.op == Op::begin_loop) {
            if (!open.empty()) found[open.back()].is_innermost = false;
            found[open.emplace_back(value)] = {.counted = loops.counted(value),
                                               .diverges = lanes.flows[value].diverges};
        }
        if (open.empty() || plan.failing[value]) continue;
        Loop& loop = found[open.back()];
        loop.cost += cost_of(instruction.op);
        loop.meets |= op.effect == Effect::syncs || op.effect == Effect::gathers;
        if (op.typing == Typing::memory && kernel.buffers[instruction.access.buffer].space != Space::local) {
            const Shape index = lanes.shapes[instruction.operands[0]];
            const std::int64_t size = size_of(accessed_type(kernel, instruction));
            if (index.kind == Shape::Kind::varying ||
                std::abs(index.stride * instruction.access.scale) > row_rounds * size) {
                ++loop.gathers;
                loop.row_walks += loops.walks(open.back(), instruction);
            }
        }
        if (value == loops.regions.end(open.back())) open.pop_back();
    }
    return found;
}

std::map<Value, Loop> survey(const Kernel& kernel, const Target& target) {
    return uses(kernel, Op::begin_loop) ? survey(kernel, Plan(kernel, target, target.vector_bytes() / 4))
                                        : std::map<Value, Loop>{};
}

bool walks_rows(const Loop& loop) {
    return loop.row_walks > 0 && loop.is_innermost && !loop.meets && !loop.diverges &&
           loop.cost <= most_unrolled_cost && loop.counted && loop.counted->guard != no_value;
}

/// Such as one over the entries of a sparse row.
bool is_ragged(const Loop& loop) {
    return loop.diverges && loop.counted && loop.row_walks > 0 && loop.cost <= cost_that_repays_a_gather * loop.gathers;
}

bool any_loop(const std::map<Value, Loop>& loops, bool (*test)(const Loop&)) {
    return std::ranges::any_of(loops, [&](const auto& entry) { return test(entry.second); });
}

/// A lane cannot wait for another of its own packet.
bool needs_one_lane(const Kernel& kernel) { return find_wait_for_neighbour(kernel) != no_value; }

bool scatters(const Kernel& kernel, const Plan& plan) {
    return std::ranges::any_of(kernel.code, [&](const Instruction& access) {
        return (access.op == Op::load || access.op == Op::store) &&
               plan.fastest().lanes.shapes[access.operands[0]].kind == Shape::Kind::varying;
    });
}

bool has_warps(const Kernel& kernel) { return std::ranges::any_of(kernel.code, is_warp_operation, &Instruction::op); }

} // namespace

Schedule guess_schedule(const Kernel& kernel, const Target& target) {
    if (needs_one_lane(kernel)) return {};
    if (has_tiles(kernel)) return {.width = tile_width(kernel, target), .gathers = target.has_fast_gather() ? 1 : 0};
    const std::map<Value, Loop> loops = survey(kernel, target);
    if (any_loop(loops, is_ragged) && !has_warps(kernel)) return {};
    Schedule guess{.width = choose_width(kernel, target), .gathers = target.has_fast_gather() ? 1 : 0};
    if (any_loop(loops, walks_rows)) {
        // Each lane is a stream of its own, and a processor follows only so many.
        guess.width = Plan(kernel, target, std::min(guess.width, target.vector_bytes() / 4)).width;
        guess.unroll = row_rounds;
    }
    return guess;
}

std::vector<Schedule> other_schedules(const Kernel& kernel, const Target& target, const Schedule& guess) {
    if (needs_one_lane(kernel) || has_tiles(kernel)) return {};
    const std::map<Value, Loop> loops = survey(kernel, target);
    const int unroll = any_loop(loops, walks_rows) ? row_rounds : 1;
    std::vector<Schedule> others{{.width = 1}, {.width = guess.width, .gathers = guess.gathers}};
    if (!loops.empty() && !uses(kernel, Op::barrier) && !has_warps(kernel))
        others.push_back({.width = 1, .unroll = target.vector_bytes() / 4});
    for (const int width : {32, 16, 8, 4})
        others.push_back({.width = Plan(kernel, target, width).width,
                          .unroll = unroll,
                          .gathers = target.has_fast_gather() ? 1 : 0});
    if (guess.width > 1 && target.vectors >= Vectors::avx2 && scatters(kernel, Plan(kernel, target, guess.width))) {
        others.emplace_back(guess).gathers ^= 1;
    }
    return others;
}

Kernel apply_schedule(Kernel kernel, const Target& target, const Schedule& schedule) {
    if (has_tiles(kernel)) {
        LAMBENT_RUN(loop_over_tiles, kernel, target, schedule.width);
        optimize_code(kernel);
        LAMBENT_RUN(split_narrow_offsets, kernel);
        LAMBENT_RUN(simplify, kernel);
        LAMBENT_RUN(hoist_invariants, kernel);
    }
    if (schedule.width == 1) LAMBENT_RUN(separate_lanes, kernel);
    if (schedule.width == 1 || schedule.unroll == 1) return kernel;
    LAMBENT_RUN(count_upward, kernel);
    std::map<Value, Unrolling> chosen;
    for (const auto& [begin, loop] : survey(kernel, target)) {
        if (walks_rows(loop) && loop.counted->rises) chosen.emplace(begin, Unrolling{*loop.counted, schedule.unroll});
    }
    LAMBENT_RUN(unroll, kernel, chosen);
    LAMBENT_RUN(simplify, kernel);
    LAMBENT_RUN(split_narrow_offsets, kernel);
    LAMBENT_RUN(simplify, kernel);
    return kernel;
}

} // namespace lambent::backends::cpu
