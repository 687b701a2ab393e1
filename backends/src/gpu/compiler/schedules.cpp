#include "backends/src/gpu/compiler/gpu.hpp"
#include "jit/src/passes/packets.hpp"
#include "jit/src/passes/passes.hpp"
#include "jit/src/verify.hpp"
#include "jit/src/waits.hpp"

#include <algorithm>
#include <optional>
#include <utility>

namespace lambent::backends::gpu {
namespace {

using namespace jit;

/// The most machine instructions that packing may make of a kernel. It bounds compile time, and registers with it.
/// The first doubling gains the most, and may go twice as far.
constexpr int packed_size_limit = 400;

constexpr int most_unrolled = 16;

/// A thread that has this many bytes in flight keeps the memory busy without help.
constexpr int plenty_of_bytes = 32;

int fastest_axis(const Kernel& kernel) { return kernel.is_grid() ? 0 : kernel.rank - 1; }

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
    bool skips = false;       ///< Some global access steps over elements from one member to the next.
    int common_loads = 0;     ///< In loops, those that serve all members.
    /// A member walks along a row of its own, and so does each other thread of a warp. More rows would not stay cached.
    bool walks_rows = false;
    int own_loads = 0; ///< In loops, the others.
    /// From here on, a warp's atomics on neighbouring elements would take several transactions in place of one.
    Value first_spread_atomic = no_value;

    Survey(const Kernel& kernel, const Packet& packet) {
        const Lanes lanes = find_lanes(kernel, packet);
        const Regions regions(kernel.code);
        const std::vector<bool> walks = find_row_walks(kernel), rare = find_rare_code(kernel);
        possible = can_pack(kernel, packet);
        Value loop_end = 0;
        for (Value value = 0; value < kernel.code.size(); ++value) {
            if (rare[value]) continue;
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
            walks_rows |= walks[value];
            own_size += cost_of(instruction.op);
            if (value < loop_end && instruction.op == Op::phi) ++carried;
            if (value < loop_end && instruction.op == Op::load) ++own_loads;
            if (info(instruction.op).typing == Typing::memory) note_access(kernel, lanes, value, packet);
        }
        has_loop = loop_end != 0;
    }

    void note_access(const Kernel& kernel, const Lanes& lanes, Value value, const Packet& packet) {
        const Instruction& access = kernel[value];
        if (kernel.buffers[access.access.buffer].space != Space::global) return;
        const Shape& index = lanes.shapes[access.operands[0]];
        scatters |= index.kind == Shape::Kind::varying;
        if (is_atomic(access.op)) {
            if (index.stride != 0) first_spread_atomic = std::min(first_spread_atomic, value);
            return;
        }
        const int size = size_of(accessed_type(kernel, access));
        const int piece = std::min(size * packet.width, widest_access);
        const bool is_wide = consecutive_alignment(kernel, lanes, access) >= piece && access.access.offset % piece == 0;
        skips |= packet.axis == fastest_axis(kernel) && packet.adjacent && index.kind != Shape::Kind::varying &&
                 std::abs(index.stride * access.access.scale) > size;
        if (access.op == Op::load) loaded_bytes += size;
        (is_wide ? wide_bytes : narrow_bytes) += size;
        if (is_wide) widest_element = std::max(widest_element, size);
    }

