#pragma once

#include "jit/src/ir.hpp"

namespace lambent::backends::cuda {

/// Does for 32-bit indices what jit::split_offsets did before they were narrowed, so that the rounds of an unrolled
/// loop share one address. Their sums may wrap on the way, because a valid index lies far from the ends of its type.
void split_narrow_offsets(jit::Kernel& kernel);

} // namespace lambent::backends::cuda
