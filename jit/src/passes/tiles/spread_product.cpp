// A product on plain threads. Each adds to its own elements, in the order of the inner axis.

#include "jit/src/passes/tiles/spread.hpp"

namespace lambent::jit::tiles {

Spread::Factor Spread::factor_of(Value product, int side) const {
    Factor factor{original[product].operands[1 + side], operand_extents(original[product], 1 + side), 1 - side};
    while (original[factor.tile].op == Op::tile_transpose)
        factor = {original[factor.tile].operands[0], mirrored(factor.extents), 1 - factor.inner};
    return factor;
}

void Spread::multiply(Value product) {
    const TileForm form = TileForm::of(original[product]);
    const TileExtents slots = layout.slots(form.extents);
    const std::array factors{factor_of(product, 0), factor_of(product, 1)};
    Values sums = broadcast(original[product].operands[0], form.extents);
    for (const Factor& factor : factors) prepare(factor.tile);

    const auto slab_of = [&](const Factor& factor, int depth) {
        TileExtents extents = factor.extents;
        extents[factor.inner] = depth;
        return Staged::plain(original[factor.tile].type, extents);
    };
    const auto bytes_of = [&](int depth) {
        return round_up(slab_of(factors[0], depth).bytes(), 16) + round_up(slab_of(factors[1], depth).bytes(), 16) + 16;
    };
    int depth = form.depth;
    while (depth > 1 && bytes_of(depth) > room_left()) depth = divide_up(depth, 2);

    for (int done = 0; done < form.depth; done += depth) {
        const Room room(*this);
        const int count = std::min(depth, form.depth - done);
        std::array<Staged, 2> slabs;
        barrier();
        for (int side = 0; side < 2; ++side) {
            TileExtents from{};
            from[factors[side].inner] = done;
            slabs[side] = place(slab_of(factors[side], count));
            stage(factors[side].tile, factors[side].extents, slabs[side], from);
        }
        barrier();
        repeat(number(0), count, 1, sums, [&](Term inner) {
            std::array<Values, 2> lines;
            for (int side = 0; side < 2; ++side) {
                for (int slot = 0; slot < slots[side]; ++slot) {
                    Position at{inner, inner};
                    Term& outer = at[1 - factors[side].inner] = layout[side].place(form.extents[side], slot);
                    if (layout[side].is_within(form.extents[side], slot) != no_value)
                        outer = outer.with(Op::min, form.extents[side] - 1);
                    lines[side].push_back(widen(read(slabs[side], slabs[side].byte(at)), form));
                }
            }
            for (int k = 0; k < slots[0] * slots[1]; ++k)
                sums[k] = multiply_add(lines[0][k / slots[1]], lines[1][k % slots[1]], sums[k]);
        });
    }
    hold(product, std::move(sums));
}

} // namespace lambent::jit::tiles
