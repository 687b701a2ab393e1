#pragma once

// What the immediates of tile operations hold. jit/src/passes/tiles/tiles.hpp says what the operations mean.

#include "jit/src/ir.hpp"

namespace lambent::jit {

inline constexpr int tile_extent_bits = 20;
inline constexpr int longest_tile_axis = (1 << tile_extent_bits) - 1;

/// The most elements that a tile may have for each thread of its block, on any device.
inline constexpr std::int64_t most_tile_share = 1024;

/// The rows and the columns.
using TileExtents = std::array<int, 2>;

enum class Fold : std::uint8_t { sum, least, greatest };

/// The immediate of each tile operation.
struct TileForm {
    /// Of the tile that it gives; or that it takes, if it is a store or a reduction.
    TileExtents extents{1, 1};
    int depth = 1;            ///< Of a product: its inner axis.
    int axis = 0;             ///< Of an index or a reduction.
    Fold fold = Fold::sum;    ///< Of a reduction.
    bool is_bfloat16 = false; ///< Of a product of u16, which is otherwise of halves.

    static constexpr TileForm of(const Instruction& instruction) {
        const auto field = [&](int number) {
            return static_cast<int>(instruction.immediate >> (number * tile_extent_bits)) & longest_tile_axis;
        };
        const int flags = field(3);
        return {{field(0), field(1)}, field(2), flags & 1, static_cast<Fold>((flags >> 1) & 3), (flags & 8) != 0};
    }

    constexpr std::uint64_t immediate() const {
        std::uint64_t bits = axis + (2 * static_cast<int>(fold)) + (is_bfloat16 ? 8 : 0);
        for (const int extent : {depth, extents[1], extents[0]}) bits = (bits << tile_extent_bits) + extent;
        return bits;
    }
};

/// The type in which a product of tiles adds, or none if it takes no such factors. A u16 is a half or a bfloat16.
constexpr Type product_type(Type factor) {
    if (factor == Type::i8) return Type::i32;
    if (factor == Type::u16) return Type::f32;
    return is_real(factor) ? factor : Type::none;
}

} // namespace lambent::jit
