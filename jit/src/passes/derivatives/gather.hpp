#pragma once

#include "jit/src/passes/derivatives/derivatives.hpp"

namespace lambent::jit::derivatives {

/// Takes the atomic sums of stencils out of `pullback.reverse`, and makes `pullback.gathering` of them. That has an
/// item for each element, which works out what each of its neighbours would have added to it.
/// A sum that can meet no other stays, and is no longer atomic. It gives the buffers of those.
///
/// No item of the reverse kernel may read global memory that it has written, other than to add to it.
std::set<std::uint32_t> gather_sums(Pullback& pullback, const Givens& givens);

} // namespace lambent::jit::derivatives
