#pragma once

// Where the elements of tiles lie, in registers and in shared memory.

#include "jit/src/passes/tiles/emit.hpp"

namespace lambent::jit::tiles {

/// How one axis of every tile is dealt out to the threads. It is cut into chunks of 16, which go to the warps. A chunk
/// goes to the lanes of a warp in runs. A thread's *slots* are the places along the axis that it holds.
struct Deal {
    static constexpr int chunk = 16;

    int lanes = 1, run = 1, warps = 1;
    bool interleaves = false; ///< The warps take turns by chunk. Otherwise each has one stretch of them.
    Term lane{}, warp{};

    int chunk_slots() const { return chunk / lanes; }
    /// For each warp.
    int chunks(int extent) const { return divide_up(extent, chunk * warps); }
    int padded(int extent) const { return chunk * warps * chunks(extent); }
    /// Those that lie within the extent in some thread.
    int slots(int extent) const;

    /// Where a warp's first chunk starts, where a thread's first slot lies, and how far on from that another does.
    Term start(int extent) const { return warp * warp_distance(extent); }
    Term first(int extent) const { return start(extent) + (lane * run); }
    int offset(int slot) const;
    Term place(int extent, int slot) const { return first(extent) + offset(slot); }

    /// Whether a slot lies within the extent; or no_value if it does in every thread.
    Term is_within(int extent, int slot) const;

private:
    int warp_distance(int extent) const { return chunk * (interleaves ? 1 : chunks(extent)); }
};

/// The one layout of all tiles in registers, which is that of the tensor cores' results. Since it depends on the
/// extents alone, tiles that meet never have to move. Along an axis of one element, every thread holds that element.
struct Layout {
    /// Without `out`, it has only its host numbers. `warps_across` divides the block's whole warps.
    Layout(int threads, int warps_across, Emitter* out = nullptr);

    const Deal& operator[](int axis) const { return axes[axis]; }
    TileExtents slots(TileExtents extents) const { return {axes[0].slots(extents[0]), axes[1].slots(extents[1])}; }

    std::array<Deal, 2> axes;
    /// Threads that are left over repeat the work of others, and must write nothing. no_value if there are none.
    Term is_needed{};
};

/// A tile in shared memory. Its *lines* run along the axis `major`, and are cut into panels of `span` bytes.
struct Staged {
    Type type = Type::none;
    TileExtents extents{};
    int major = 1;
    int span = 0;
    /// As tensor cores want it: each 16 bytes change places with others of their line, by the number of that line.
    bool is_swizzled = false;
    Term start{}; ///< In bytes.

    /// Whole lines, a little apart so that a column lies in many banks.
    static Staged plain(Type type, TileExtents extents);

    int lines() const { return extents[1 - major]; }
    int panel_bytes() const { return lines() * span; }
    int panels() const { return divide_up(extents[major] * size_of(type), span); }
    int bytes() const { return panels() * panel_bytes(); }

    /// Of the element at `at + further`. As much as can be of `further` ends up as a constant term.
    Term byte(Position at, TileExtents further = {}) const;
};

} // namespace lambent::jit::tiles
