#include "backends/src/cuda/layout.hpp"

#include <lambent/error.hpp>

#include <algorithm>
#include <functional>
#include <numeric>

namespace lambent::backends::cuda {
namespace {

void for_each_figure(auto& layout, const auto& visit) {
    visit("block_x", layout.block[0]);
    visit("block_y", layout.block[1]);
    visit("block_z", layout.block[2]);
    visit("packet_items", layout.packet_items);
    visit("packet_axis", layout.packet_axis);
}

std::int64_t product(std::span<const std::int64_t> numbers) {
    return std::reduce(numbers.begin(), numbers.end(), std::int64_t{1}, std::multiplies());
}

std::int64_t pieces(std::int64_t total, std::int64_t piece) { return ((total - 1) / piece) + 1; }

} // namespace

Layout Layout::of(const Binary& binary) {
    Layout layout;
    for_each_figure(layout, [&](const std::string& name, std::int64_t& figure) {
        const auto found = binary.figures.find(name);
        if (found == binary.figures.end()) throw DeviceError("a CUDA binary lacks its figure " + name);
        figure = found->second;
    });
    return layout;
}

void Layout::store_in(Binary& binary) const {
    for_each_figure(*this, [&](const std::string& name, std::int64_t figure) { binary.figures[name] = figure; });
}

Cover cover(std::span<const std::int64_t> extent, const Layout& layout) {
    Cover result;
    std::ranges::copy(extent, result.threads.begin());
    if (layout.packet_items > 1) {
        result.packets = extent[layout.packet_axis] / layout.packet_items;
        result.threads[layout.packet_axis] -= result.packets * (layout.packet_items - 1);
    }

    const std::size_t rank = extent.size();
    if (rank == 1) {
        result.block[0] = std::min(product(layout.block), result.threads[0]);
        result.blocks[0] = pieces(result.threads[0], result.block[0]);
        return result;
    }

    // The last axis is x and the one before it y. All the others share z.
    const std::array<std::int64_t, 3> wanted{result.threads[rank - 1], result.threads[rank - 2],
                                             rank > 2 ? product({result.threads.data(), rank - 2}) : 1};
    constexpr std::int64_t deepest_block = 64;
    const std::array<std::int64_t, 3> limit{wanted[0], wanted[1], std::min(wanted[2], deepest_block)};
    for (int axis = 0; axis < 3; ++axis) result.block[axis] = std::min(layout.block[axis], limit[axis]);
    // Threads that a short axis cannot use go to the others.
    for (int axis = 0; axis < 3; ++axis) {
        const std::int64_t room = product(layout.block) / product(result.block);
        result.block[axis] = std::min(result.block[axis] * room, limit[axis]);
        result.blocks[axis] = pieces(wanted[axis], result.block[axis]);
    }
    return result;
}

} // namespace lambent::backends::cuda
