#pragma once

#include "jit/src/passes/derivatives/addresses.hpp"

namespace lambent::jit::derivatives {

/// How an index of one coordinate lies to that coordinate, over all of a launch.
struct Shifts {
    std::set<std::int64_t> distances; ///< A plain stencil has one. Clamping or wrapping at an edge adds a few.
    std::int64_t lowest = 0, highest = 0;
    bool is_one_to_one = true; ///< No two coordinates give the same index.
};

/// There is no answer if there are many, or if the index is no function of known numbers and one item's coordinate.
std::optional<Shifts> find_shifts(const Kernel& kernel, const Ancestry& ancestry, Value index, std::int64_t extent);

} // namespace lambent::jit::derivatives
