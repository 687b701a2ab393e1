// A *fragment* is a chunk of 16 lines of a factor, for one step along the inner axis. It takes four registers: for
// lines r and r + 8 in the first half of the step, and the same in the second half.

#include "backends/src/cuda/compiler/tiles/expansion.hpp"

#include <algorithm>

namespace lambent::backends::cuda {

using namespace jit;
using tiles::Deal;
using tiles::divide_up;

void CoreExpansion::multiply(Value product) {
    const auto found = products_.find(product);
    if (found == products_.end()) return Spread::multiply(product);
    Product& plan = found->second;
    const TileForm form = TileForm::of(original[product]);
    const Values given = broadcast(original[product].operands[0], form.extents);

    const Room room(*this);
    std::vector<Supply*> missing;
    for (Supply& supply : plan.supplies) {
        if (supply.way == Way::registers) registers(supply.factor.tile);
        if (supply.way == Way::staged) missing.push_back(&supply);
    }
    supply_now(missing);

    // The tensor cores take the sums in fours, for each 16 x 8, and have no use for our leaving any out.
    const TileExtents slots = layout.slots(form.extents);
    const int chunk_sums = 8 * layout[1].chunks(form.extents[1]);
    const auto place_of = [&](int k) {
        const int row = k / slots[1], column = k % slots[1];
        return (row / 2 * chunk_sums) + (column / 2 * 4) + (row % 2 * 2) + (column % 2);
    };
    Values sums(static_cast<std::size_t>(layout[0].chunks(form.extents[0])) * chunk_sums,
                constant(original[product].type, 0));
    for (int k = 0; k < slots[0] * slots[1]; ++k) sums[place_of(k)] = given[k];
    if (plan.is_by_groups) {
        const auto pipeline = pipelines_.find(shapes.loop_around(product));
        multiply_by_groups(plan, form, sums, pipeline != pipelines_.end() && pipeline->second.overlapped == product);
    } else {
        multiply_by_warps(plan, form, sums);
    }
    Values results;
    for (int k = 0; k < slots[0] * slots[1]; ++k) results.push_back(sums[place_of(k)]);
    hold(product, std::move(results));
}

// Where a register holds one number, a lane's two are neighbours here, and not half a step apart. Both factors agree on
// that, so the sum has the same terms.
std::array<Value, 4> CoreExpansion::register_fragment(const Product& plan, int chunk, int step) {
    const Factor& factor = plan.supplies[0].factor;
    const TileExtents slots = layout.slots(factor.extents);
    const auto number_at = [&](int row, int column) {
        const Value zero = constant(original[factor.tile].type, 0);
        if (column >= slots[1] || (row >= slots[0] && factor.extents[0] > 1)) return zero;
        const Term is_wanted = layout[1].is_within(factor.extents[1], column);
        const Value value = at_slot(factor.tile, row, column);
        return is_wanted == no_value ? value : select(is_wanted, value, zero);
    };
    std::array<Value, 4> fragment{};
    for (int k = 0; k < 4; ++k) {
        const int row = (2 * chunk) + (k % 2), half = k / 2;
        if (plan.factors < Factors::int8) {
            const int column = (4 * step) + (2 * half);
            fragment[k] = cores_.pack(number_at(row, column), number_at(row, column + 1));
        } else {
            fragment[k] = number_at(row, (2 * step) + half);
            if (plan.factors == Factors::tf32) fragment[k] = cores_.round_to_tf32(fragment[k]);
        }
    }
    return fragment;
}

std::array<Value, 4> CoreExpansion::shared_fragment(const Product& plan, int side, int extent, int chunk, int step) {
    const Staged& staged = plan.supplies[side].staged;
    const int inner = plan.supplies[side].factor.inner, depth = depth_of(plan.factors), size = size_of(staged.type);
    const bool is_inner_major = staged.major == inner;
    const auto byte = [&](Term line, Term along, int further_line, int further_along) {
        Position at;
        TileExtents further{};
        at[1 - inner] = layout[side].start(extent) + line;
        at[inner] = along;
        further[1 - inner] = layout[side].offset(chunk * layout[side].chunk_slots()) + further_line;
        further[inner] = (step * depth) + further_along;
        return staged.byte(at, further);
    };

    const Term lane = thread % warp_size;
    if (size == 2 || (size == 1 && is_inner_major)) {
        // An instruction wants the right factor's two halves in neighbouring registers.
        const Term matrix = lane / 8, row = lane % 8;
        const Term line = (side == 0 ? matrix % 2 : matrix / 2) * 8,
                   along = (side == 0 ? matrix / 2 : matrix % 2) * (depth / 2);
        std::array loaded = is_inner_major ? cores_.load_matrices(byte(line + row, along, 0, 0), false)
                                           : cores_.load_matrices(byte(line, along + row, 0, 0), true);
        if (side == 1) std::swap(loaded[1], loaded[2]);
        return loaded;
    }

    std::array<Value, 4> fragment{};
    const Term line = lane / 4, share = lane % 4;
    // Doubles that one load brings would have to be moved to the registers that an instruction wants. So each has a
    // load of its own, in an order of two steps' terms that has no bank conflict along either axis.
    const bool is_scrambled = plan.factors == Factors::f64 && plan.supplies[0].way != Way::registers &&
                              plan.supplies[side].factor.extents[inner] % (2 * depth) == 0;
    for (int k = 0; k < 4; ++k) {
        const int further_line = 8 * (k % 2), half = k / 2;
        if (size == 1) {
            Term word = term(constant(Type::u32, 0));
            for (int part = 0; part < 4; ++part) {
                const Term number = term(read(staged, byte(line, share * 4, further_line, (half * depth / 2) + part)));
                word = word | number.as(Type::u8).as(Type::u32).with(Op::shift_left, 8 * part);
            }
            fragment[k] = word;
            continue;
        }
        if (is_scrambled) {
            const Term along = (share % 2 * 3 + share / 2 * 12).with(Op::bit_xor, (step % 2 * 4) + half);
            fragment[k] = read(staged, byte(line, along, further_line, -(step % 2) * depth));
            continue;
        }
        fragment[k] = is_inner_major ? read(staged, byte(line, share * 2, further_line, 0) + (half * size),
                                            half == 0 ? 2 * size : size)
                                     : read(staged, byte(line, share * 2, further_line, half));
    }
    for (Value& number : fragment) number = plan.factors == Factors::tf32 ? cores_.round_to_tf32(number) : number;
    return fragment;
}

void CoreExpansion::multiply_by_warps(const Product& plan, const TileForm& form, Values& sums) {
    const TileExtents chunks{layout[0].chunks(form.extents[0]), layout[1].chunks(form.extents[1])};
    for (int step = 0; step < divide_up(form.depth, depth_of(plan.factors)); ++step) {
        std::vector<std::array<Value, 4>> lefts;
        lefts.reserve(chunks[0]);
        for (int row = 0; row < chunks[0]; ++row) {
            lefts.push_back(plan.supplies[0].way == Way::registers
                                ? register_fragment(plan, row, step)
                                : shared_fragment(plan, 0, form.extents[0], row, step));
        }
        for (int column = 0; column < chunks[1]; ++column) {
            const std::array right = shared_fragment(plan, 1, form.extents[1], column, step);
            for (int k = 0; k < 2 * chunks[0]; ++k) {
                const int row = k / 2, half = k % 2;
                const auto first = sums.begin() + (std::ptrdiff_t{4} * ((2 * ((row * chunks[1]) + column)) + half));
                std::array<Value, 4> four{};
                std::copy_n(first, 4, four.begin());
                cores_.multiply_in_warp(plan.factors, four, lefts[row], {right[half], right[2 + half]});
                std::ranges::copy(four, first);
            }
        }
    }
}

void CoreExpansion::multiply_by_groups(const Product& plan, const TileForm& form, Values& sums, bool overlaps) {
    constexpr int most_columns = 256;
    const int depth = depth_of(plan.factors), columns = Deal::chunk * layout[1].chunks(form.extents[1]);
    const std::array starts{warp_[0] / group_warps * (group_warps * Deal::chunk), warp_[1] * columns};
    const auto matrix = [&](int side, int line, int step) {
        const Staged& staged = plan.supplies[side].staged;
        const int size = size_of(staged.type), along = step * depth;
        SharedMatrix found{.span = staged.span,
                           .panel_bytes = staged.panel_bytes(),
                           .is_inner_major = staged.major == plan.supplies[side].factor.inner};
        if (found.is_inner_major) {
            found.start = staged.start + (starts[side] * staged.span);
            found.further =
                (line * staged.span) + (along * size / staged.span * found.panel_bytes) + (along * size % staged.span);
        } else {
            found.start = staged.start + (starts[side] * size / staged.span * found.panel_bytes);
            found.further = (line * size / staged.span * found.panel_bytes) + (along * staged.span);
        }
        return found;
    };

    std::vector<GroupStep> steps;
    for (int step = 0; step < divide_up(form.depth, depth); ++step) {
        for (int row = 0; row < layout[0].chunks(form.extents[0]); ++row) {
            GroupStep next;
            if (plan.supplies[0].way == Way::registers)
                next.left_registers = register_fragment(plan, row, step);
            else
                next.left = matrix(0, layout[0].offset(2 * row), step);
            for (int column = 0; column < columns; column += most_columns) {
                next.first_sum = ((row * columns) + column) / 2;
                next.columns = std::min(columns - column, most_columns);
                next.right = matrix(1, column, step);
                steps.push_back(next);
            }
        }
    }
    cores_.multiply_in_group(plan.factors, sums, steps, overlaps);
}

} // namespace lambent::backends::cuda