    bool widens() const {
        return possible && !walks_rows && common_loads == 0 && wide_bytes > narrow_bytes &&
               loaded_bytes < 2 * plenty_of_bytes;
    }
    bool overlaps_loads() const { return possible && !has_loop && loaded_bytes > 0 && loaded_bytes < plenty_of_bytes; }
    bool shares_loads() const { return possible && !walks_rows && common_loads > 0 && 2 * common_loads >= own_loads; }
};

/// Whether a Grid's packed block is still whole warps, and leaves room in shared memory for enough others beside it.
bool keeps_block_sound(const Kernel& kernel, const Packet& packet) {
    constexpr std::int64_t most_shared_bytes_per_thread = 192;
    const int threads = kernel.block_threads() / packet.width;
    return threads % warp_size == 0 && bytes_in(kernel, Space::shared) <= most_shared_bytes_per_thread * threads;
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

bool may_pack(const Kernel& kernel) { return kernel.fills_device && kernel.code.size() <= 8 * packed_size_limit; }

/// Neighbours in a row move apart before their atomics, if there is a place where they can.
Packet parted(const Kernel& kernel, Packet packet) {
    if (!kernel.is_grid() || packet.axis != 0 || !packet.adjacent) return packet;
    const Value atomic = Survey(kernel, packet).first_spread_atomic;
    if (atomic != no_value) packet.parting = find_fresh_start(kernel, atomic);
    return packet;
}

std::optional<Packet> choose_packet(const Kernel& kernel) {
    if (!may_pack(kernel)) return std::nullopt;

    Packet neighbours{.axis = fastest_axis(kernel), .width = widest_access};
    for (; neighbours.width > 1; neighbours.width /= 2) {
        const Survey survey(kernel, neighbours);
        if (survey.loops_apart) break;
        if (survey.widens() && survey.widest_element * neighbours.width <= widest_access) {
            neighbours = parted(kernel, neighbours);
            if (survey.first_spread_atomic != no_value && neighbours.parting == no_value) break;
            return fitted(kernel, neighbours, survey);
        }
    }

    // Along a slower axis, or far apart along the fastest, a warp's accesses stay as they were written.
    std::vector<Packet> candidates{{.axis = neighbours.axis, .width = 4, .adjacent = false}};
    if (kernel.is_grid() && kernel.block[1] > 1) candidates = {{.axis = 1, .width = 4, .adjacent = false}};
    if (kernel.rank > 1) candidates.insert(candidates.begin(), {.axis = kernel.rank - 2, .width = 4});
    // An access that skips already asks for several transactions at once.
    const bool skips = Survey(kernel, {.axis = neighbours.axis, .width = 2}).skips;
    for (const Packet& packet : candidates) {
        if (kernel.is_grid() && kernel.block[packet.axis] < packet.width) continue;
        const Survey survey(kernel, packet);
        if ((survey.overlaps_loads() && !skips) || survey.shares_loads()) return fitted(kernel, packet, survey);
    }
    return std::nullopt;
}

Kernel packed(Kernel kernel, const Schedule& schedule) {
    const Packet first{schedule.axis, schedule.width, schedule.apart == 0};
    for (const Packet& packet : {first, Packet{.axis = 0, .width = schedule.tile}}) {
        if (packet.width == 1) continue;
        LAMBENT_RUN(pack, kernel, parted(kernel, packet));
        LAMBENT_RUN(simplify, kernel);
    }
    return kernel;
}

/// Threads that already run a column each may share other loads with their neighbour in the row. That makes a tile.
bool gains_from_tile(const Kernel& columns) {
    const Packet pair{.axis = 0, .width = 2};
    if (!may_pack(columns)) return false;
    const Survey survey(columns, pair);
    return survey.shares_loads() && survey.first_spread_atomic == no_value && fitted(columns, pair, survey);
}

/// Long rows suit memory that is read in order. Elsewhere a patch reads more alike places, and takes more alike paths.
std::array<int, 3> choose_block(const Kernel& kernel) {
    if (kernel.rank == 1) return {kernel.fills_device || !uses(kernel, Op::begin_loop) ? 256 : 128, 1, 1};
    if (may_wait(kernel)) return {128, 1, 1}; // so that no earlier item is in a later block
    const Survey row(kernel, {.axis = fastest_axis(kernel), .width = 2});
    if (row.has_loop) return {32, 4, 1};
    if (row.scatters) return {32, 8, 1};
    return {128, 2, 1};
}

} // namespace

Schedule guess_schedule(const Kernel& kernel) {
    Schedule guess{.unroll = uses(kernel, Op::begin_loop) ? most_unrolled : 1};
    if (!kernel.is_grid()) guess.block = choose_block(kernel);
    if (const std::optional<Packet> packet = choose_packet(kernel)) {
        guess.width = packet->width;
        guess.axis = packet->axis;
        guess.apart = packet->adjacent ? 0 : 1;
        if (kernel.is_grid() && guess.axis != 0 && gains_from_tile(packed(kernel, guess))) guess.tile = 2;
    }
    return guess;
}

std::vector<Schedule> other_schedules(const Kernel& kernel, const Schedule& guess) {
    std::vector<Schedule> others{{.block = guess.block}, {.block = guess.block, .unroll = guess.unroll}};
    const int axes = std::min(kernel.is_grid() ? 2 : kernel.rank, 2);
    for (int kind = 0; kind < 4 * axes && kernel.code.size() <= 2 * packed_size_limit; ++kind) {
        const int axis = std::abs(fastest_axis(kernel) - (kind / 4));
        Schedule other{guess.block, 4 >> (kind % 2), axis, kind / 2 % 2, 1, guess.unroll};
        if (!can_pack(kernel, parted(kernel, {axis, other.width, other.apart == 0}))) continue;
        others.push_back(other);
        if (!kernel.is_grid() || axis == 0) continue;
        const Kernel columns =
            packed(kernel, std::exchange(other, {guess.block, other.width, axis, other.apart, 2, guess.unroll}));
        if (can_pack(columns, parted(columns, {.axis = 0, .width = 2}))) others.push_back(other);
    }
    for (const int rounds : {1, 4, whole_loops}) {
        const auto is_same = [](const auto& a, const auto& b) {
            return a.first == b.first && a.second.rounds == b.second.rounds;
        };
        if (std::ranges::equal(choose_loops(kernel, rounds), choose_loops(kernel, guess.unroll), is_same)) continue;
        others.emplace_back(guess).unroll = rounds;
    }
    if (kernel.is_grid() || may_wait(kernel)) return others;
    using Block = std::array<int, 3>;
    for (const Block& block : kernel.rank == 1 ? std::vector<Block>{{64, 1, 1}, {128, 1, 1}, {256, 1, 1}, {512, 1, 1}}
                                               : std::vector<Block>{{128, 2, 1}, {32, 4, 1}, {32, 8, 1}, {8, 32, 1}}) {
        others.emplace_back(guess).block = block;
    }
    return others;
}

Scheduled apply_schedule(const Kernel& kernel, const Schedule& schedule) {
    Scheduled result{packed(kernel, schedule),
                     {kernel.rank, kernel.small_extent, schedule.block, Cover::padded, schedule.width, schedule.axis},
                     {}};
    Kernel& code = result.kernel;
    if (kernel.is_grid()) result.geometry = {0, kernel.small_extent, code.block};
    name_new_parameters(kernel, Argument::Kind::parameter, result.numbers);
    name_new_parameters(code, Argument::Kind::packets, result.numbers);

    if (schedule.unroll > 1) LAMBENT_RUN(count_upward, code);
    const std::map<Value, Unrolling> loops = choose_loops(code, schedule.unroll);
    if (loops.empty()) return result;
    const Regions regions(code.code);
    for (const auto& [loop, how] : loops) {
        for (const Instruction& load : std::span(code.code).subspan(loop, regions.end(loop) - loop)) {
            result.groups_loads |= load.op == Op::load && code.buffers[load.access.buffer].space == Space::global;
        }
    }
    LAMBENT_RUN(unroll, code, loops);
    LAMBENT_RUN(simplify, code);
    LAMBENT_RUN(split_narrow_offsets, code);
    LAMBENT_RUN(simplify, code);
    LAMBENT_RUN(apply_ranges, code); // for the alignment of neighbouring rounds' accesses
    return result;
}

} // namespace lambent::backends::gpu
