#pragma once

#include "algorithms/src/stretch.hpp"

namespace lambent::algorithms {

/// How blocks count the `int`s of a formula in shared memory.
struct Counting {
    int bins = 0;          ///< How many a block has room for.
    bool may_skip = false; ///< A negative element is not counted.
    Tile tile{};           ///< Each block takes exactly `rounds` rounds.
};

/// The rounds for each block that keep a device busy with as few blocks as will do.
int rounds_for(const Tile& tile, int64_t size, Device device);

/// `source` has been merged. In the kernel, `deliver` gets each bin of each block once.
void count_in_blocks(const Formula& source, const Counting& counting, HostCall call,
                     const std::function<void(const Var<int>& bin, const Var<int>& count)>& deliver);

} // namespace lambent::algorithms
