#include "backends/src/cuda/layout.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

namespace lambent::backends::cuda {
namespace {

std::int64_t product(std::span<const std::int64_t> numbers) {
    return std::reduce(numbers.begin(), numbers.end(), std::int64_t{1}, std::multiplies());
}

std::int64_t pieces(std::int64_t total, std::int64_t piece) { return ((total - 1) / piece) + 1; }

} // namespace

Cover cover(std::span<const std::int64_t> extent, const jit::Geometry& geometry) {
    const std::array<std::int64_t, 3> aim{geometry.block[0], geometry.block[1], geometry.block[2]};
    Cover result;
    std::ranges::copy(extent, result.threads.begin());
    if (geometry.packet_items > 1) {
        result.packets = extent[geometry.packet_axis] / geometry.packet_items;
        result.threads[geometry.packet_axis] -= result.packets * (geometry.packet_items - 1);
    }

    const std::size_t rank = extent.size();
    if (rank == 1) {
        result.block[0] = std::min(product(aim), result.threads[0]);
        result.blocks[0] = pieces(result.threads[0], result.block[0]);
        return result;
    }

    // The last axis is x and the one before it y. All the others share z.
    const std::array<std::int64_t, 3> wanted{result.threads[rank - 1], result.threads[rank - 2],
                                             rank > 2 ? product({result.threads.data(), rank - 2}) : 1};
    constexpr std::int64_t deepest_block = 64;
    const std::array<std::int64_t, 3> limit{wanted[0], wanted[1], std::min(wanted[2], deepest_block)};
    for (int axis = 0; axis < 3; ++axis) result.block[axis] = std::min(aim[axis], limit[axis]);
    // Threads that a short axis cannot use go to the others.
    for (int axis = 0; axis < 3; ++axis) {
        const std::int64_t room = product(aim) / product(result.block);
        result.block[axis] = std::min(result.block[axis] * room, limit[axis]);
        result.blocks[axis] = pieces(wanted[axis], result.block[axis]);
    }
    return result;
}

} // namespace lambent::backends::cuda
