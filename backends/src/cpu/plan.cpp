#include "backends/src/cpu/plan.hpp"

#include "backends/src/cpu/entry.hpp"

#include <algorithm>
#include <bit>

namespace lambent::backends::cpu {
namespace {

using namespace jit;

constexpr int narrowest = 4;
constexpr std::int64_t longest_vector_bytes = warp_size * 8;

/// Past this many instructions a kernel keeps the processor busy with one vector, and more would only compile slower.
constexpr std::size_t long_kernel = 600;

constexpr std::int64_t round_up(std::int64_t size, std::int64_t unit) { return (size + unit - 1) / unit * unit; }

bool uses_warps(const Kernel& kernel) {
    return std::ranges::any_of(kernel.code, [](const Instruction& instruction) {
        return info(instruction.op).effect == Effect::gathers || instruction.op == Op::warp_barrier;
    });
}

/// Chooses the packet's place in a block, narrowing it if the rows are short.
Packing pack_block(const Kernel& kernel, Plan& plan) {
    const int threads = kernel.block_threads();
    const int axis = kernel.block[0] > 1 ? 0 : kernel.block[1] > 1 ? 1 : 2;
    const int row = kernel.block[axis];
    const bool warps = uses_warps(kernel);
    const bool by_rows = row == threads || (warps ? row % warp_size == 0 : row >= narrowest);
    const int run = by_rows ? row : threads;
    if (warps || (row == threads && threads < warp_size)) {
        plan.width = std::min(static_cast<int>(std::bit_ceil(static_cast<unsigned>(threads))), warp_size);
    } else {
        while (plan.width > narrowest && 4 * round_up(run, plan.width) > 5 * round_up(run, plan.width / 2)) {
            plan.width /= 2;
        }
    }
    plan.lane_axis = by_rows ? axis : -1;
    plan.row_packets = (run + plan.width - 1) / plan.width;
    plan.block_packets = plan.row_packets * (threads / run);

    Packing packing = Packing::along(axis, plan.width);
    packing.is_warp = warps;
    for (int other = 0; other < 3; ++other) {
        if (kernel.block[other] == 1) {
            packing.axes[other] = Shape::uniform();
        } else if (!by_rows) {
            packing.axes[other] = {};
        }
    }
    return packing;
}

void pack(const Kernel& kernel, int width, Plan& plan) {
    plan.width = width;
    const Packing packing = kernel.is_grid() ? pack_block(kernel, plan) : Packing::along(kernel.rank - 1, width);
    plan.lanes = find_lanes(kernel, plan.ranges, packing);
}

/// Whether more of the values that need vectors have 64 bits than fewer.
bool is_mostly_wide(const Kernel& kernel, const Lanes& lanes) {
    int balance = 0;
    for (Value value = 0; value < kernel.code.size(); ++value) {
        const int bytes = size_of(kernel[value].type);
        if (bytes >= 4 && !lanes.shapes[value].is_strided()) balance += bytes == 8 ? 1 : -1;
    }
    return balance > 0;
}

void place_buffers(const Kernel& kernel, Plan& plan) {
    constexpr int unseen = -1;
    std::vector<int> element_bytes(kernel.buffers.size(), unseen);
    for (const Instruction& instruction : kernel.code) {
        if (info(instruction.op).typing != Typing::memory) continue;
        const Type type = instruction.type == Type::none ? kernel[instruction.operands[1]].type : instruction.type;
        int& known = element_bytes[instruction.access.buffer];
        const bool agrees =
            (known == unseen || known == size_of(type)) && instruction.access.scale % size_of(type) == 0;
        known = agrees ? size_of(type) : 0;
    }

    plan.placements.resize(kernel.buffers.size());
    for (std::size_t number = 0; number < kernel.buffers.size(); ++number) {
        const Buffer& buffer = kernel.buffers[number];
        Placement& placement = plan.placements[number];
        if (buffer.space == Space::shared) placement.offset = plan.reserve(buffer.bytes);
        if (buffer.space != Space::local) continue;
        placement.element_bytes = std::max(element_bytes[number], 0);
        placement.lane_bytes = round_up(buffer.bytes, 8);
        const std::int64_t bytes = placement.lane_bytes * plan.width;
        placement.packet_bytes = plan.has_barriers ? bytes : 0;
        placement.offset = plan.reserve(bytes * (plan.has_barriers ? plan.block_packets : 1));
    }
}

} // namespace

Plan::Plan(const Kernel& kernel, const Target& target)
    : has_barriers(uses(kernel, Op::barrier)), ranges(find_ranges(kernel)), used(kernel.code.size()) {
    for (const Instruction& instruction : kernel.code) {
        for (const Value operand : instruction.inputs()) used[operand] = true;
    }

    const int word_lanes = target.vector_bytes() / 4;
    pack(kernel, word_lanes, *this);
    const bool wide = is_mostly_wide(kernel, lanes);
    const int vectors = kernel.code.size() > long_kernel ? 1 : 2;
    const int best = std::clamp(vectors * word_lanes / (wide ? 2 : 1), narrowest, warp_size);
    if (best != word_lanes) pack(kernel, best, *this);

    if (!target.has_mask_registers()) mask_bits = wide ? 64 : 32;
    place_buffers(kernel, *this);
}

std::int64_t Plan::reserve(std::int64_t bytes) {
    const std::int64_t offset = std::max(scratch_bytes, longest_vector_bytes);
    scratch_bytes = offset + round_up(bytes, cache_line) + longest_vector_bytes;
    return offset;
}

} // namespace lambent::backends::cpu
