#pragma once

#include "algorithms/src/host.hpp"

namespace lambent::algorithms {

/// How the blocks of a single-pass scan learn the total of all earlier tiles.
///
/// The totals form a tree with one child for each lane of a warp. Each tile publishes its own total, and the last tile
/// under a node publishes that node's. A tile's prefix is then at most one warp's read on each level. Unlike a
/// look-back that stops at whichever prefix happens to be ready, this always combines in the same order, so
/// floating-point results repeat exactly and their error grows with the logarithm of the size.
///
/// A total travels as 32-bit pieces, each in one atomic word beside a flag, so no fence is needed.
class Chain {
public:
    Chain(Device device, ElementType type, int64_t tiles, int lanes, HostCall call);

    /// In a kernel, for one thread of each block: the block's tile. Tiles go to blocks in the order that they start, so
    /// a block only ever waits for one that is running.
    Var<int> take_tile() const;

    /// In a kernel, for the first warp: publishes `total`, and gives the first lane the total of all earlier tiles. For
    /// tile 0 that means nothing.
    Value exchange(const Var<int>& tile, const Value& total, const Operator& op, const Var<int>& lane) const;

private:
    /// Where the pieces of one node start.
    Index position(int level, const Var<int>& node) const;
    void publish(int level, const Var<int>& node, const Value& total) const;

    ElementType type_;
    int lanes_;
    int level_bits_;
    int pieces_ = 0;
    std::vector<int64_t> level_starts_;
    Array<std::uint64_t> words_; ///< The count of tiles taken, and then the levels.
};

} // namespace lambent::algorithms
