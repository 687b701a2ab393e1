#include "backends/src/gpu/threads.hpp"

#include <algorithm>

namespace lambent::backends::gpu {

Threads::Threads(const std::array<std::int64_t, jit::max_rank>& size, const jit::Geometry& geometry) : counts(size) {
    if (geometry.packet_items > 1) {
        packets = size[geometry.packet_axis] / geometry.packet_items;
        counts[geometry.packet_axis] -= packets * (geometry.packet_items - 1);
    }
    for (int axis = 0; axis < geometry.rank; ++axis) along[std::min(geometry.rank - 1 - axis, 2)] *= counts[axis];
}

Triple Threads::block(const std::array<int, 3>& aim, const Triple& most_along, std::int64_t most) const {
    most = std::min<std::int64_t>(most, aim[0] * aim[1] * aim[2]);
    const auto fits = [&](int axis) { return aim[axis] <= std::min(along[axis], most_along[axis]); };
    if (most == std::int64_t{aim[0]} * aim[1] * aim[2] && fits(0) && fits(1) && fits(2))
        return {aim[0], aim[1], aim[2]};
    Triple shape{1, 1, 1};
    // In the second round, threads that a short axis cannot use go to the others.
    for (int step = 0; step < 6; ++step) {
        const int axis = step % 3;
        const std::int64_t room = shape[axis] * (most / (shape[0] * shape[1] * shape[2]));
        shape[axis] = std::min({step < 3 ? aim[axis] : room, room, along[axis], most_along[axis]});
    }
    return shape;
}

std::uint64_t Threads::bits_of(const jit::Argument& number, const Launch& launch) const {
    switch (number.kind) {
    case jit::Argument::Kind::parameter: return launch.parameters[number.index];
    case jit::Argument::Kind::literal: return number.index;
    case jit::Argument::Kind::packets: return packets;
    case jit::Argument::Kind::extent: return counts[number.index];
    default: return 0;
    }
}

} // namespace lambent::backends::gpu
