#include "jit/src/passes/tiles/shapes.hpp"

#include <lambent/error.hpp>

#include <algorithm>
#include <utility>

namespace lambent::jit::tiles {

TileExtents operand_extents(const Instruction& instruction, std::size_t number) {
    const TileForm form = TileForm::of(instruction);
    switch (instruction.op) {
    case Op::tile_store: return number == 3 ? form.extents : TileExtents{};
    case Op::tile_transpose: return mirrored(form.extents);
    case Op::tile_reduce: return form.extents;
    case Op::tile_product:
        return {number == 2 ? form.depth : form.extents[0], number == 1 ? form.depth : form.extents[1]};
    default: return {};
    }
}

Shapes::Shapes(const Kernel& source)
    : kernel(source), regions(source.code), slots(source), users(source.code.size()), extents_(source.code.size()),
      by_element_(source.code.size()), owners_(source.code.size(), no_value) {
    while (std::exchange(has_changed_, false)) {
        for (Value value = 0; value < kernel.code.size(); ++value) visit(value);
    }
    for (Value value = 0; value < kernel.code.size(); ++value) {
        for (const Value operand : kernel[value].inputs()) users[operand].push_back(value);
        if (!by_element_[value] || owners_[value] != no_value) continue;
        const auto [begin, end] = bounds(value);
        std::fill(owners_.begin() + begin, owners_.begin() + end, value);
    }
}

void Shapes::widen(TileExtents& extents, TileExtents other) {
    for (int axis = 0; axis < 2; ++axis) {
        if (std::min(extents[axis], other[axis]) > 1 && extents[axis] != other[axis])
            throw Error("a kernel has tiles that do not broadcast together");
        has_changed_ |= other[axis] > extents[axis];
        extents[axis] = std::max(extents[axis], other[axis]);
    }
}

void Shapes::mark(Value region) {
    has_changed_ |= !by_element_[region];
    by_element_[region] = true;
}

std::pair<Value, Value> Shapes::bounds(Value region) const {
    Value begin = region, end = regions.end(region) + 1;
    while (begin > 0 && kernel[begin - 1].op == Op::feed) --begin;
    while (end < kernel.code.size() && kernel[end].op == Op::phi) ++end;
    return {begin, end};
}

void Shapes::visit(Value value) {
    const Instruction& instruction = kernel[value];
    const Op op = instruction.op;
    if (is_tile_operation(op)) {
        for (std::size_t k = 0; k < instruction.inputs().size(); ++k) {
            const TileExtents wanted = operand_extents(instruction, k), given = extents_[instruction.operands[k]];
            const auto fits = [&](int axis) {
                return given[axis] == wanted[axis] || given[axis] <= std::min(wanted[axis], 1);
            };
            if (!fits(0) || !fits(1)) throw Error("a kernel has a tile that does not fit its operation");
        }
        TileForm form = TileForm::of(instruction);
        if (op == Op::tile_reduce) form.extents[form.axis] = 1;
        if (op != Op::tile_axis && op != Op::tile_store) widen(extents_[value], form.extents);
    } else if (op == Op::begin_if) {
        if (is_tile(instruction.operands[0])) mark(value);
    } else if (op == Op::leave) {
        bool is_parted = false;
        for (Value region = value; region != instruction.operands[0];) {
            region = regions.parent(region);
            if (is_parted) mark(region);
            is_parted = by_element_[region];
        }
    } else if (op == Op::end && by_element_[regions.parent(value)]) {
        const Value region = regions.parent(value);
        const auto [begin, end] = bounds(region);
        for (Value inner = begin; inner < value; ++inner) {
            for (const Value operand : kernel[inner].inputs()) widen(extents_[region], extents_[operand]);
        }
        for (Value phi = value + 1; phi < end; ++phi) widen(extents_[phi], extents_[region]);
    } else if (const Value result = op == Op::feed ? slots.phi(instruction.immediate) : value; result != no_value) {
        for (const Value operand : instruction.inputs()) widen(extents_[result], extents_[operand]);
    }
}

bool Shapes::involves_tiles(Value value) const {
    const Instruction& instruction = kernel[value];
    const Value result = instruction.op == Op::feed ? slots.phi(instruction.immediate) : value;
    return owners_[value] != no_value || is_tile_operation(instruction.op) || (result != no_value && is_tile(result));
}

Stretch Shapes::stretch(Value value) const {
    const Value region = owners_[value];
    const auto [begin, end] = region == no_value ? std::pair(value, value + 1) : bounds(region);
    Stretch found{begin, end, extents(region == no_value ? value : region)};
    for (Value inner = begin; inner < end; ++inner) {
        for (const Value operand : kernel[inner].inputs()) {
            if (operand < begin && std::ranges::count(found.inputs, operand) == 0) found.inputs.push_back(operand);
        }
        if (region == no_value || inner > regions.end(region)) found.outputs.push_back(inner);
    }
    return found;
}

Value Shapes::loop_around(Value value) const {
    Value region = regions.parent(value);
    while (region != no_value && kernel[region].op != Op::begin_loop) region = regions.parent(region);
    return region;
}

bool Shapes::accumulates(Value product) const {
    const Value sum = kernel[product].operands[0], loop = loop_around(product);
    if (loop == no_value || kernel[sum].op != Op::phi || slots.point(kernel[sum].immediate) != loop) return false;
    const auto leaves_earlier = [&](Value user) {
        if (user > product || kernel[user].op != Op::feed) return false;
        const Value phi = slots.phi(kernel[user].immediate);
        return phi == no_value || phi > regions.end(loop);
    };
    return extents(sum) == extents(product) &&
           std::ranges::count_if(users[sum], leaves_earlier) + 1 == std::ssize(users[sum]);
}

} // namespace lambent::jit::tiles
