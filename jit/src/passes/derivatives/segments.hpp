#pragma once

// An item that walks from one loaded bound to another, as along a row of a sparse matrix, has those elements to itself
// if the segments follow each other in order. Only the data can tell.

#include "jit/src/passes/derivatives/derivatives.hpp"

namespace lambent::jit::derivatives {

/// Makes the sums to such elements atomic only if Part::disorder is set, and gives the kernel that sets it. That has
/// the same extent. There is none if there are no such sums.
std::optional<Kernel> survey_segments(Kernel& kernel, const Givens& givens);

} // namespace lambent::jit::derivatives
