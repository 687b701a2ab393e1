#include "jit/src/passes/expand.hpp"
#include "jit/src/passes/expand_support.hpp"

#include <algorithm>

namespace lambent::jit {
namespace {

using PerAxis = std::array<Value, max_rank>;

/// Appends the old code for one item. An exit leaves `block` instead, if there is one.
void append_item(Rewriter& out, const PerAxis& indices, Value block = no_value) {
    for (Value value = 0; value < out.old().size(); ++value) {
        const Instruction& old = out.old()[value];
        if (old.op == Op::item_index) {
            out.map(value, out.cast(old.type, indices[old.immediate]));
        } else if (old.op == Op::exit && block != no_value) {
            out.emit(Op::leave, Type::none, {block});
        } else {
            out.keep(value);
        }
    }
}

/// Appends a loop over the items from `first` up to `last` along one axis.
void append_items(Rewriter& out, PerAxis indices, int axis, Value first, Value last) {
    const Type type = out.type_of(first);
    const std::uint32_t slot = out.new_slot();
    out.feed(slot, first);
    const Value loop = out.emit(Op::begin_loop);
    indices[axis] = out.phi(slot, type);
    out.emit(Op::begin_if, Type::none, {out.compute(Op::less_equal, {last, indices[axis]})});
    out.emit(Op::leave, Type::none, {loop});
    out.emit(Op::end);
    const bool exits = std::ranges::count(out.old(), Op::exit, &Instruction::op) > 0;
    append_item(out, indices, exits ? out.emit(Op::begin_block) : no_value);
    if (exits) out.emit(Op::end);
    out.feed(slot, without_overflow(out, Op::add, indices[axis], out.constant(type, 1)));
    out.emit(Op::end);
}

void append_run(Rewriter& out, const PerAxis& indices, int axis, Value extent, Value length) {
    const Value first = without_overflow(out, Op::multiply, indices[axis], length);
    const Value count = out.compute(Op::min, {length, without_overflow(out, Op::subtract, extent, first)});
    append_items(out, indices, axis, first, without_overflow(out, Op::add, first, count));
}

} // namespace

void fold_last_axis(Kernel& kernel, int length) {
    const int axis = --kernel.rank;
    Rewriter out(kernel);
    PerAxis indices{};
    for (int kept = 0; kept < axis; ++kept) indices[kept] = out.emit(Op::item_index, Type::i64, {}, kept);
    const Value first = out.integer(Type::i64, 0);
    append_items(out, indices, axis, first, out.integer(Type::i64, length));
}

void expand_extent(Kernel& kernel, Cover cover) {
    const int rank = kernel.rank;
    const int folded = std::max(0, rank - padded_rank); // Axes 0 to `folded` become axis 0.
    const Parameter size{.type = kernel.small_extent ? Type::i32 : Type::i64,
                         .lowest = 1,
                         .highest = kernel.small_extent ? small_limit : std::numeric_limits<std::int64_t>::max()};
    kernel.rank = rank - folded;

    Rewriter out(kernel);
    PerAxis extents{};
    PerAxis indices{};
    for (int axis = 0; axis < rank; ++axis) {
        extents[axis] = add_parameter(out, size);
        if (axis >= folded) indices[axis] = out.emit(Op::item_index, size.type, {}, axis - folded);
    }
    for (int axis = folded; axis > 0; --axis) {
        const Value both = out.compute(Op::divide_with_rest, {indices[axis], extents[axis]});
        for (const int which : {0, 1}) indices[axis - 1 + which] = out.emit(Op::result, size.type, {both}, which);
    }
    if (cover == Cover::runs) return append_run(out, indices, rank - 1, extents[rank - 1], add_parameter(out, size));

    if (cover == Cover::padded) {
        Value outside = out.compute(Op::less_equal, {extents[0], indices[0]});
        for (int axis = folded + 1; axis < rank; ++axis) {
            outside = out.compute(Op::bit_or, {outside, out.compute(Op::less_equal, {extents[axis], indices[axis]})});
        }
        out.emit(Op::begin_if, Type::none, {outside});
        out.emit(Op::exit);
        out.emit(Op::end);
    }
    append_item(out, indices);
}

void offset_items(Kernel& kernel) {
    Rewriter out(kernel);
    std::array<Value, max_rank> firsts{};
    for (int axis = 0; axis < kernel.rank; ++axis) firsts[axis] = add_parameter(out, {.type = Type::i64, .lowest = 0});
    for (Value value = 0; value < out.old().size(); ++value) {
        const Instruction& old = out.old()[value];
        const Value kept = out.keep(value);
        if (old.op == Op::item_index) out.map(value, out.compute(Op::add, {kept, firsts[old.immediate]}));
    }
}

} // namespace lambent::jit
