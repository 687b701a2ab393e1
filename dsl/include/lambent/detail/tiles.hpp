#pragma once

// The compiled core of <lambent/tile.hpp>. A tile is recorded as one variable, which stands for each of its elements.

#include <lambent/view.hpp>

namespace lambent::detail {

struct TileShape {
    Size rows, columns;
};

/// A Tile, or a number that stands for one, without its type.
struct TileData {
    Operand element;
    TileShape shape{1, 1};
};

/// Where a tile's first element lies in a view.
struct TileOrigin {
    template <IntegerOperand A, IntegerOperand B>
    TileOrigin(A&& first_row, B&& first_column)
        : row(operand(std::forward<A>(first_row))), column(operand(std::forward<B>(first_column))) {}

    Operand row, column;
};

/// How the elements along an axis of a tile combine. An extreme is NaN if any element is.
enum class TileFold : std::uint8_t { sum, least, greatest };

/// Gives the shape back. Throws TraceError unless such a tile can be used here, by the function `what`.
TileShape require_tile(TileShape shape, const char* what, Location location);
/// The shape to which they all broadcast.
TileShape common_shape(const TileShape* shapes, std::size_t count);
/// From 0 or 1, or from -2 or -1.
int tile_axis_of(std::int64_t axis);

Place record_tile_load(const ViewData& view, Scalar type, TileOrigin origin, TileShape shape, Location location);
void record_tile_store(const ViewData& view, Scalar type, TileOrigin origin, TileData tile, Location location);
void record_tile_assignment(TileData target, TileData value);
/// Adds the product of `a` and `b`, which have one type, to `c`.
void record_tile_product(TileData c, TileData a, TileData b, Location location);
Place record_tile_index(TileShape shape, std::int64_t axis, Location location);
Place record_tile_transpose(TileData tile, Location location);
/// It works in `type`.
Place record_tile_fold(TileFold fold, Scalar type, TileData tile, std::int64_t axis, Location location);

/// While it is open, a function of the elements of tiles is being recorded, which may change only its own variables.
class ElementScope {
public:
    explicit ElementScope(Place result);
    ~ElementScope();
    ElementScope(const ElementScope&) = delete;
    ElementScope& operator=(const ElementScope&) = delete;

    void close(Operand value);

private:
    Place result_;
    std::uint32_t site_;
    std::size_t depth_;
};

} // namespace lambent::detail
