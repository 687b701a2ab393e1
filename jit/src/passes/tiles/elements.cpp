#include "jit/src/passes/tiles/elements.hpp"

#include "jit/src/passes/expand_support.hpp"

#include <algorithm>
#include <utility>

namespace lambent::jit::tiles {
namespace {

/// It bounds the recursion over a lazy tile, and the work that its users repeat.
constexpr int most_lazy_operations = 48;

} // namespace

Expansion::Expansion(Kernel& kernel, const Kernel& unexpanded)
    : Emitter(kernel), original(unexpanded), shapes(original), written_(written_buffers(original)),
      costs_(original.code.size()) {}

bool Expansion::is_unchanging(const Instruction& access) const {
    return !written_[access.access.buffer] && !original.buffers[access.access.buffer].aliased;
}

void Expansion::find_lazy(const std::function<bool(Value)>& may_be_lazy) {
    for (Value value = 0; value < original.code.size(); ++value) {
        const Instruction& instruction = original[value];
        const Op op = instruction.op;
        const bool is_timeless = info(op).effect == Effect::none || op == Op::tile_index || op == Op::tile_transpose ||
                                 (op == Op::tile_load && is_unchanging(instruction));
        if (!shapes.is_tile(value) || shapes.owner(value) != no_value || !is_timeless) continue;
        int cost = 1;
        for (const Value operand : instruction.inputs()) cost += costs_[operand];
        if (cost <= most_lazy_operations && may_be_lazy(value)) costs_[value] = cost;
    }
}

Values Expansion::replay(const Stretch& stretch, const Values& inputs) {
    std::map<Value, Value> copies;
    std::map<std::uint64_t, std::uint32_t> slots;
    for (std::size_t k = 0; k < inputs.size(); ++k) copies[stretch.inputs[k]] = inputs[k];
    for (Value value = stretch.begin; value < stretch.end; ++value) {
        Instruction instruction = original[value];
        for (Value& operand : instruction.inputs()) operand = copies.at(operand);
        if (instruction.op == Op::feed || instruction.op == Op::phi) {
            if (!slots.contains(instruction.immediate)) slots[instruction.immediate] = new_slot();
            instruction.immediate = slots[instruction.immediate];
        }
        instruction.no_overflow = false; // Threads also compute elements that lie past the tile's end.
        copies[value] = append(instruction);
    }
    Values outputs;
    for (const Value output : stretch.outputs) outputs.push_back(copies[output]);
    return outputs;
}

Value Expansion::element(Value tile, const Position& at) {
    std::map<std::pair<Value, Value>, Value> known;
    return element(tile, at, known);
}

Value Expansion::element(Value tile, const Position& at, std::map<std::pair<Value, Value>, Value>& known) {
    if (!shapes.is_tile(tile)) return mapped(tile);
    if (const auto found = known.find({tile, at[0]}); found != known.end()) return found->second;
    Position own = at;
    for (int axis = 0; axis < 2; ++axis) {
        if (shapes.extents(tile)[axis] == 1) own[axis] = number(0);
    }
    const Instruction& instruction = original[tile];
    Value result = no_value;
    if (!is_lazy(tile)) {
        result = held_element(tile, own);
    } else if (instruction.op == Op::tile_index) {
        result = own[TileForm::of(instruction).axis];
    } else if (instruction.op == Op::tile_load) {
        result = load_element(tile, own);
    } else if (instruction.op == Op::tile_transpose) {
        result = element(instruction.operands[0], {own[1], own[0]});
    } else {
        const Stretch stretch = shapes.stretch(tile);
        Values inputs;
        for (const Value input : stretch.inputs) inputs.push_back(element(input, at, known));
        result = replay(stretch, inputs).front();
    }
    return known[{tile, at[0]}] = result;
}

std::array<Value, 3> Expansion::axis_of(Value access, int axis) const {
    const auto [origin, extent, stride, unused] = original[original[access].operands[1 + axis]].operands;
    return {origin, extent, stride};
}

Term Expansion::is_inside(Value access, const Position& at) {
    Term inside;
    for (int axis = 0; axis < 2 && !trusts_edges_; ++axis) {
        const auto [origin, extent, stride] = axis_of(access, axis);
        const Term index = term(mapped(origin)) + at[axis].as(Type::i64);
        inside = both(inside, index.as(Type::u64) < term(mapped(extent)).as(Type::u64));
    }
    return inside;
}

Value Expansion::index_of(Value access, const Position& at) {
    Value index = mapped(original[access].operands[0]);
    for (int axis = 0; axis < 2; ++axis) {
        const auto [origin, extent, stride] = axis_of(access, axis);
        const Value along = without_overflow(*this, Op::add, mapped(origin), at[axis].as(Type::i64));
        index = without_overflow(*this, Op::add, index, without_overflow(*this, Op::multiply, along, mapped(stride)));
    }
    return index;
}

Value Expansion::load_element(Value load, const Position& at) {
    const auto perform = [&] {
        const Value loaded = access(Op::load, original[load].type, original[load].access, {index_of(load, at)});
        kernel().code[loaded].site = original[load].site;
        return Values{loaded};
    };
    return or_zeros(is_inside(load, at), perform).front();
}

void Expansion::store_element(Value store, const Position& at, Value value) {
    when(is_inside(store, at),
         [&] { access(Op::store, Type::none, original[store].access, {index_of(store, at), value}); });
}

void Expansion::for_each_source(Value tile, const std::function<void(Value, bool)>& visit, bool is_flipped) const {
    const Instruction& instruction = original[tile];
    if (!shapes.is_tile(tile)) return;
    if (!is_lazy(tile) || instruction.op == Op::tile_load) return visit(tile, is_flipped);
    for (const Value operand : instruction.inputs())
        for_each_source(operand, visit, is_flipped != (instruction.op == Op::tile_transpose));
}

void Expansion::by_edges(std::initializer_list<Value> roots, const std::function<void()>& work) {
    Term is_whole;
    const auto add_test = [&](Value access) {
        const TileExtents extents = TileForm::of(original[access]).extents;
        is_whole = both(is_whole, is_inside(access, {number(0), number(0)}));
        is_whole = both(is_whole, is_inside(access, {number(extents[0] - 1), number(extents[1] - 1)}));
    };
    for (const Value root : roots) {
        if (original[root].op == Op::tile_store) add_test(root);
        for_each_source(root, [&](Value source, bool) {
            if (is_lazy(source)) add_test(source);
        });
    }
    if (is_whole == no_value) return work();
    const auto trustingly = [&] {
        trusts_edges_ = true;
        work();
        trusts_edges_ = false;
    };
    when(is_whole, trustingly, work);
}

} // namespace lambent::jit::tiles
