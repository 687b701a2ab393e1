#include "backends/src/opencl/driver/tiling.hpp"

#include <algorithm>
#include <bit>

namespace lambent::backends::opencl {
namespace {

using jit::Cover;

/// Some drivers count the threads of a launch along one axis in 32 bits.
constexpr std::size_t most_threads_along = std::size_t{1} << 31;

/// The items that a CPU's core takes at once: enough to fill its vectors and hide the cost of a call, and few enough
/// that each core gets several turns.
std::size_t share_of_core(std::size_t items, std::size_t cores) {
    return std::clamp<std::size_t>(std::bit_floor(items / (8 * cores)), 16, 1024);
}

} // namespace

Tiling::Tiling(const gpu::Threads& threads, const jit::Geometry& geometry, const GroupLimits& limits)
    : cover_(geometry.cover) {
    std::ranges::copy(threads.along, threads_.begin());
    const std::size_t share = share_of_core(threads_[0] * threads_[1] * threads_[2], limits.compute_units);
    if (cover_ == Cover::runs) {
        run_ = share;
        threads_[0] = gpu::pieces(threads_[0], run_);
        return;
    }
    const std::array aim = cover_ == Cover::padded ? geometry.block : std::array{static_cast<int>(share), 1, 1};
    std::ranges::copy(threads.block(aim, limits.along, static_cast<std::int64_t>(std::bit_floor(limits.threads))),
                      group_.begin());
}

Stretch Tiling::stretch(std::size_t axis, std::size_t first) const {
    if (first >= threads_[axis]) return {first, 0, 0};
    const std::size_t group = group_[axis];
    const std::size_t most = cover_ == Cover::padded && axis > 0 ? most_groups_across * group : most_threads_along;
    const std::size_t threads = std::min(most, threads_[axis] - first);
    if (cover_ == Cover::padded) return {first, gpu::pieces(threads, group) * group, group};
    return threads < group ? Stretch{first, threads, threads} : Stretch{first, threads / group * group, group};
}

} // namespace lambent::backends::opencl
