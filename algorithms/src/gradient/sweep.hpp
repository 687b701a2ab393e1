#pragma once

#include "algorithms/src/gradient/ledger.hpp"

namespace lambent::algorithms::gradients {

struct Gradients {
    std::map<std::size_t, StandIn> by_region; ///< For each that has an input.
    int64_t recomputed = 0;
};

/// Goes back through the steps from the gradient by `out`, which is `seed`, or without one is 1.
Gradients sweep(Ledger& ledger, const Typed& out, const Strided* seed, HostCall call);

} // namespace lambent::algorithms::gradients
