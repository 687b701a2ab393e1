#pragma once

// How a length is cut into passes and stages, and the roots of unity that those need.

#include "algorithms/src/fourier/butterfly.hpp"
#include "algorithms/src/host.hpp"
#include "algorithms/src/tuning.hpp"

namespace lambent::algorithms::fourier {

/// The roots of one order, each as the product of two from the plan's table.
struct Roots {
    int shift = 0;
    int64_t fine = 0, coarse = 0; ///< Where those for the low and the high bits of an exponent start.

    /// In a kernel: the function from an exponent below the order to its root.
    std::function<Point(const Index&)> bind(const Typed& table) const;
};

/// A factor of the length that one kernel transforms in shared memory, with a butterfly for each stage.
struct Pass {
    int length = 1;
    std::vector<int> radices{};
    /// For each stage but the last, where its twiddles start. They lie as (result of a butterfly but its first,
    /// offset).
    std::vector<int> twiddles{};
    Roots between{}; ///< Of the order of this and all later passes.
};

struct Plan {
    int64_t length = 0;
    /// What the passes transform. If it is longer, the length has a large prime, and becomes a convolution with a
    /// chirp.
    int64_t padded = 0;
    std::vector<Pass> passes{}; ///< None, with a tuning for any size. `padded` is then a power of two.
    Roots stages{};             ///< Of the order `padded`, in their place.
    Typed table{};
    Roots chirp{};
    Typed spectrum{}; ///< Of the chirp, divided by `padded`.
    Tuning tuning{};

    Scalar part() const { return table.type.leaves[0].type; }
};

/// What else decides a plan.
struct Usage {
    bool is_contiguous = false; ///< The points of a line are neighbours.
    int64_t lines = 0;
};

/// The latest plans are kept. One is whole on return, even while a Graph records.
std::shared_ptr<const Plan> plan_for(int64_t length, Scalar part, Usage usage, Device device, HostCall call);

/// The fewest lines that a block should take together.
int least_lines(const Tuning& tuning, Scalar part, bool is_contiguous);

} // namespace lambent::algorithms::fourier
