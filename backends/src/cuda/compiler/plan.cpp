#include "backends/src/cuda/compiler/plan.hpp"

#include "backends/src/cuda/compiler/offsets.hpp"
#include "backends/src/cuda/compiler/packets.hpp"
#include "backends/src/cuda/compiler/unroll.hpp"
#include "jit/src/passes/cost.hpp"
#include "jit/src/passes/expand.hpp"
#include "jit/src/passes/passes.hpp"
#include "jit/src/regions.hpp"
#include "jit/src/waits.hpp"

#include <algorithm>
#include <optional>
#include <utility>

namespace lambent::backends::cuda {
namespace {

using namespace jit;

/// The most machine instructions that packing may make of a kernel. It bounds compile time, and registers with it.
/// The first doubling gains the most, and may go twice as far.
constexpr int packed_size_limit = 400;

/// A thread that has this many bytes in flight keeps the memory busy without help.
constexpr int plenty_of_bytes = 32;

/// What packets of one kind would do for a kernel.
struct Survey {
    bool possible = false;
    bool has_loop = false;
    bool loops_apart = false; ///< Members would leave some loop at different times.
    int own_size = 0;         ///< The machine instructions that each member needs for itself.
    int carried = 0;          ///< The values that each member carries round loops.
    int loaded_bytes = 0;     ///< From global memory, by one member.
    int wide_bytes = 0;       ///< Of global accesses that become wide.
    int narrow_bytes = 0;     ///< Of those that stay as they are.
    int widest_element = 1;   ///< Among the wide ones.
    bool scatters = false;    ///< Some global access goes to places that have no even spacing.
    int common_loads = 0;     ///< In loops, those that serve all members.
    int own_loads = 0;        ///< In loops, the others.
    /// From here on, a warp's atomics on neighbouring elements would take several transactions in place of one.
    Value first_spread_atomic = no_value;

    Survey(const Kernel& kernel, const Packet& packet) {
        const Lanes lanes = find_lanes(kernel, packet);
        const Regions regions(kernel.code);
        possible = can_pack(kernel, lanes);
        Value loop_end = 0;
        for (Value value = 0; value < kernel.code.size(); ++value) {
            const Instruction& instruction = kernel[value];
            const bool is_common = lanes.shapes[value].is_strided();
            if (instruction.op == Op::begin_loop) {
                loop_end = std::max(loop_end, regions.end(value));
                loops_apart |= lanes.flows[value].diverges;
            }
            if (is_common) {
                if (value < loop_end && instruction.op == Op::load) ++common_loads;
                continue;
            }
            own_size += cost_of(instruction.op);
            if (value < loop_end && instruction.op == Op::phi) ++carried;
            if (value < loop_end && instruction.op == Op::load) ++own_loads;
            if (info(instruction.op).typing == Typing::memory) note_access(kernel, lanes, value, packet.width);
        }
        has_loop = loop_end != 0;
    }

    void note_access(const Kernel& kernel, const Lanes& lanes, Value value, int width) {
        const Instruction& access = kernel[value];
        if (kernel.buffers[access.access.buffer].space != Space::global) return;
        const Shape& index = lanes.shapes[access.operands[0]];
        scatters |= index.kind == Shape::Kind::varying;
        if (access.op != Op::load && access.op != Op::store) {
            if (index.stride != 0) first_spread_atomic = std::min(first_spread_atomic, value);
            return;
        }
        const int size = size_of(accessed_type(kernel, access));
        const int piece = std::min(size * width, widest_access);
        const bool is_wide = consecutive_alignment(kernel, lanes, access) >= piece && access.access.offset % piece == 0;
        if (access.op == Op::load) loaded_bytes += size;
        (is_wide ? wide_bytes : narrow_bytes) += size;
        if (is_wide) widest_element = std::max(widest_element, size);
    }

