#pragma once

#include "algorithms/src/formula.hpp"
#include "algorithms/src/tuning.hpp"

namespace lambent::algorithms {

/// A matrix product whose operands have been packed as (matrices, panels, inner axis, width).
struct Panels {
    Typed left, right;
    Input out;     ///< Laid over `shape`.
    Extents shape; ///< (batch..., rows, columns)
    ProductTile tile;
};

/// `tile`, made to fit the same registers with numbers of this size.
ProductTile scaled(ProductTile tile, std::size_t number_bytes, bool many_warps);

/// For a GPU. A panel is as wide as a block's tile.
void multiply_with_warps(const Panels& panels, int64_t blocks, HostCall call);

/// For a CPU. A panel is as wide as what the block holds in registers.
void multiply_with_vectors(const Panels& panels, int64_t blocks, HostCall call);

} // namespace lambent::algorithms
