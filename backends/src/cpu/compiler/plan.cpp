#include "backends/src/cpu/compiler/plan.hpp"

#include "backends/src/cpu/entry.hpp"
#include "jit/src/pressure.hpp"
#include "jit/src/regions.hpp"

#include <algorithm>
#include <bit>
#include <set>

namespace lambent::backends::cpu {
namespace {

using namespace jit;

constexpr int narrowest = 4;
constexpr std::int64_t longest_vector_bytes = warp_size * 8;

/// Past this many instructions a kernel keeps the processor busy with one vector, and more would only compile slower.
constexpr std::ptrdiff_t long_kernel = 600;

/// A longer kernel has one path, because a second would take too long to compile. Assumptions make it worth more.
constexpr std::size_t longest_doubled_kernel = 400;
constexpr std::size_t longest_assuming_kernel = 1500;

constexpr int most_tallies = 4;
constexpr std::ptrdiff_t many_barriers = 64;

constexpr std::int64_t round_up(std::int64_t size, std::int64_t unit) { return (size + unit - 1) / unit * unit; }

/// Chooses the packet's place in a block, narrowing it if the rows are short.
Packing pack_block(const Kernel& kernel, Plan& plan) {
    const int threads = kernel.block_threads();
    const int axis = kernel.block[0] > 1 ? 0 : kernel.block[1] > 1 ? 1 : 2;
    const int row = kernel.block[axis];
    const bool warps = std::ranges::any_of(kernel.code, is_warp_operation, &Instruction::op);
    const bool by_rows = plan.runs_singly || row == threads || (warps ? row % warp_size == 0 : row >= narrowest);
    const int run = by_rows ? row : threads;
    if (plan.runs_singly) {
        plan.width = 1;
    } else if (warps || (row == threads && threads < warp_size)) {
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
    Packing packing = kernel.is_grid() ? pack_block(kernel, plan) : Packing::along(kernel.rank - 1, width);
    plan.general.lanes = find_lanes(kernel, plan.ranges, packing);
    if (plan.has_barriers || plan.runs_singly || kernel.code.size() > longest_assuming_kernel) return;

    packing.may_assume = true;
    Lanes lanes = find_lanes(kernel, plan.ranges, packing);
    const bool drops_mask = !kernel.is_grid() && kernel.code.size() <= longest_doubled_kernel;
    if (drops_mask || !lanes.assumptions.empty()) plan.usual.emplace().lanes = std::move(lanes);
}

/// Whether more of the values that need vectors have 64 bits than fewer. Integers decide only where reals do not.
bool is_mostly_wide(const Kernel& kernel, const Plan& plan) {
    int reals = 0, integers = 0;
    for (Value value = 0; value < kernel.code.size(); ++value) {
        const int bytes = size_of(kernel[value].type);
        if (bytes >= 4 && !plan.failing[value] && !plan.fastest().lanes.shapes[value].is_strided())
            (is_real(kernel[value].type) ? reals : integers) += bytes == 8 ? 1 : -1;
    }
    return (reals != 0 ? reals : integers) > 0;
}

/// Two vectors for each value hide most latency. Four also spread the cost of a loop or a barrier, if they fit in the
/// registers.
int choose_vectors(const Kernel& kernel, const Target& target, const Plan& plan) {
    const int live = find_pressure(kernel, plan.fastest().lanes).values;
    if (std::ranges::count(plan.failing, false) > long_kernel || live > target.vector_registers()) return 1;
    const bool repeats = uses(kernel, Op::begin_loop) || uses(kernel, Op::barrier);
    return repeats && kernel.code.size() <= longest_doubled_kernel && 4 * live <= target.vector_registers() ? 4 : 2;
}

/// A smooth value is a position that has been scaled, shifted, rounded or clamped, as in resampling.
std::vector<bool> find_smooth(const Kernel& kernel, const Lanes& lanes) {
    std::vector<bool> smooth(kernel.code.size());
    for (Value value = 0; value < kernel.code.size(); ++value) {
        const Instruction& instruction = kernel[value];
        const auto is_uniform = [&](int operand) { return lanes.shapes[instruction.operands[operand]].is_uniform(); };
        bool keeps = false;
        switch (instruction.op) {
        case Op::add:
        case Op::subtract:
        case Op::negate:
        case Op::abs:
        case Op::min:
        case Op::max:
        case Op::cast:
        case Op::floor:
        case Op::ceil:
        case Op::trunc:
        case Op::round:
        case Op::rint: keeps = true; break;
        case Op::multiply:
        case Op::fma: keeps = is_real(instruction.type) && (is_uniform(0) || is_uniform(1)); break;
        case Op::divide:
        case Op::shift_right: keeps = is_uniform(1); break;
        default: break;
        }
        const Shape shape = lanes.shapes[value];
        smooth[value] = shape.is_strided() ? std::abs(shape.stride) <= 1
                                           : keeps && std::ranges::all_of(instruction.inputs(),
                                                                          [&](Value input) { return smooth[input]; });
    }
    return smooth;
}

void complete(const Kernel& kernel, int width, Path& path) {
    path.records = Records(kernel, path.lanes);
    path.prefetches = choose_prefetches(kernel, path.lanes, width);
    path.smooth = find_smooth(kernel, path.lanes);
}

void place_buffers(const Kernel& kernel, Plan& plan) {
    constexpr int unseen = -1;
    std::vector<int> element_bytes(kernel.buffers.size(), unseen);
    for (const Instruction& instruction : kernel.code) {
        if (info(instruction.op).typing != Typing::memory) continue;
        const Type type = accessed_type(kernel, instruction);
        int& known = element_bytes[instruction.access.buffer];
        const bool agrees =
            (known == unseen || known == size_of(type)) && instruction.access.scale % size_of(type) == 0;
        known = agrees ? size_of(type) : 0;
    }

    const std::vector<bool> written = written_buffers(kernel);
    plan.placements.resize(kernel.buffers.size());
    for (std::size_t number = 0; number < kernel.buffers.size(); ++number) {
        const Buffer& buffer = kernel.buffers[number];
        Placement& placement = plan.placements[number];
        placement.is_unchanging = !written[number] && !buffer.aliased;
        if (buffer.space == Space::shared) placement.offset = plan.reserve(buffer.bytes);
        if (buffer.space != Space::local) continue;
        placement.element_bytes = std::max(element_bytes[number], 0);
        placement.lane_bytes = round_up(buffer.bytes, 8);
        const std::int64_t bytes = placement.lane_bytes * plan.width;
        placement.packet_bytes = plan.has_barriers ? bytes : 0;
        placement.offset = plan.reserve(bytes * (plan.has_barriers ? plan.block_packets : 1));
    }
}

/// The accesses to each global buffer that the kernel has to itself, and in whose order no other thread can take an
/// interest.
std::vector<std::vector<Value>> unobserved_accesses(const Kernel& kernel) {
    std::vector<std::vector<Value>> accesses(kernel.buffers.size());
    if (uses(kernel, Op::fence)) return accesses;
    for (Value value = 0; value < kernel.code.size(); ++value) {
        if (info(kernel[value].op).typing != Typing::memory) continue;
        const Buffer& buffer = kernel.buffers[kernel[value].access.buffer];
        if (buffer.space == Space::global && !buffer.aliased && !buffer.internal) {
            accesses[kernel[value].access.buffer].push_back(value);
        }
    }
    return accesses;
}

bool can_tally(const Kernel& kernel, const Plan& plan, std::span<const Value> accesses) {
    const Instruction& first = kernel[accesses.front()];
    const bool may_regroup = is_integer(first.type) || (first.op == Op::atomic_add && kernel.math != Math::strict);
    return is_combining(first.op) && may_regroup && std::ranges::all_of(accesses, [&](Value value) {
               const Instruction& update = kernel[value];
               return update.op == first.op && update.type == first.type && !plan.used[value] &&
                      update.access.scale % size_of(first.type) == 0 && update.access.offset % size_of(first.type) == 0;
           });
}

bool can_stream(const Kernel& kernel, const Regions& regions, const Lanes& lanes, std::span<const Value> accesses) {
    std::set<std::pair<Value, std::int64_t>> places;
    return std::ranges::all_of(accesses, [&](Value value) {
        const Value index = kernel[value].operands[0];
        Value loop = regions.parent(value);
        while (loop != no_value && kernel[loop].op != Op::begin_loop) loop = regions.parent(loop);
        return kernel[value].op == Op::store && lanes.shapes[index].stride != 0 && (loop == no_value || index > loop) &&
               places.emplace(index, kernel[value].access.offset).second;
    });
}

void place_outputs(const Kernel& kernel, const Target& target, Plan& plan) {
    const Regions regions(kernel.code);
    const std::vector<std::vector<Value>> accesses = unobserved_accesses(kernel);
    for (std::size_t number = 0; number < accesses.size(); ++number) {
        if (accesses[number].empty()) continue;
        Placement& placement = plan.placements[number];
        placement.may_stream =
            is_of_x86(target.vectors) && can_stream(kernel, regions, plan.fastest().lanes, accesses[number]);
        if (plan.tallies < most_tallies && can_tally(kernel, plan, accesses[number])) {
            placement.tallied = accesses[number].front();
            placement.tally = plan.tallies++;
        }
    }
}

} // namespace

Plan::Plan(const Kernel& kernel, const Target& target, int lanes)
    : runs_singly(lanes == 1), sweeps_warps(runs_singly && uses(kernel, Op::warp_barrier)),
      has_barriers(sweeps_warps || uses(kernel, Op::barrier)),
      has_many_barriers(std::ranges::count(kernel.code, Op::barrier, &Instruction::op) > many_barriers),
      ranges(find_ranges(kernel)), used(kernel.code.size()), failing(find_rare_code(kernel)) {
    for (const Instruction& instruction : kernel.code) {
        for (const Value operand : instruction.inputs()) used[operand] = true;
    }

    pack(kernel, lanes, *this);
    if (!target.has_mask_registers()) mask_bits = is_mostly_wide(kernel, *this) ? 64 : 32;
    complete(kernel, width, general);
    general.is_rare = usual.has_value();
    if (usual) complete(kernel, width, *usual);
    place_buffers(kernel, *this);
    place_outputs(kernel, target, *this);
}

int choose_width(const Kernel& kernel, const Target& target) {
    const int word_lanes = target.vector_bytes() / 4;
    Plan plan(kernel, target, word_lanes);
    const int lanes = choose_vectors(kernel, target, plan) * word_lanes / (is_mostly_wide(kernel, plan) ? 2 : 1);
    plan.width = std::clamp(lanes, narrowest, warp_size);
    if (kernel.is_grid()) pack_block(kernel, plan);
    return plan.width;
}

std::int64_t Plan::reserve(std::int64_t bytes) {
    const std::int64_t offset = std::max(scratch_bytes, longest_vector_bytes);
    scratch_bytes = offset + round_up(bytes, cache_line) + longest_vector_bytes;
    return offset;
}

} // namespace lambent::backends::cpu
