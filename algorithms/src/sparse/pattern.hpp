#pragma once

#include "algorithms/src/host.hpp"

#include <atomic>

namespace lambent::detail {

/// A row is summed by a few lanes, unless it is long. A long one is cut into pieces, each of which a warp sums.
/// On a CPU one lane sums each row or piece.
struct SparsePattern {
    std::int64_t rows = 0, columns = 0;
    Typed starts{}, indices{};
    std::array<std::shared_ptr<const std::atomic<bool>>, 2> were_written{};

    int lanes = 1; ///< For each row that is not long.
    std::int64_t longest_short = 0;
    Typed long_rows{};    ///< Their numbers.
    Typed first_pieces{}; ///< Of each long row, and then the number of all pieces.
    Typed piece_bounds{}; ///< The first entry of each piece and the one past its last, as (pieces, 2).
};

/// SparsePattern::lanes on a GPU.
inline int lanes_for(std::int64_t rows, std::int64_t entries) {
    const std::int64_t mean = entries / std::max<std::int64_t>(rows, 1);
    return static_cast<int>(std::bit_floor<std::uint64_t>(std::clamp<std::int64_t>(mean, 1, 32)));
}

} // namespace lambent::detail
