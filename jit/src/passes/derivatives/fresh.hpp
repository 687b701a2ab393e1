#pragma once

// A gradient that nothing has added to yet is zero. A kernel that starts by writing all of it can take that as read,
// which saves a fill and a load.

#include "jit/src/passes/derivatives/derivatives.hpp"

namespace lambent::jit::derivatives {

/// Gives the arrays whose adjoints the kernel writes whole. It reads what they held only if their parameter
/// `source_for(Part::adjoint, ...)` is 0. The accesses to each buffer in `apart` are known never to meet.
std::set<std::uint32_t> spare_zeros(Kernel& kernel, const Givens& givens, const std::set<std::uint32_t>& apart = {});

} // namespace lambent::jit::derivatives
