#include "backends/src/opencl/driver/tiling.hpp"

#include <algorithm>
#include <bit>

namespace lambent::backends::opencl {
namespace {

using jit::Cover;

constexpr std::size_t gpu_group_threads = 256;

/// Enough for whole cache lines, and little to waste at the end of a row.
constexpr std::size_t widest_gpu_tile = 64;

/// Some drivers count the threads of a launch along one axis in 32 bits.
constexpr std::size_t most_threads_along = std::size_t{1} << 31;

/// The items that a CPU's core takes at once: enough to fill its vectors and hide the cost of a call, and few enough
/// that each core gets several turns.
std::size_t share_of_core(std::size_t items, std::size_t cores) {
    return std::clamp<std::size_t>(std::bit_floor(items / (8 * cores)), 16, 1024);
}

constexpr std::size_t divide_up(std::size_t count, std::size_t unit) { return (count + unit - 1) / unit; }

} // namespace

Tiling::Tiling(std::span<const std::int64_t> extent, Cover cover, const GroupLimits& limits) : cover_(cover) {
    // As expand_extent has it, the axes past the fastest two are one.
    for (std::size_t axis = 0; axis < extent.size(); ++axis) {
        threads_[std::min<std::size_t>(extent.size() - 1 - axis, 2)] *= static_cast<std::size_t>(extent[axis]);
    }
    const std::size_t rows = threads_[1] * threads_[2];
    const std::size_t share = share_of_core(threads_[0] * rows, limits.compute_units);
    if (cover == Cover::runs) {
        run_ = share;
        threads_[0] = divide_up(threads_[0], run_);
        return;
    }

    std::size_t left = std::bit_floor(std::min(cover == Cover::exact ? share : gpu_group_threads, limits.threads));
    for (std::size_t axis = 0; axis < 3; ++axis) {
        std::size_t wanted = threads_[axis];
        if (cover == Cover::padded)
            wanted = std::bit_ceil(axis == 0 && rows > 1 ? std::min(wanted, widest_gpu_tile) : wanted);
        group_[axis] = std::min({wanted, left, std::bit_floor(limits.along[axis])});
        left /= group_[axis];
    }
}

Stretch Tiling::stretch(std::size_t axis, std::size_t first) const {
    if (first >= threads_[axis]) return {first, 0, 0};
    const std::size_t group = group_[axis];
    const std::size_t most = cover_ == Cover::padded && axis > 0 ? most_groups_across * group : most_threads_along;
    const std::size_t threads = std::min(most, threads_[axis] - first);
    if (cover_ == Cover::padded) return {first, divide_up(threads, group) * group, group};
    return threads < group ? Stretch{first, threads, threads} : Stretch{first, threads / group * group, group};
}

} // namespace lambent::backends::opencl
