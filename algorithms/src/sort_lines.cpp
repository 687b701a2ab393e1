// Sorts along an axis. In a short line, each key counts those that come before it. Longer lines are sorted all
// together, and then once more by the numbers of their lines.

#include "algorithms/src/gradient/following.hpp"
#include "algorithms/src/parts.hpp"
#include "algorithms/src/routine.hpp"

#include <lambent/sort.hpp>

#include <fmt/core.h>

namespace lambent::algorithms {
namespace {

void order_by_counting(const Typed& order, const Typed& keys, int64_t length, HostCall call) {
    launch_items({keys.array.layout.shape[0] / length, length}, call, [&](const Indices& item) {
        const Memory line(keys);
        const Var<int> count = parameter<int>(length), own = as<int>(item[1]);
        const Index first = as<int64_t>(item[0]) * count;
        const Operand key = copied(line(first + own))[0];
        Var<int> rank;
        for (auto position : range(count)) {
            const Operand other = copied(line(first + position))[0];
            rank += select(position < own, !comes_before(key, other), comes_before(other, key));
        }
        set(Memory(order)(first + min(rank, count - 1)), {operand(first + own)});
    });
}

Formula divided(const Typed& order, Op op, int64_t length) {
    Formula result(order);
    result.map(order.type,
               [=](const Value& position) { return Value{apply(op, position[0], operand(parameter(length)))}; });
    return result;
}

void order_lines(const Typed& order, const Typed& keys, int64_t length, HostCall call) {
    const Device device = device_of(order.array);
    const Tuning tuning = tuning_for(device);
    const int64_t size = keys.array.layout.shape[0], lines = size / length;
    if (lines > 1 && !tuning.is_for_any_size && length <= (tuning.many_warps ? 512 : 128))
        return order_by_counting(order, keys, length, call);
    assign_formula(order, Formula::positions({size}), call);
    sort_line(keys, &order, call);
    if (lines == 1) return;
    Formula numbers = divided(order, Op::divide, length);
    const int64_t count = tuning.is_for_any_size ? std::max<int64_t>(lines, UINT32_MAX) : lines;
    numbers.convert(struct_of({bits_type(count <= 1 << 8 ? 1 : count <= 1 << 16 ? 2 : count <= UINT32_MAX ? 4 : 8)}));
    sort_line(stored(std::move(numbers), device, call), &order, call);
}

/// The row-major positions of the keys, with each line along the last axis in its order.
Typed order_of(const Formula& keys, Device device, HostCall call) {
    const int64_t size = keys.size(), length = keys.shape().back();
    const Typed flat = *flattened(stored(keys, device, call));
    const Typed order =
        allocate(device, size <= INT32_MAX ? element_type<int>() : element_type<int64_t>(), {size}, call);
    // A rehearsal is on no tape, and would not take the way that one does.
    const auto step = [&] { order_lines(order, flat, length, call); };
    is_followed() ? step() : run_planned(device, step);
    return {reshape_array(order.array, keys.shape().data(), static_cast<int>(keys.rank()), call.location), order.type};
}

void rearrange(const Typed& array, const Typed& order, HostCall call) {
    const Typed before = *flattened(stored(Formula(array), device_of(array.array), call));
    Formula gathered(order);
    gathered.map(array.type, [&](const Value& position) { return copied(Memory(before).at(position)); });
    assign_formula(array, std::move(gathered), call);
}

void sort_along(const Typed& keys, const Typed* values, std::size_t axis, HostCall call) {
    const Extents shape = shape_of(keys.array);
    if (product(shape) == 0 || shape[axis] == 1) return;
    if (values != nullptr && device_of(values->array) != device_of(keys.array)) {
        fail(call, fmt::format("needs its arrays on one device, but the keys are on {} and the values on {}",
                               device_of(keys.array).name(), device_of(values->array).name()));
    }
    if (product(shape) == shape[axis]) {
        const std::optional<Typed> line = values != nullptr ? flattened(*values) : std::nullopt;
        return sort_line(*flattened(keys), line ? &*line : nullptr, call);
    }
    const Typed order = order_of(Formula(with_axis_last(keys, axis)), device_of(keys.array), call);
    rearrange(with_axis_last(keys, axis), order, call);
    if (values != nullptr) rearrange(with_axis_last(*values, axis), order, call);
}

} // namespace

void sort_line(const Typed& keys, const Typed* values, HostCall call) {
    if (!varies(keys.array) && (values == nullptr || !varies(values->array))) {
        const Passively unfollowed;
        return sort_by_digits(keys, values, call);
    }
    const Typed order = [&] {
        const Passively unfollowed;
        return order_of(Formula(keys), device_of(keys.array), call);
    }();
    rearrange(keys, order, call);
    if (values != nullptr) rearrange(*values, order, call);
}

} // namespace lambent::algorithms

namespace lambent::detail {

using namespace algorithms;

void sort_arrays(const Destination& keys, const Destination* values, std::int64_t axis, HostCall call) {
    if (is_in_graph()) {
        const std::optional<KeptDestination> kept =
            values != nullptr ? std::optional<KeptDestination>(*values) : std::nullopt;
        return as_one_call([=, sorted = KeptDestination(keys)] {
            const Destination moved = kept ? Destination(*kept) : Destination{};
            sort_arrays(sorted, kept ? &moved : nullptr, axis, call);
        });
    }
    Routine(call, keys, values != nullptr ? *values : Destination{}, axis).run([&] {
        const Extents shape = shape_of(*keys.array);
        const Typed payload = values != nullptr ? Typed{*values->array, values->type} : Typed{};
        if (values != nullptr && shape_of(payload.array) != shape) {
            fail(call, shape.size() == 1 ? fmt::format("needs a value for each of its {} keys, but got {}", shape[0],
                                                       payload.array.layout.shape[0])
                                         : fmt::format("needs values in the shape of its keys, {}, but got {}",
                                                       describe_shape(shape), describe_shape(shape_of(payload.array))));
        }
        sort_along({*keys.array, keys.type}, values != nullptr ? &payload : nullptr, axis_of(axis, shape, call), call);
        return *keys.array;
    });
}

Strided argsort_tree(const Destination& out, const Tree& keys, std::int64_t axis, HostCall call) {
    if (is_in_graph()) return as_one_call(out, [=](auto to) { return argsort_tree(to, keys, axis, call); });
    return Routine(call, out, keys, axis).run([&] {
        Formula source(keys, call);
        const std::size_t along = axis_of(axis, source.shape(), call);
        const Typed result = result_array(out, source.shape(), source.device(), call);
        if (source.size() == 0) return result.array;
        source.move_last(along);
        const Typed order = order_of(source, device_of(result.array), call);
        assign_formula(with_axis_last(result, along), divided(order, Op::modulo, source.shape().back()), call);
        return result.array;
    });
}

} // namespace lambent::detail
