#include "algorithms/src/formula.hpp"
#include "algorithms/src/tree.hpp"

#include <lambent/generate.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace lambent::detail {

using namespace algorithms;

namespace {

/// `mapping` of the operands, as the user's own function would be: traced now, and with its indices checked.
Tree mapped(ElementType type, const Mapping& mapping, std::span<const Tree> operands, HostCall call) {
    const std::pair closure(&mapping, operands.size());
    const auto trace = [](const void* self, const Operand* arguments, Operand* results) {
        const auto& [function, count] = *static_cast<const std::pair<const Mapping*, std::size_t>*>(self);
        std::ranges::copy((*function)({arguments, arguments + count}), results);
    };
    return traced_tree(call.operation, std::move(type), {trace, {std::shared_ptr<void>(), &closure}}, operands);
}

/// Positions along an axis that has `after` more axes behind it.
Tree positions_before(int64_t extent, std::size_t after, HostCall call) {
    Extents shape(after + 1, 1);
    shape[0] = extent;
    return position_tree(shape.data(), static_cast<int>(shape.size()), nullptr, call);
}

Tree take_flat(const Typed& source, const Tree& indices, HostCall call) {
    const Typed from = flattened(source).value_or(source);
    const Extents shape = shape_of(from.array);
    const auto read = [&](const Value& index) {
        return copied(Memory(from, call.location).at(unflatten(as<int64_t>(index[0]), shape, 0, shape.size())));
    };
    return mapped(source.type, read, {&indices, 1}, call);
}

} // namespace

Tree index_tree(const Domain& shape, int axis, HostCall call) {
    require_countable({shape.size.begin(), shape.size.begin() + shape.rank}, call);
    return positions_before(shape.size[axis], shape.rank - 1 - axis, call);
}

Tree take_tree(const Typed& source, const Tree& indices, const std::int64_t* axis, HostCall call) {
    const std::size_t own_rank = tree_shape(indices, call).size();
    if (axis == nullptr) return take_flat(source, indices, call);
    const Extents shape = shape_of(source.array);
    const std::size_t chosen = axis_of(*axis, shape, call), after = shape.size() - 1 - chosen;
    std::vector<Tree> operands;
    for (std::size_t k = 0; k < shape.size(); ++k) {
        const std::size_t behind = shape.size() - 1 - k + (k < chosen ? own_rank - 1 : 0);
        operands.push_back(k == chosen ? indices : positions_before(shape[k], behind, call));
    }
    if (after > 0) {
        Typed spread = stored(Formula(indices, call), device_of(source.array), call);
        Layout& layout = spread.array.layout;
        std::fill_n(layout.shape.begin() + layout.rank, after, 1);
        layout.rank += static_cast<int>(after);
        operands[chosen] = array_tree(std::move(spread));
    }
    return mapped(
        source.type, [&](const Value& index) { return copied(Memory(source, call.location).at(index)); }, operands,
        call);
}

Strided concatenate_trees(const Destination& out, const std::vector<Tree>& parts, std::int64_t axis, HostCall call) {
    if (parts.empty()) fail(call, "needs at least one array, but got none");
    std::vector<Formula> sources;
    std::optional<Device> device;
    Extents shape = tree_shape(parts.front(), call);
    const std::size_t along = axis_of(axis, shape, call);
    shape[along] = 0;
    for (const Tree& part : parts) {
        const Formula& source = sources.emplace_back(part, call);
        Extents others = source.shape();
        others[along] = shape[along];
        if (others != shape) {
            fail(call, fmt::format("needs shapes that differ only along axis {}, but got {} and {}", along,
                                   describe_shape(sources.front().shape()), describe_shape(source.shape())));
        }
        shape[along] += source.shape()[along];
        require_countable(shape, call);
        device = common_device(device, source.device(), call);
    }
    const Typed result = result_array(out, shape, device, call);
    const bool safe = std::ranges::none_of(sources, [&](const Formula& source) { return source.reads(result.array); });
    write_result(result, safe || product(shape) == 0, call, [&](Typed rest) {
        Layout& layout = rest.array.layout;
        for (Formula& source : sources) {
            layout.shape[along] = source.shape()[along];
            assign_formula(rest, std::move(source), call);
            layout.offset += layout.shape[along] * layout.strides[along] * layout.element_bytes;
        }
    });
    return result.array;
}

} // namespace lambent::detail
