#pragma once

// Packets: one thread runs several items, or several threads of a Grid, in step. What they have in common is then done
// once, their loads are in flight together, and neighbouring accesses become one wide access.

#include "jit/src/lanes.hpp"

namespace lambent::jit {

/// The widest access of one thread, in bytes.
inline constexpr int widest_access = 16;

struct Packet {
    int axis = 0;  ///< Of the extent, or of a Grid's block with 0 for x.
    int width = 1; ///< A power of two, which for a Grid divides the block along that axis.
    /// Its members are neighbours. Otherwise they lie evenly apart, so that a warp's accesses keep their pattern.
    bool adjacent = true;
    /// A barrier of find_fresh_start, after which the members of a Grid's packet lie apart; or no_value.
    Value parting = no_value;
};

/// How values and branches differ among the members of such packets.
Lanes find_lanes(const Kernel& kernel, const Packet& packet);

/// Whether members can run in step: they part only at an `if`, and never depend on being separate threads.
bool can_pack(const Kernel& kernel, const Packet& packet);

/// The last outermost barrier before an instruction, if threads bring nothing past it but what their indices give, so
/// that any thread could go on in place of another. Otherwise no_value.
Value find_fresh_start(const Kernel& kernel, Value before);

/// The size of the aligned pieces in which members access consecutive elements, or 0 if they do not.
int consecutive_alignment(const Kernel& kernel, const Lanes& lanes, const Instruction& access);

/// Rewrites a kernel that can_pack. A Grid's block shrinks. A kernel over an extent gains a parameter, the number of
/// packets along the axis: the threads below it run a packet each, and each later one runs one of the remaining items.
void pack(Kernel& kernel, const Packet& packet);

} // namespace lambent::jit
