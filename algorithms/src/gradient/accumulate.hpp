#pragma once

#include "algorithms/src/host.hpp"
#include "jit/src/ir.hpp"

namespace lambent::algorithms::gradients {

/// Adds `scale` times an array of the same shape, on any device, to the numbers that the target's type has. They lie at
/// the same offsets in both. An element that the target repeats gets the sum of all its shares.
void add_into(const Typed& target, Strided addend, double scale, HostCall call);

/// A row of zeros for each real of an array without gaps, over which a kernel spreads its sums to that.
class Columns {
public:
    Columns(const Strided& target, jit::Type real, int64_t count, HostCall call);

    /// All rows, on one axis.
    const Strided& cells() const { return cells_; }
    /// Adds the sum of each row to its real.
    void add_up() const;

private:
    Typed target_;
    Strided cells_;
    HostCall call_;
};

} // namespace lambent::algorithms::gradients
