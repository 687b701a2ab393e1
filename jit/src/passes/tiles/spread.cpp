// The walk over a kernel, and everything that works by element.

#include "jit/src/passes/tiles/spread.hpp"

#include "jit/src/passes/expand_support.hpp"
#include "jit/src/passes/tiles/tiles.hpp"

#include <algorithm>
#include <utility>

namespace lambent::jit::tiles {

std::int64_t cost_of_layout(const Shapes& shapes, int warps_across) {
    const Layout layout(shapes.kernel.block_threads(), warps_across);
    std::int64_t cost = 0;
    for (Value value = 0; value < shapes.kernel.code.size(); ++value) {
        const Instruction& instruction = shapes.kernel[value];
        if (instruction.op < Op::tile_store || !is_tile_operation(instruction.op)) continue;
        const TileForm form = TileForm::of(instruction);
        const std::int64_t rows = layout[0].chunks(form.extents[0]), columns = layout[1].chunks(form.extents[1]);
        cost += 4 * rows * columns;
        if (instruction.op == Op::tile_product) cost += 4 * (rows + columns);
        if (instruction.op == Op::tile_reduce && layout[form.axis].warps > 1) cost += 16 * rows * columns;
    }
    return cost;
}

std::vector<int> layouts_for(const Shapes& shapes) {
    const int warps = std::max(shapes.kernel.block_threads() / warp_size, 1);
    std::vector<int> choices;
    for (int across = 1; across <= warps; ++across) {
        if (warps % across == 0) choices.push_back(across);
    }
    std::ranges::sort(choices, {}, [&](int across) { return std::pair(cost_of_layout(shapes, across), across); });
    return choices;
}

Spread::Spread(Kernel& kernel, int warps_across, std::int64_t shared_bytes)
    : Expansion(kernel, Kernel(kernel)), layout(kernel.block_threads(), warps_across, this),
      thread(term(thread_number(*this))), arena(static_cast<std::uint32_t>(kernel.buffers.size())),
      shared_limit_(shared_bytes), held_(original.code.size()) {
    add_array(kernel, Space::shared, Type::u8, 0);
    find_lazy([&](Value tile) {
        return std::ranges::all_of(original[tile].inputs(),
                                   [&](Value operand) { return !shapes.is_tile(operand) || is_lazy(operand); });
    });
}

void Spread::run() {
    begin();
    for (Value value = 0; value < original.code.size();) value = visit(value);
}

Value Spread::held_element(Value /*tile*/, const Position& /*at*/) {
    throw InternalError("a tile in registers was asked for an element of another thread");
}

int Spread::take(std::int64_t bytes, int alignment) {
    Buffer& buffer = kernel().buffers[arena];
    buffer.alignment = std::max<std::uint32_t>(buffer.alignment, alignment);
    const int first = round_up(top_, alignment);
    buffer.bytes = std::max(buffer.bytes, first + ((bytes + 15) / 16 * 16));
    if (const std::int64_t needed = bytes_in(kernel(), Space::shared); needed > shared_limit_)
        throw TilesTooLarge(site_now_, needed, shared_limit_, "shared memory");
    top_ = first + static_cast<int>(bytes);
    return first;
}

std::int64_t Spread::room_left() const {
    const std::int64_t before_arena = bytes_in(kernel(), Space::shared) - kernel().buffers[arena].bytes;
    return shared_limit_ - before_arena - top_;
}

Staged Spread::place(Staged staged) {
    staged.start = number(take(staged.bytes(), staged.is_swizzled ? 8 * staged.span : 16));
    return staged;
}

Value Spread::read(const Staged& staged, Term byte, int alignment) {
    const auto known = static_cast<std::uint32_t>(std::max(alignment, size_of(staged.type)));
    return access(Op::load, staged.type, {.buffer = arena, .alignment = known, .scale = 1}, {byte});
}

void Spread::write(const Staged& staged, Term byte, Value value, int alignment) {
    const auto known = static_cast<std::uint32_t>(std::max(alignment, size_of(staged.type)));
    access(Op::store, Type::none, {.buffer = arena, .alignment = known, .scale = 1}, {byte, cast(staged.type, value)});
}

void Spread::hold(Value tile, Values values) {
    held_[tile] = std::move(values);
    arms_.back().push_back(tile);
}

Position Spread::position(TileExtents extents, int row, int column) {
    const auto along = [&](int axis, int slot) {
        return extents[axis] == 1 ? number(0) : layout[axis].place(extents[axis], slot);
    };
    return {along(0, row), along(1, column)};
}

Term Spread::is_within(TileExtents extents, int row, int column) {
    const Term down = layout[0].is_within(extents[0], row);
    return both(layout.is_needed, both(down, layout[1].is_within(extents[1], column)));
}

const Values& Spread::registers(Value tile) {
    if (!shapes.is_tile(tile) || !held_[tile].empty()) return held_[tile];
    const bool transposes = original[tile].op == Op::tile_transpose && !is_lazy(tile);
    Values values = transposes ? transpose(tile) : Values{};
    const TileExtents extents = shapes.extents(tile), slots = layout.slots(extents);
    for (int k = 0; k < slots[0] * slots[1] && !transposes; ++k) {
        const Position at = position(extents, k / slots[1], k % slots[1]);
        if (is_lazy(tile)) {
            values.push_back(element(tile, at));
            continue;
        }
        // Another block may be writing to what lies past the tile's end.
        const Term is_wanted = both(at[0] < extents[0], at[1] < extents[1]);
        values.push_back(or_zeros(is_wanted, [&] { return Values{load_element(tile, at)}; }).front());
    }
    hold(tile, std::move(values));
    return held_[tile];
}

Value Spread::at_slot(Value tile, int row, int column) {
    if (!shapes.is_tile(tile)) return mapped(tile);
    const TileExtents extents = shapes.extents(tile);
    return held_[tile][((extents[0] == 1 ? 0 : row) * layout[1].slots(extents[1])) + (extents[1] == 1 ? 0 : column)];
}

Values Spread::broadcast(Value tile, TileExtents extents) {
    registers(tile);
    const TileExtents slots = layout.slots(extents);
    Values values;
    for (int k = 0; k < slots[0] * slots[1]; ++k) values.push_back(at_slot(tile, k / slots[1], k % slots[1]));
    return values;
}

void Spread::compute_stretch(const Stretch& stretch) {
    for (const Value input : stretch.inputs) registers(input);
    const bool is_harmless = info(original[stretch.begin].op).effect == Effect::none;
    const TileExtents slots = layout.slots(stretch.extents);
    std::vector<Values> outputs(stretch.outputs.size());
    for (int k = 0; k < slots[0] * slots[1]; ++k) {
        const TileExtents slot{k / slots[1], k % slots[1]};
        Values inputs;
        for (const Value input : stretch.inputs) inputs.push_back(at_slot(input, slot[0], slot[1]));
        Term is_wanted;
        for (int axis = 0; axis < 2 && !is_harmless; ++axis) {
            const int extent = stretch.extents[axis];
            if (extent > 1) is_wanted = both(is_wanted, layout[axis].is_within(extent, slot[axis]));
        }
        const Values results = or_zeros(is_wanted, [&] { return replay(stretch, inputs); });
        for (std::size_t output = 0; output < results.size(); ++output) outputs[output].push_back(results[output]);
    }
    for (std::size_t k = 0; k < outputs.size(); ++k) hold(stretch.outputs[k], std::move(outputs[k]));
}

Value Spread::visit(Value value) {
    const Instruction& instruction = original[value];
    const Op op = instruction.op;
    set_site(site_now_ = instruction.site);
    if (shapes.owner(value) == no_value && info(op).effect == Effect::control) return visit_edge(value);
    if (!shapes.involves_tiles(value)) {
        pass_on(value);
    } else if (op == Op::tile_product) {
        multiply(value);
    } else if (op == Op::tile_reduce) {
        reduce(value);
    } else if (op == Op::tile_store) {
        store(value);
    } else if (op == Op::tile_load && !is_lazy(value)) {
        registers(value);
    } else if (!is_tile_operation(op) && !is_lazy(value)) {
        const Stretch stretch = shapes.stretch(value);
        compute_stretch(stretch);
        return stretch.end;
    }
    return value + 1;
}

/// Takes a run of feeds, the instruction that they lead to, and the phis after that.
Value Spread::visit_edge(Value first) {
    Value edge = first;
    while (original[edge].op == Op::feed) ++edge;
    const Op op = original[edge].op;
    const auto feeds_tile = [&](Value feed) { return shapes.involves_tiles(feed); };
    const bool is_reached = first == 0 || !is_terminator(original[first - 1].op);
    for (Value feed = first; feed < edge; ++feed) {
        if (!feeds_tile(feed)) continue;
        const std::uint64_t slot = original[feed].immediate;
        const Values values = broadcast(original[feed].operands[0], shapes.extents(shapes.slots.phi(slot)));
        if (slots_.emplace(slot, kernel().slot_count).second) kernel().slot_count += values.size();
        for (std::uint32_t own = slots_[slot]; const Value value : values) extra_feeds.emplace_back(own++, value);
    }
    if (is_reached) before_edge(edge);
    for (const auto& [slot, value] : std::exchange(extra_feeds, {})) feed(slot, value);
    for (Value value = first; value <= edge; ++value) {
        if (!feeds_tile(value)) keep(value);
    }

    if (op == Op::begin_else || op == Op::end) {
        for (const Value tile : arms_.back()) held_[tile].clear();
        arms_.pop_back();
    }
    if (op == Op::begin_else || begins_region(op)) arms_.emplace_back();
    Value next = edge + 1;
    for (; next < original.code.size() && original[next].op == Op::phi; ++next) {
        if (!shapes.is_tile(next)) {
            keep(next);
            continue;
        }
        const TileExtents slots = layout.slots(shapes.extents(next));
        Values values(static_cast<std::size_t>(slots[0]) * slots[1]);
        for (std::uint32_t slot = slots_.at(original[next].immediate); Value& value : values)
            value = phi(slot++, original[next].type);
        hold(next, std::move(values));
    }
    if (op == Op::begin_loop || op == Op::end) after_merge(edge);
    return next;
}

void Spread::for_each_position(TileExtents extents, int fastest, const std::function<Value(const Position&)>& compute,
                               const std::function<void(const Position&, Value)>& deliver) {
    constexpr int most_in_flight = 8;
    const int threads = original.block_threads(), count = extents[0] * extents[1];
    const int batch = std::min(divide_up(count, threads), most_in_flight);
    repeat(number(0), count, batch * threads, [&](Term first) {
        std::vector<std::tuple<Term, Position, Value>> computed;
        for (int k = 0; k < batch; ++k) {
            const Term index = first + thread + (k * threads);
            const Term is_wanted = count % (batch * threads) == 0 ? Term() : index < count;
            Position at;
            at[fastest] = index % extents[fastest];
            at[1 - fastest] = index / extents[fastest];
            computed.emplace_back(is_wanted, at, or_zeros(is_wanted, [&] { return Values{compute(at)}; }).front());
        }
        for (const auto& each : computed)
            when(std::get<0>(each), [&] { deliver(std::get<1>(each), std::get<2>(each)); });
    });
}

void Spread::prepare(Value tile) {
    if (!is_lazy(tile)) registers(tile);
}

void Spread::stage(Value tile, TileExtents extents, const Staged& target, TileExtents from) {
    const auto passes_end = [&](int axis) { return from[axis] + target.extents[axis] > extents[axis]; };
    const auto deliver = [&](const Position& at, Value value) { write(target, target.byte(at), value); };
    if (is_lazy(tile) || !shapes.is_tile(tile)) {
        const auto compute = [&](const Position& at) {
            const Position own{at[0] + from[0], at[1] + from[1]};
            Term is_wanted;
            for (int axis = 0; axis < 2; ++axis) {
                if (passes_end(axis)) is_wanted = both(is_wanted, own[axis] < extents[axis]);
            }
            return or_zeros(is_wanted, [&] { return Values{element(tile, own)}; }).front();
        };
        return for_each_position(target.extents, target.major, compute, deliver);
    }
    if (passes_end(0) || passes_end(1)) {
        for_each_position(
            target.extents, target.major, [&](const Position&) { return constant(target.type, 0); }, deliver);
        barrier();
    }
    const bool is_window = target.extents[0] < extents[0] || target.extents[1] < extents[1];
    const TileExtents slots = layout.slots(extents);
    const Position first{layout[0].first(extents[0]), layout[1].first(extents[1])};
    for (int k = 0; k < slots[0] * slots[1]; ++k) {
        const int row = k / slots[1], column = k % slots[1];
        const TileExtents offset{layout[0].offset(row), layout[1].offset(column)};
        const Value value = at_slot(tile, row, column);
        Term is_wanted = is_within(extents, row, column);
        if (is_window) {
            const Position at{first[0] + (offset[0] - from[0]), first[1] + (offset[1] - from[1])};
            for (int axis = 0; axis < 2; ++axis)
                is_wanted = both(is_wanted, at[axis].as(Type::u32) < target.extents[axis]);
            when(is_wanted, [&] { deliver(at, value); });
        } else if (target.is_swizzled && target.major == 1) {
            // A run stays together, which lets its stores merge.
            const int size = size_of(target.type), second = column % 2;
            const Term byte = target.byte(first, {offset[0], offset[1] - second}) + (second * size);
            when(is_wanted, [&] { write(target, byte, value, second == 0 ? 2 * size : size); });
        } else {
            when(is_wanted, [&] { write(target, target.byte(first, offset), value); });
        }
    }
}

Values Spread::transpose(Value tile) {
    const Value source = original[tile].operands[0];
    const TileExtents extents = shapes.extents(tile), slots = layout.slots(extents);
    prepare(source);
    const Room room(*this);
    const Type type = original[tile].type;
    const Staged staged = place(Staged::plain(type == Type::boolean ? Type::u8 : type, mirrored(extents)));
    barrier();
    stage(source, staged.extents, staged);
    barrier();
    Values values;
    for (int k = 0; k < slots[0] * slots[1]; ++k) {
        const auto [row, column] = position(extents, k / slots[1], k % slots[1]);
        const Position at{column.with(Op::min, extents[1] - 1), row.with(Op::min, extents[0] - 1)};
        values.push_back(cast(type, read(staged, staged.byte(at))));
    }
    return values;
}

void Spread::store(Value store) {
    const Value tile = original[store].operands[3];
    const TileExtents extents = TileForm::of(original[store]).extents, slots = layout.slots(extents);
    if (is_lazy(tile) || !shapes.is_tile(tile)) {
        return for_each_position(
            extents, 1, [&](const Position& at) { return element(tile, at); },
            [&](const Position& at, Value value) { store_element(store, at, value); });
    }
    registers(tile);
    by_edges({store}, [&] {
        for (int k = 0; k < slots[0] * slots[1]; ++k) {
            const int row = k / slots[1], column = k % slots[1];
            when(is_within(extents, row, column),
                 [&] { store_element(store, position(extents, row, column), at_slot(tile, row, column)); });
        }
    });
}

} // namespace lambent::jit::tiles

namespace lambent::jit {

void spread_tiles(Kernel& kernel, std::int64_t shared_bytes) {
    const int warps_across = tiles::layouts_for(tiles::Shapes(kernel)).front();
    tiles::Spread(kernel, warps_across, shared_bytes).run();
}

} // namespace lambent::jit
