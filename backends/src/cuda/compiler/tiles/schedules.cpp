#include "backends/src/cuda/compiler/tiles/tiles.hpp"

#include "backends/src/cuda/compiler/tiles/expansion.hpp"
#include "backends/src/cuda/compiler/tiles/ptx_cores.hpp"
#include "backends/src/cuda/cuda.hpp"
#include "jit/src/passes/tiles/tiles.hpp"
#include "jit/src/verify.hpp"
#include "jit/src/waits.hpp"

#include <algorithm>

namespace lambent::backends::cuda {
namespace {

using namespace jit;

/// What one block may have if so many share a multiprocessor. The system takes 1 KiB for each.
std::int64_t shared_bytes_of(int capability, int resident) {
    if (capability < first_with_cores) return most_static_shared_bytes;
    const bool is_large = capability >= hopper && capability < 120;
    const std::int64_t kibibytes = is_large ? 228 : capability == 80 || capability == 87 ? 164 : 100;
    return ((kibibytes / resident) - 1) << 10;
}

enum class Fit : std::uint8_t { too_large, plain, pipelined };

Fit try_out(Kernel kernel, int capability, const Schedule& schedule) {
    Machinery machinery;
    try {
        const bool is_pipelined = expand_tiles(kernel, capability, schedule, *make_ptx_cores(capability, machinery));
        return is_pipelined ? Fit::pipelined : Fit::plain;
    } catch (const TilesTooLarge&) {
        return Fit::too_large;
    }
}

/// A second block hides the first one's start and end, if the sums leave it half of the registers.
bool has_room_for_two(const Kernel& kernel) {
    constexpr std::int64_t most_sum_bytes = 64 << 10;
    std::int64_t bytes = 0;
    for (const Instruction& instruction : kernel.code) {
        const auto [rows, columns] = TileForm::of(instruction).extents;
        if (instruction.op == Op::tile_product) bytes += std::int64_t{rows} * columns * size_of(instruction.type);
    }
    return bytes <= most_sum_bytes && kernel.block_threads() <= 512;
}

bool may_run_in_bands(const Kernel& kernel) {
    const auto reads = [&](std::uint64_t axis) {
        return std::ranges::any_of(kernel.code, [&](const Instruction& instruction) {
            return instruction.op == Op::block_index && instruction.immediate == axis;
        });
    };
    return kernel.small_extent && kernel.block_threads() >= warp_size && reads(0) && reads(1) && !may_wait(kernel);
}

} // namespace

std::vector<Schedule> tile_schedules(const Kernel& kernel, int capability, bool only_guess) {
    std::vector<int> layouts = tiles::layouts_for(tiles::Shapes(kernel));
    std::vector<int> grouped;
    std::ranges::copy_if(layouts, std::back_inserter(grouped),
                         [&](int across) { return capability == hopper && suits_groups(kernel, across); });
    if (!grouped.empty()) layouts = {std::ranges::min(grouped)};

    constexpr int usual_band = 8;
    const Schedule plain{.stages = 1, .warps_across = layouts.front()};
    std::vector<Schedule> schedules;
    const auto add = [&](Schedule schedule, int stages, int resident) {
        if (only_guess && !schedules.empty()) return;
        schedule.stages = stages;
        schedule.resident = resident;
        const Fit fit = try_out(kernel, capability, schedule);
        if (fit == Fit::pipelined && may_run_in_bands(kernel) && schedules.empty()) schedule.band = usual_band;
        if (fit == Fit::pipelined || (fit == Fit::plain && schedules.empty())) schedules.push_back(schedule);
    };
    const auto add_all = [&](int resident, std::initializer_list<int> counts) {
        for (const int stages : counts) add(schedules.empty() ? plain : schedules.front(), stages, resident);
    };
    if (has_room_for_two(kernel)) add_all(2, {4, 3});
    add_all(1, {4, 3, 2, 6});
    if (schedules.empty()) return {plain};
    if (only_guess) return schedules;

    const Schedule guess = schedules.front();
    for (const int band : {1, 2 * usual_band}) {
        if (guess.band > 1) schedules.emplace_back(guess).band = band;
    }
    if (layouts.size() > 1) {
        Schedule other = guess;
        other.warps_across = layouts[1];
        add(other, guess.stages, guess.resident);
    }
    return schedules;
}

bool expand_tiles(Kernel& kernel, int capability, const Schedule& schedule, Cores& cores) {
    CoreExpansion expansion(kernel, capability, schedule, shared_bytes_of(capability, schedule.resident), cores);
    expansion.run();
    verify_if_asked(kernel, "expand_tiles");
    return expansion.is_pipelined();
}

} // namespace lambent::backends::cuda
