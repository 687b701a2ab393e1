// Sums and extremes of tiles in registers, in the order that emit.hpp gives.

#include "jit/src/passes/tiles/spread.hpp"

namespace lambent::jit::tiles {

void Spread::reduce(Value tile) {
    const TileForm form = TileForm::of(original[tile]);
    const Value source = original[tile].operands[0];
    const Type type = original[tile].type;
    if (form.extents[form.axis] == 1) return hold(tile, broadcast(source, form.extents));
    registers(source);
    const auto operand = [&](int line, int slot) {
        return form.axis == 1 ? at_slot(source, line, slot) : at_slot(source, slot, line);
    };
    const bool is_in_warp = has_shuffles() && layout[form.axis].warps == 1;
    hold(tile, is_in_warp ? reduce_by_shuffles(form, type, operand) : reduce_in_memory(form, type, operand));
}

Value Spread::fold_slot(const TileForm& form, Value total, int slot, Value next) {
    const Term is_wanted = layout[form.axis].is_within(form.extents[form.axis], slot);
    if (is_wanted != no_value) next = select(is_wanted, next, identity(form.fold, type_of(next)));
    return total == no_value ? next : fold_pair(form.fold, total, next);
}

Values Spread::reduce_by_shuffles(const TileForm& form, Type type, const std::function<Value(int, int)>& operand) {
    const Deal& along = layout[form.axis];
    const int lane_distance = form.axis == 1 ? 1 : layout[1].lanes;
    const TileExtents slots = layout.slots(form.extents);
    Values totals;
    for (int line = 0; line < slots[1 - form.axis]; ++line) {
        std::map<int, Value> classes; // by how far they lie from the thread's first
        for (int slot = 0; slot < slots[form.axis]; ++slot) {
            Value& total = classes.try_emplace(along.offset(slot) % fold_classes, no_value).first->second;
            total = fold_slot(form, total, slot, operand(line, slot));
        }
        for (const int bit : fold_bits) {
            if (bit >= along.run && bit < along.run * along.lanes) {
                const Value other = emit(Op::shuffle_xor, type, {classes[0], number(bit / along.run * lane_distance)});
                classes[0] = fold_pair(form.fold, classes[0], other);
                continue;
            }
            for (auto& [place, total] : classes) {
                if ((place & bit) != 0 || !classes.contains(place + bit)) continue;
                total = fold_pair(form.fold, total, classes[place + bit]);
                classes.erase(place + bit);
            }
        }
        totals.push_back(classes[0]);
    }
    return totals;
}

// The warps along the axis take turns to add their chunks to the totals of the classes.
Values Spread::reduce_in_memory(const TileForm& form, Type type, const std::function<Value(int, int)>& operand) {
    const Deal &along = layout[form.axis], &beside = layout[1 - form.axis];
    const int length = form.extents[form.axis], lines = form.extents[1 - form.axis];
    const int slots = along.slots(length),
              turn_slots = along.interleaves && along.warps > 1 ? along.chunk_slots() : slots;
    const Room room(*this);
    const Staged classes = place(Staged::plain(type, {lines, fold_classes}));
    const auto deliver = [&](const Position& at, Value value) { write(classes, classes.byte(at), value); };
    barrier();
    for_each_position(classes.extents, 1, [&](const Position&) { return identity(form.fold, type); }, deliver);
    barrier();

    const auto add_line = [&](int line, int first_slot) {
        for (int own = 0; own < std::min(along.chunk_slots(), slots - first_slot); ++own) {
            const Term byte = classes.byte({beside.place(lines, line), along.lane * along.run}, {0, along.offset(own)});
            Value total = read(classes, byte);
            for (int slot = first_slot + own; slot < std::min(first_slot + turn_slots, slots);
                 slot += along.chunk_slots())
                total = fold_slot(form, total, slot, operand(line, slot));
            write(classes, byte, total);
        }
    };
    for (int first_slot = 0; first_slot < slots; first_slot += turn_slots) {
        repeat(number(0), along.warps, 1, [&](Term turn) {
            when(both(layout.is_needed, along.warp.with(Op::equal, turn)), [&] {
                for (int line = 0; line < beside.slots(lines); ++line)
                    when(beside.is_within(lines, line), [&] { add_line(line, first_slot); });
            });
            barrier();
        });
    }

    repeat(thread, lines, original.block_threads(), [&](Term line) {
        Values totals;
        for (int k = 0; k < fold_classes; ++k) totals.push_back(read(classes, classes.byte({line, number(k)})));
        deliver({line, number(0)}, combine_classes(form.fold, std::move(totals)));
    });
    barrier();
    Values totals;
    for (int line = 0; line < beside.slots(lines); ++line)
        totals.push_back(read(classes, classes.byte({beside.place(lines, line).with(Op::min, lines - 1), number(0)})));
    return totals;
}

} // namespace lambent::jit::tiles
