#include "backends/src/cuda/plan.hpp"

#include "backends/src/cuda/knob.hpp"
#include "backends/src/cuda/packets.hpp"
#include "backends/src/cuda/unroll.hpp"
#include "jit/src/passes/passes.hpp"
#include "jit/src/passes/cost.hpp"
#include "jit/src/passes/expand.hpp"
#include "jit/src/regions.hpp"

#include <algorithm>
#include <optional>

namespace lambent::backends::cuda {
namespace {

using namespace jit;

/// The most machine instructions that packing may make of a kernel. It bounds compile time, and registers with it.
constexpr int packed_size_limit = 800;

/// A thread that has this many bytes in flight keeps the memory busy without help.
constexpr int plenty_of_bytes = 32;

/// What packets of one kind would do for a kernel.
struct Survey {
    int width;
    bool possible = false;
    bool has_loop = false;
    int own_size = 0;       ///< The machine instructions that each member needs for itself.
    int carried = 0;        ///< The values that each member carries round loops.
    int loaded_bytes = 0;   ///< From global memory, by one member.
    int wide_bytes = 0;     ///< Of global accesses that become wide.
    int narrow_bytes = 0;   ///< Of those that stay as they are.
    int widest_element = 1; ///< Among the wide ones.
    int common_loads = 0;   ///< In loops, those that serve all members.
    int own_loads = 0;      ///< In loops, the others.

    Survey(const Kernel& kernel, const Packet& packet) : width(packet.width) {
        const Lanes lanes = find_lanes(kernel, packet);
        const Regions regions(kernel.code);
        possible = can_pack(kernel, lanes);
        Value loop_end = 0;
        for (Value value = 0; value < kernel.code.size(); ++value) {
            const Instruction& instruction = kernel[value];
            const bool is_common = lanes.shapes[value].is_strided();
            if (instruction.op == Op::begin_loop) loop_end = std::max(loop_end, regions.end(value));
            if (!is_common) own_size += cost_of(instruction.op);
            if (value < loop_end && instruction.op == Op::phi && !is_common) ++carried;
            if (value < loop_end && instruction.op == Op::load) ++(is_common ? common_loads : own_loads);
            if (info(instruction.op).typing == Typing::memory && !is_common) note_access(kernel, lanes, instruction);
        }
        has_loop = loop_end != 0;
    }

    void note_access(const Kernel& kernel, const Lanes& lanes, const Instruction& access) {
        if (kernel.buffers[access.access.buffer].space != Space::global || (access.op != Op::load && access.op != Op::store)) return;
        const int size = size_of(accessed_type(kernel, access));
        const int piece = std::min(size * width, widest_access);
        const bool is_wide = consecutive_alignment(kernel, lanes, access) >= piece && access.access.offset % piece == 0;
        if (access.op == Op::load) loaded_bytes += size;
        (is_wide ? wide_bytes : narrow_bytes) += size;
        if (is_wide) widest_element = std::max(widest_element, size);
    }

    bool widens() const { return possible && common_loads == 0 && wide_bytes > narrow_bytes; }
    bool overlaps_loads() const { return possible && !has_loop && loaded_bytes > 0 && loaded_bytes < plenty_of_bytes; }
    bool shares_loads() const { return possible && common_loads > 0 && 2 * common_loads >= own_loads; }
};

/// The packet, narrowed until the kernel stays small and a Grid's block keeps two whole warps.
std::optional<Packet> fitted(const Kernel& kernel, Packet packet, const Survey& survey) {
    constexpr int most_carried = 32;
    for (; packet.width > 1; packet.width /= 2) {
        const int threads = kernel.block_threads() / packet.width;
        const bool divides =
            kernel.block[packet.axis] % packet.width == 0 && threads % warp_size == 0 && threads >= 2 * warp_size;
        const bool is_small =
            survey.own_size * packet.width <= packed_size_limit && survey.carried * packet.width <= most_carried;
        // Members that lie apart do so by a distance that depends on the width, so the survey is made again.
        if (is_small && (divides || !kernel.is_grid()) && can_pack(kernel, find_lanes(kernel, packet))) return packet;
    }
    return std::nullopt;
}

std::optional<Packet> choose_packet(const Kernel& kernel) {
    if (kernel.code.size() > 4 * packed_size_limit) return std::nullopt;
    if (const int w = knob("W", 0); w != 0) { // KNOB
        const int a = knob("AXIS", 0);
        Packet p{kernel.is_grid() ? a : kernel.rank - 1 - a, w, knob("ADJ", 1) != 0};
        if (w == 1 || p.axis < 0 || (kernel.is_grid() && kernel.block[a] % w != 0) || !can_pack(kernel, find_lanes(kernel, p))) return std::nullopt;
        return p;
    }

    Packet neighbours{.axis = kernel.is_grid() ? 0 : kernel.rank - 1, .width = widest_access};
    for (; neighbours.width > 1; neighbours.width /= 2) {
        const Survey survey(kernel, neighbours);
        if (survey.widens() && survey.widest_element * neighbours.width <= widest_access) {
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

/// Long rows suit memory. Where items loop, a square patch takes more alike paths, and reads more alike places.
std::array<std::int64_t, 3> choose_block(const Kernel& kernel) {
    if (knob("BX", 0)) return {knob("BX", 0), knob("BY", 1), knob("BZ", 1)}; // KNOB
    if (kernel.rank == 1) return {uses(kernel, Op::begin_loop) ? 128 : 256, 1, 1};
    return {32, uses(kernel, Op::begin_loop) ? 4 : 8, 1};
}

} // namespace

Plan make_plan(const Kernel& kernel) {
    Plan plan{kernel, {}};
    const std::optional<Packet> packet = choose_packet(kernel);

    // Whether or not they are used, the zero and the number of packets each have their word.
    if (kernel.math != Math::fast) hide_inexact_operands(plan.kernel);
    plan.kernel.parameters.resize(kernel.parameters.size() + 1);
    if (packet) pack(plan.kernel, *packet);
    if (Packet p{0, knob("W2", 1), knob("ADJ2", 1) != 0}; p.width > 1 && kernel.is_grid() && can_pack(plan.kernel, find_lanes(plan.kernel, p))) pack(plan.kernel, p); // KNOB
    if (knob("ROUNDS", 8) > 1) unroll_rounds(plan.kernel);
    if (knob("SIMPLIFY", 1)) simplify(plan.kernel);
    if (kernel.is_grid()) {
        std::ranges::copy(plan.kernel.block, plan.layout.block.begin());
        return plan;
    }
    plan.kernel.parameters.resize(kernel.parameters.size() + 2);
    expand_extent(plan.kernel);
    plan.layout = {choose_block(kernel), packet ? packet->width : 1, packet ? packet->axis : 0};
    return plan;
}

} // namespace lambent::backends::cuda
