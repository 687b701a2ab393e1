#pragma once

#include "jit/src/regions.hpp"
#include "jit/src/tile_forms.hpp"

namespace lambent::jit::tiles {

/// Instructions that run once for each element: from the feeds before a region to the phis after it, or just one.
struct Stretch {
    Value begin = 0, end = 0;
    TileExtents extents{1, 1};
    std::vector<Value> inputs{};  ///< What it uses of the values before it.
    std::vector<Value> outputs{}; ///< What later ones can use of it.
};

/// Which values of a kernel are tiles, and their extents.
class Shapes {
public:
    /// Throws Error if tiles that meet do not broadcast together.
    explicit Shapes(const Kernel& kernel);

    bool is_tile(Value value) const { return extents_[value][0] != 0; }
    TileExtents extents(Value value) const { return is_tile(value) ? extents_[value] : TileExtents{1, 1}; }

    /// Whether an instruction is a tile operation, or uses or feeds a tile, or lies in a region that does so by
    /// element.
    bool involves_tiles(Value value) const;

    /// The outermost region around an instruction that runs by element, or no_value. It owns its feeds and phis too.
    Value owner(Value value) const { return owners_[value]; }

    /// That whole region, or else the instruction alone.
    Stretch stretch(Value value) const;

    /// The innermost loop around an instruction, or no_value.
    Value loop_around(Value value) const;

    /// Whether a product adds to a phi of its loop that nothing else needs by then.
    bool accumulates(Value product) const;

    const Kernel& kernel;
    const Regions regions;
    const Slots slots;
    std::vector<std::vector<Value>> users;

private:
    void visit(Value value);
    void widen(TileExtents& extents, TileExtents other);
    void mark(Value region);
    std::pair<Value, Value> bounds(Value region) const;

    std::vector<TileExtents> extents_; ///< Zeros for what is no tile.
    std::vector<bool> by_element_;     ///< For each region.
    std::vector<Value> owners_;
    bool has_changed_ = true;
};

constexpr TileExtents mirrored(TileExtents extents) { return {extents[1], extents[0]}; }

/// The extents to which operand `number` of a tile operation is broadcast.
TileExtents operand_extents(const Instruction& instruction, std::size_t number);

} // namespace lambent::jit::tiles
