#pragma once

#include "jit/src/regions.hpp"

namespace lambent::jit {

/// Where the threads of one block, or the items of an extent, may part ways.
struct Divergence {
    /// By value: whether it may differ between them.
    std::vector<bool> values;
    /// By region: whether threads that enter it together may take different arms, or leave it at different times.
    std::vector<bool> regions;
    /// The first outermost region in which some threads may exit while others go on, or no_value.
    Value first_exit = no_value;
};

Divergence find_divergence(const Kernel& kernel, const Regions& regions);

/// For each slot, the region whose beginning or end holds its phi.
std::vector<Value> slot_regions(const Kernel& kernel, const Regions& regions);

} // namespace lambent::jit
