#include "jit/src/passes/tiles/layout.hpp"

#include "jit/src/passes/expand_support.hpp"

#include <algorithm>
#include <bit>

namespace lambent::jit::tiles {

int Deal::offset(int slot) const {
    const int within = slot % chunk_slots();
    return (within % run) + (within / run * lanes * run) + (slot / chunk_slots() * chunk * (interleaves ? warps : 1));
}

int Deal::slots(int extent) const {
    int count = chunks(extent) * chunk_slots();
    while (offset(count - 1) >= extent) --count;
    return count;
}

Term Deal::is_within(int extent, int slot) const {
    const int furthest = ((warps - 1) * warp_distance(extent)) + ((lanes - 1) * run) + offset(slot);
    return furthest < extent ? Term() : place(extent, slot) < extent;
}

Layout::Layout(int threads, int warps_across, Emitter* out) {
    const auto lanes = static_cast<int>(std::bit_floor(static_cast<unsigned>(std::min(threads, warp_size))));
    auto& [down, across] = axes;
    across = {.lanes = std::min(lanes, 4), .run = 2, .warps = warps_across};
    down = {.lanes = lanes / across.lanes, .warps = threads / lanes / warps_across, .interleaves = true};
    if (out == nullptr) return;

    const int needed = lanes * down.warps * across.warps;
    Term thread = out->term(thread_number(*out));
    if (needed < threads) {
        is_needed = thread < needed;
        thread = thread % needed;
    }
    across.lane = thread % across.lanes;
    down.lane = thread / across.lanes % down.lanes;
    down.warp = thread / lanes % down.warps;
    across.warp = thread / (lanes * down.warps);
}

Staged Staged::plain(Type type, TileExtents extents) {
    const int word = std::max(size_of(type), 4);
    return {.type = type, .extents = extents, .span = (divide_up(extents[1] * size_of(type), word) | 1) * word};
}

Term Staged::byte(Position at, TileExtents further) const {
    const int size = size_of(type), minor = 1 - major;
    if (!is_swizzled)
        return start + (at[minor] * span) + (at[major] * size) + ((further[minor] * span) + (further[major] * size));

    constexpr int period = 8, piece = 16, row = 128;
    const Term line = at[minor] + (further[minor] % period);
    const Term along = (at[major] * size) + (further[major] * size % span);
    const Term twist = (line / (row / span) % (span / piece)) * piece;
    const int constant = (further[minor] / period * period * span) + (further[major] * size / span * panel_bytes());
    return start + ((along / span * panel_bytes()) + (line * span) + ((along % span) ^ twist)) + constant;
}

} // namespace lambent::jit::tiles
