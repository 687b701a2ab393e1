#pragma once

// Says in the user's terms what went into a kernel, for the cache's listings and its reasons.

#include "cache/src/entry.hpp"
#include "runtime/src/launch/programs.hpp"

namespace lambent::detail {

cache::Recipe recipe_of(const Ingredients& ingredients);

/// The kind of launch, the arrays and the numbers that are parameters: "2-D (f32[:,:], const f32[:,:], f32)".
std::string signature_of(const Ingredients& ingredients);

} // namespace lambent::detail
