#pragma once

#include "jit/src/ir.hpp"

namespace lambent::backends::cuda {

/// The immediate of a `begin_loop` that unroll_rounds made, which the assembler must not unroll again.
inline constexpr std::uint64_t already_unrolled = 1;

/// Runs several rounds of each loop of choose_loops for one test of its counter. A thread then has the loads of all
/// those rounds in flight together. Returns whether there was such a loop.
bool unroll_rounds(jit::Kernel& kernel);

} // namespace lambent::backends::cuda
