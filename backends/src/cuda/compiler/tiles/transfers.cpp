#include "backends/src/cuda/compiler/tiles/expansion.hpp"

#include "backends/src/cuda/cuda.hpp"

#include <algorithm>
#include <bit>

namespace lambent::backends::cuda {

using namespace jit;

namespace {

constexpr int piece_bytes = 16;

} // namespace

/// The axis along which an access moves whole, aligned pieces, if there is one.
std::optional<int> CoreExpansion::direct_axis(Value access) const {
    const Instruction& instruction = original[access];
    const Buffer& buffer = original.buffers[instruction.access.buffer];
    const int size = size_of(accessed_type(original, instruction));
    const auto is_aligned = [&](Value elements) {
        return ranges_[elements].zero_bits >= std::countr_zero(static_cast<unsigned>(piece_bytes / size));
    };
    if (buffer.space != Space::global || buffer.alignment < piece_bytes || !buffer.small ||
        instruction.access.scale != size || instruction.access.offset != 0 || !is_aligned(instruction.operands[0]))
        return std::nullopt;
    for (const int axis : {1, 0}) {
        const auto [origin, extent, stride] = axis_of(access, axis);
        if (ranges_[stride].within(1, 1) && is_aligned(origin) && is_aligned(axis_of(access, 1 - axis)[2])) return axis;
    }
    return std::nullopt;
}

/// A last stride that is not known to be 1 most likely belongs to a transposed array.
int CoreExpansion::likely_major(Value access) const {
    return original[axis_of(access, 1)[2]].op == Op::constant ? 1 : 0;
}

/// Whether the host can describe a direct access's view to the copy engine. A stride that is an aligned parameter is
/// that of an array with dsl::ArrayFacts::aligned_rows, which is not empty and has no element before its first.
bool CoreExpansion::is_bulk(Value access, int major) const {
    const auto is_known = [&](Value value) {
        const Op op = original[value].op;
        return (op == Op::parameter || op == Op::constant) &&
               ranges_[value].within(op == Op::constant ? 1 : 0, small_limit);
    };
    const Value stride = axis_of(access, 1 - major)[2];
    const auto maps = static_cast<std::size_t>(std::ranges::count_if(original.code, is_tile_access, &Instruction::op));
    const std::size_t words = original.parameters.size() + original.buffers.size() + (2 * maps * tensor_map_words);
    return capability_ == hopper && words < most_direct_words && is_known(axis_of(access, 0)[1]) &&
           is_known(axis_of(access, 1)[1]) && is_known(stride) && original[stride].op == Op::parameter;
}

void CoreExpansion::copy_directly(const Supply& supply, const Evaluation& evaluate) {
    const Value load = supply.factor.tile;
    const Staged& staged = supply.staged;
    const int size = size_of(staged.type), major = staged.major, threads = original.block_threads();
    const int line_pieces = staged.extents[major] * size / piece_bytes, pieces = line_pieces * staged.lines();
    const auto [first_along, width, unit] = axis_of(load, major);
    const auto [first_line, lines, stride] = axis_of(load, 1 - major);
    const std::array origin{evaluate(first_along), evaluate(first_line)}, end{evaluate(width), evaluate(lines)};
    const Term base = evaluate(original[load].operands[0]), pitch = evaluate(stride);

    // If the threads cover whole lines, a thread's pieces lie below each other.
    const bool is_even = threads % line_pieces == 0;
    for (int done = 0; done < pieces; done += threads) {
        const Term piece = is_even ? thread : thread + done;
        Position at;
        TileExtents further{};
        at[major] = piece % line_pieces * (piece_bytes / size);
        at[1 - major] = piece / line_pieces;
        further[1 - major] = is_even ? done / line_pieces : 0;
        const Term along = origin[0] + at[major].as(Type::i64);
        const Term line = origin[1] + (at[1 - major] + further[1 - major]).as(Type::i64);
        const Term is_inside =
            (along.as(Type::u64) < end[0].as(Type::u64)) & (line.as(Type::u64) < end[1].as(Type::u64));
        const Term count = (end[0] - along).as(Type::i32).with(Op::min, piece_bytes / size);
        // Within a small buffer, 32 bits are enough.
        const Term index = base.as(Type::i32) + (line.as(Type::i32) * pitch.as(Type::i32)) + along.as(Type::i32);
        when(done + threads <= pieces ? Term() : thread < pieces - done, [&] {
            cores_.copy(staged.byte(at, further), original[load].access.buffer,
                        is_inside.choose(index, number(0)).as(Type::i64) * size,
                        is_inside.choose(count * size, number(0)));
        });
    }
}

void CoreExpansion::for_each_box(Value access, const Staged& staged, const Evaluation& evaluate,
                                 const std::function<void(const TensorMap&, const Coordinates&, Term)>& copy) {
    constexpr int most_lines = 256, period = 8;
    const int size = size_of(staged.type);
    const auto [first_along, width, unit] = axis_of(access, staged.major);
    const auto [first_line, lines, stride] = axis_of(access, 1 - staged.major);
    TensorMap map{
        original[access].access.buffer,      size, original[width], original[lines], original[stride], staged.span,
        std::min(staged.lines(), most_lines)};
    while (staged.lines() % map.box_lines != 0) map.box_lines -= period;

    const auto coordinate = [&](Value origin) {
        return evaluate(origin).with(Op::max, -small_limit).with(Op::min, small_limit).as(Type::i32);
    };
    const Coordinates first{coordinate(first_along), coordinate(first_line),
                            (evaluate(original[access].operands[0]) / (piece_bytes / size)).as(Type::i32)};
    for (int panel = 0; panel < staged.panels(); ++panel) {
        for (int line = 0; line < staged.lines(); line += map.box_lines) {
            copy(map, {first[0] + (panel * staged.span / size), first[1] + line, first[2]},
                 staged.start + ((panel * staged.panel_bytes()) + (line * staged.span)));
        }
    }
}

/// Puts factors in shared memory that it takes, and waits for them.
void CoreExpansion::supply_now(std::span<Supply* const> supplies) {
    if (supplies.empty()) return;
    for (const Supply* supply : supplies) prepare(supply->factor.tile);
    barrier();
    for (Supply* supply : supplies) {
        supply->staged = place(supply->staged);
        if (supply->is_direct) copy_directly(*supply, [&](Value value) { return term(mapped(value)); });
    }
    for (const Supply* supply : supplies) {
        if (!supply->is_direct) stage(supply->factor.tile, supply->factor.extents, supply->staged);
    }
    if (std::ranges::any_of(supplies, &Supply::is_direct)) {
        cores_.commit_copies();
        cores_.await_copies(0);
    }
    cores_.publish();
    barrier();
}

/// Each thread stores runs of so many neighbours.
void CoreExpansion::copy_out(Value store, const Staged& staged, int run) {
    const int size = size_of(staged.type), runs = staged.extents[staged.major] / run;
    if (run == 1) {
        return for_each_position(
            staged.extents, staged.major, [&](const Position& at) { return read(staged, staged.byte(at)); },
            [&](const Position& at, Value value) { store_element(store, at, value); });
    }
    repeat(thread, runs * staged.lines(), original.block_threads(), [&](Term index) {
        Position at;
        at[1 - staged.major] = index / runs;
        const Term first = at[staged.major] = index % runs * run, byte = staged.byte(at);
        Values values(run);
        for (int k = 0; k < run; ++k) values[k] = read(staged, byte + (k * size), k == 0 ? run * size : size);
        for (int k = 0; k < run; ++k) {
            at[staged.major] = first + k;
            store_element(store, at, values[k]);
        }
    });
}

bool CoreExpansion::may_store_boxes(Value store, int major) const {
    const Instruction& instruction = original[store];
    const auto is_other = [&](const Instruction& other) {
        return is_access(other.op) && other.access.buffer == instruction.access.buffer && &other != &instruction;
    };
    // Nothing orders a box with another thread's access, so all rounds of a loop must store in the same way.
    const bool is_steady = shapes.loop_around(store) == no_value ||
                           (ranges_[axis_of(store, 0)[0]].is_natural() && ranges_[axis_of(store, 1)[0]].is_natural());
    return is_bulk(store, major) && is_steady && !original.buffers[instruction.access.buffer].aliased &&
           std::ranges::none_of(original.code, is_other) && !uses(original, Op::fence);
}

// A thread's own elements are scattered over many rows. By way of shared memory, whole rows are written.
void CoreExpansion::store(Value store) {
    const Value tile = original[store].operands[3];
    const std::optional<int> direct = direct_axis(store);
    const int size = size_of(original[tile].type);
    Staged staged{original[tile].type, TileForm::of(original[store]).extents, direct.value_or(likely_major(store)), 128,
                  true};
    while (staged.span >= 32 && staged.extents[staged.major] * size % staged.span != 0) staged.span /= 2;
    const bool has_boxes = direct && may_store_boxes(store, *direct);
    const bool fills_sectors = direct && size >= 4;
    const bool fits = staged.span >= 32 && staged.lines() % 8 == 0 && staged.bytes() + 2048 <= room_left();
    if (!fits || (fills_sectors && !has_boxes) || !shapes.is_tile(tile) || is_lazy(tile) ||
        capability_ < first_with_cores || original.buffers[original[store].access.buffer].space != Space::global)
        return Spread::store(store);

    prepare(tile);
    const Room room(*this);
    staged = place(staged);
    barrier();
    stage(tile, staged.extents, staged);
    if (has_boxes) cores_.publish();
    barrier();
    if (!has_boxes) return by_edges({store}, [&] { copy_out(store, staged, direct ? piece_bytes / size : 1); });

    const Evaluation now = [&](Value value) { return term(mapped(value)); };
    const auto store_boxes = [&] {
        when(thread.is(0), [&] {
            if (shapes.loop_around(store) != no_value) cores_.await_stores(true);
            for_each_box(store, staged, now, [&](const TensorMap& map, const Coordinates& at, Term from) {
                cores_.store_box(map, at, from);
            });
            cores_.await_stores(false);
        });
    };
    const Term starts_before = (now(axis_of(store, 0)[0]) | now(axis_of(store, 1)[0])) < 0;
    const Term ends_evenly = (now(axis_of(store, staged.major)[1]) % (piece_bytes / size)).is(0);
    when(ends_evenly & starts_before.negated(), store_boxes, [&] { copy_out(store, staged, 1); });
}

} // namespace lambent::backends::cuda