    bool widens() const {
        return possible && common_loads == 0 && wide_bytes > narrow_bytes && loaded_bytes < 2 * plenty_of_bytes;
    }
    bool overlaps_loads() const { return possible && !has_loop && loaded_bytes > 0 && loaded_bytes < plenty_of_bytes; }
    bool shares_loads() const { return possible && common_loads > 0 && 2 * common_loads >= own_loads; }
};

/// Whether a Grid's packed block is still whole warps, and leaves room in shared memory for enough others beside it.
bool keeps_block_sound(const Kernel& kernel, const Packet& packet) {
    constexpr std::int64_t most_shared_bytes_per_thread = 192;
    const int threads = kernel.block_threads() / packet.width;
    return kernel.block[packet.axis] % packet.width == 0 && threads % warp_size == 0 &&
           bytes_in(kernel, Space::shared) <= most_shared_bytes_per_thread * threads;
}

/// The packet, narrowed until the kernel stays small.
std::optional<Packet> fitted(const Kernel& kernel, Packet packet, const Survey& survey) {
    constexpr int most_carried = 32;
    for (; packet.width > 1; packet.width /= 2) {
        const int limit = packet.width == 2 ? 2 * packed_size_limit : packed_size_limit;
        if (survey.own_size * packet.width > limit || survey.carried * packet.width > most_carried) continue;
        if (kernel.is_grid() && !keeps_block_sound(kernel, packet)) continue;
        // Members that lie apart do so by a distance that depends on the width, so the analysis is made again.
        if (can_pack(kernel, packet)) return packet;
    }
    return std::nullopt;
}

int fastest_axis(const Kernel& kernel) { return kernel.is_grid() ? 0 : kernel.rank - 1; }

bool may_pack(const Kernel& kernel) { return kernel.fills_device && kernel.code.size() <= 8 * packed_size_limit; }

std::optional<Packet> choose_packet(const Kernel& kernel) {
    if (!may_pack(kernel)) return std::nullopt;

    Packet neighbours{.axis = fastest_axis(kernel), .width = widest_access};
    for (; neighbours.width > 1; neighbours.width /= 2) {
        const Survey survey(kernel, neighbours);
        if (survey.loops_apart) break;
        if (survey.widens() && survey.widest_element * neighbours.width <= widest_access) {
            if (survey.first_spread_atomic == no_value) return fitted(kernel, neighbours, survey);
            neighbours.parting = find_fresh_start(kernel, survey.first_spread_atomic);
            if (neighbours.parting == no_value) break;
            return fitted(kernel, neighbours, survey);
        }
    }

    // Along a slower axis, or far apart along the fastest, a warp's accesses stay as they were written.
    std::vector<Packet> candidates{{.axis = neighbours.axis, .width = 4, .adjacent = false}};
    if (kernel.is_grid() && kernel.block[1] > 1) candidates = {{.axis = 1, .width = 4, .adjacent = false}};
    if (kernel.rank > 1) candidates.insert(candidates.begin(), {.axis = kernel.rank - 2, .width = 4});
    for (const Packet& packet : candidates) {
        if (kernel.is_grid() && kernel.block[packet.axis] < packet.width) continue;
        const Survey survey(kernel, packet);
        if (survey.overlaps_loads() || survey.shares_loads()) return fitted(kernel, packet, survey);
    }
    return std::nullopt;
}

/// Threads that already run a column each may share other loads with their neighbour in the row. That makes a tile.
std::optional<Packet> choose_second_packet(const Kernel& kernel) {
    const Packet pair{.axis = 0, .width = 2};
    if (!may_pack(kernel) || !keeps_block_sound(kernel, pair)) return std::nullopt;
    const Survey survey(kernel, pair);
    return survey.shares_loads() && survey.first_spread_atomic == no_value ? fitted(kernel, pair, survey)
                                                                           : std::nullopt;
}

/// Long rows suit memory that is read in order. Elsewhere a patch reads more alike places, and takes more alike paths.
std::array<int, 3> choose_block(const Kernel& kernel) {
    if (kernel.rank == 1) return {uses(kernel, Op::begin_loop) ? 128 : 256, 1, 1};
    if (may_wait(kernel)) return {128, 1, 1}; // so that no earlier item is in a later block
    const Survey row(kernel, {.axis = fastest_axis(kernel), .width = 2});
    if (row.loops_apart && row.own_loads == 0) return {8, 32, 1};
    if (row.has_loop) return {32, 4, 1};
    if (row.scatters) return {32, 8, 1};
    return {128, 2, 1};
}

} // namespace

Plan make_plan(const Kernel& kernel) {
    using Kind = Argument::Kind;
    Plan plan{kernel, {kernel.rank, kernel.small_extent}, {}};
    const std::optional<Packet> packet = choose_packet(kernel);
    std::vector<Argument> numbers;
    name_new_parameters(plan.kernel, Kind::parameter, numbers);

    if (kernel.math != Math::fast) hide_inexact_operands(plan.kernel);
    name_new_parameters(plan.kernel, Kind::zero, numbers);
    if (packet) {
        pack(plan.kernel, *packet);
        simplify(plan.kernel);
        const bool is_column = kernel.is_grid() && packet->axis != 0;
        if (const auto second = is_column ? choose_second_packet(plan.kernel) : std::nullopt) {
            pack(plan.kernel, *second);
            simplify(plan.kernel);
        }
    }
    if (const std::map<Value, CountedLoop> loops = choose_loops(plan.kernel); !loops.empty()) {
        unroll(plan.kernel, loops);
        simplify(plan.kernel);
        split_narrow_offsets(plan.kernel);
        simplify(plan.kernel);
        plan.groups_loads = std::ranges::any_of(loops, [](const auto& loop) { return loop.second.loads; });
    }
    plan.geometry.block = plan.kernel.block;
    if (!kernel.is_grid()) {
        name_new_parameters(plan.kernel, Kind::packets, numbers);
        expand_extent(plan.kernel);
        name_new_parameters(plan.kernel, Kind::extent, numbers);
        for (std::uint32_t axis = 0; std::cmp_less(axis, plan.kernel.rank); ++axis)
            numbers.push_back({Kind::first, axis, Type::i64});
        plan.geometry = {kernel.rank,        kernel.small_extent,        choose_block(kernel),
                         jit::Cover::padded, packet ? packet->width : 1, packet ? packet->axis : 0};
    }
    for (std::uint32_t index = 0; index < kernel.buffers.size(); ++index) {
        if (kernel.buffers[index].space == Space::global)
            plan.arguments.push_back({Kind::memory, index, Type::none, index});
    }
    plan.arguments.insert(plan.arguments.end(), numbers.begin(), numbers.end());
    return plan;
}

} // namespace lambent::backends::cuda
