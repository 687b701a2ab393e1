#include "backends/src/cpu/driver/program.hpp"

#include <algorithm>

namespace lambent::backends::cpu {
namespace {

constexpr std::int64_t divide_up(std::int64_t count, std::int64_t unit) { return ((count - 1) / unit) + 1; }

} // namespace

Tiling::Tiling(const Box& whole, std::int64_t step, std::int64_t grain) : extent_(whole.end) {
    for (int axis = 0; axis < jit::max_rank; ++axis) {
        if (extent_[axis] == 1) {
            tile_[axis] = tiles_[axis] = 1;
            continue;
        }
        const std::int64_t pieces = std::max<std::int64_t>(extent_[axis] / std::max<std::int64_t>(grain, 1), 1);
        const std::int64_t unit = axis == 0 ? step : 1;
        tile_[axis] = divide_up(divide_up(extent_[axis], pieces), unit) * unit;
        tiles_[axis] = divide_up(extent_[axis], tile_[axis]);
        count_ *= tiles_[axis];
        grain /= tile_[axis];
    }
}

Box Tiling::operator[](std::int64_t number) const {
    if (count_ == 1) return {.end = extent_};
    Box box;
    for (int axis = 0; axis < jit::max_rank; ++axis) {
        box.begin[axis] = number % tiles_[axis] * tile_[axis];
        box.end[axis] = box.begin[axis] + std::min(tile_[axis], extent_[axis] - box.begin[axis]);
        number /= tiles_[axis];
    }
    return box;
}

} // namespace lambent::backends::cpu
