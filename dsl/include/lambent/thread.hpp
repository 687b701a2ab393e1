#pragma once

// Where a thread is in its Grid, and barriers. All of it is a TraceError in a launch over an extent.

#include <lambent/struct.hpp>

namespace lambent {

/// This thread's position in its block.
Var<Vec<int, 3>> thread_idx(detail::Location location = detail::here());

/// This block's position in the grid.
Var<Vec<int, 3>> block_idx(detail::Location location = detail::here());

/// The threads in a block.
Var<Vec<int, 3>> block_dim(detail::Location location = detail::here());

/// The blocks in the grid.
Var<Vec<int, 3>> grid_dim(detail::Location location = detail::here());

/// `block_idx() * block_dim() + thread_idx()`, in 64 bits.
Var<Vec<std::int64_t, 3>> global_idx(detail::Location location = detail::here());

/// This thread's position in its warp, which is 32 consecutive threads with x fastest.
Var<int> lane_id(detail::Location location = detail::here());

/// Waits for every live thread of the block, and makes their writes visible to each other.
void sync_threads(detail::Location location = detail::here());

/// The same for the live lanes of this warp.
void sync_warp(detail::Location location = detail::here());

} // namespace lambent
