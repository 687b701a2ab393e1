#pragma once

#include "jit/src/passes/derivatives/derivatives.hpp"

namespace lambent::jit::derivatives {

/// For a kernel over an extent with a loop that has little to ask of memory but common sums. Each item then does the
/// work of several, and adds up their terms first. If the Crowd has warps, the kernel becomes one over a Grid, and
/// those add up theirs too. Gives the new extent or blocks, or nothing if it is left as it was.
std::optional<std::array<std::int64_t, max_rank>> join_items(Kernel& kernel, const Givens& givens);

} // namespace lambent::jit::derivatives
