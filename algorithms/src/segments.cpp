// Scans that start afresh here and there: at each line along an axis, or at each run of equal keys. Each element
// counts the starts so far, and the operator drops what lies before one.

#include "algorithms/src/gradient/following.hpp"
#include "algorithms/src/parts.hpp"
#include "algorithms/src/tree.hpp"

#include <lambent/sort.hpp>

#include <fmt/core.h>

namespace lambent::algorithms {
namespace {

Value part_of(const Value& value, std::size_t first, std::size_t count) {
    return {value.data() + first, value.data() + first + count};
}

Scan segmented(const ElementType& type, const Operator& op, int64_t size) {
    const auto combine = [op, count = type.leaves.size()](const Value& a, const Value& b) {
        const Value later = part_of(b, 1, count);
        return joined({apply(Op::add, a[0], b[0])}, chosen(as<bool>(b[0]), later, op(part_of(a, 1, count), later)));
    };
    return {joined(size <= INT32_MAX ? element_type<int>() : element_type<int64_t>(), type), combine};
}

/// An item runs along each line.
void scan_by_items(const Input& target, const Formula& source, const Scan& scan, HostCall call) {
    launch_items({source.shape().begin(), source.shape().end() - 1}, call, [&](const Indices& line) {
        const Reader reader(source);
        const BoundInput out(target, source.shape());
        const auto element = [&](const Index& position) { return reader.compute(reader.load(line, position)); };
        const bool is_bare = scan.initial.empty();
        const Value total = copied(is_bare ? element(0) : user_constant(scan.initial));
        if (is_bare) set(out.at(joined(line, {operand(0)})), total);
        for (auto position : range(is_bare ? 1 : 0, parameter(source.shape().back()))) {
            const Value next = copied(scan.op(total, element(position)));
            set(out.at(joined(line, {operand(position)})), scan.exclusive ? total : next);
            set(total, next);
        }
    });
}

void scan_in_segments(const Input& target, const Formula& source, const Scan& scan, HostCall call) {
    const Extents& shape = source.shape();
    const std::size_t count = scan.type.leaves.size();
    const Scan whole = segmented(scan.type, scan.op, source.size());
    Formula elements = Formula::positions({shape.back()});
    elements.broadcast_to(shape);
    elements.append(source);
    elements.map(whole.type, [&](const Value& given) {
        const Var<bool> starts = !as<bool>(given[0]);
        Value value = part_of(given, 1, count);
        if (!scan.initial.empty()) value = chosen(starts, scan.op(user_constant(scan.initial), value), value);
        return converted_to(whole.type, joined({operand(starts)}, value));
    });
    run_scan(std::move(elements), whole, target.array->type.size, device_of(target.array->array), call,
             [&]() -> Consumer {
                 return [&, out = BoundInput(target, shape), first = user_constant(scan.initial),
                         length = parameter(shape.back())](const Index& position, const Value& result) {
                     Indices indices = unflatten(position, shape, 0, shape.size());
                     if (!scan.exclusive) return set(out.at(indices), part_of(result, 1, count));
                     // Each total belongs to the next position, and the last one's place is the first.
                     const Index next = as<int64_t>(indices.back()) + 1;
                     const Index place = select(next == length, 0, next);
                     indices.back() = operand(place);
                     set(out.at(indices), chosen(next == length, first, part_of(result, 1, count)));
                 };
             });
}

void scan_lines(const Typed& out, Formula source, std::size_t axis, const Scan& scan, HostCall call) {
    const int64_t length = source.shape()[axis], lines = source.size() / length;
    const Device device = device_of(out.array);
    const Tuning tuning = tuning_for(device);
    // A GPU needs many lines to be busy, and neighbouring items must not read far apart.
    const bool by_items = tuning.is_for_any_size ? !source.is_fastest(axis)
                          : tuning.many_warps    ? length <= 32 || (lines >= 4096 && !source.is_fastest(axis))
                                                 : lines >= device.info().compute_units;
    const bool safe = by_items ? !source.reads_elsewhere(Input(out, source.rank())) : !source.reads(out.array);
    source.move_last(axis);
    write_result(out, safe, call, [&](const Typed& result) {
        Input target(with_axis_last(result, axis), source.rank());
        source.merge_axes(0, source.rank() - 1, &target);
        (by_items ? scan_by_items : scan_in_segments)(target, source, scan, call);
    });
}

Var<bool> differ(const Value& a, const Value& b) {
    Var<bool> any;
    for (std::size_t k = 0; k < a.size(); ++k) any |= comes_before(a[k], b[k]) | comes_before(b[k], a[k]);
    return any;
}

struct RunArrays {
    Typed keys;
    std::optional<Typed> values;
    Typed count;
};

/// `values` has the positions, and then any values. Nothing that is read overlaps `out`.
void write_runs(const RunArrays& out, const Typed& keys, Formula values, const ElementType& type, const Operator& op,
                HostCall call) {
    const int64_t size = values.size();
    const std::size_t count = type.leaves.size();
    const Scan scan = segmented(type, op, size);
    const auto is_edge = [&](const Index& after) {
        const Memory line(keys);
        const Index last = parameter(size - 1);
        return after == 0 || after > last || differ(copied(line(max(after - 1, 0))), copied(line(min(after, last))));
    };
    values.map(joined(scan.type, element_type<bool>()), [&](const Value& given) {
        const Var<bool> starts = is_edge(as<int64_t>(given[0]));
        return joined(converted_to(scan.type, joined({operand(starts)}, part_of(given, 1, count))), {operand(starts)});
    });
    run_scan(std::move(values), scan, out.keys.type.size, device_of(keys.array), call, [&]() -> Consumer {
        return [&, room = parameter(out.keys.array.layout.shape[0]), last = parameter(size - 1)](const Index& position,
                                                                                                 const Value& result) {
            const Index run = as<int64_t>(result[0]) - 1;
            LAMBENT_IF (as<bool>(result.back()) && run < room) {
                set(Memory(out.keys)(run), copied(Memory(keys)(position)));
            }
            if (out.values) {
                LAMBENT_IF (is_edge(position + 1) && run < room) {
                    set(Memory(*out.values)(run), part_of(result, 1, count));
                }
            }
            LAMBENT_IF (position == last) {
                set(Memory(out.count)(0), result);
            }
        };
    });
}

} // namespace

void scan_along(const Typed& out, Formula source, std::size_t axis, const Scan& scan, HostCall call) {
    if (source.size() == 0) return;
    if (source.size() == source.shape()[axis]) return scan_formula(*flattened(out), std::move(source), scan, call);
    source.convert(scan.type);
    run_planned(device_of(out.array), [&] { scan_lines(out, source, axis, scan, call); });
}

} // namespace lambent::algorithms

namespace lambent::detail {

std::array<Strided, 2> reduce_runs(const RunResults& out, const Tree& keys, const Tree& values,
                                   const ElementType& total, const Function* op, HostCall call) {
    using namespace algorithms;
    if (is_in_graph()) {
        as_one_call([=, runs = KeptDestination(out.keys), totals = KeptDestination(out.values),
                     count = KeptDestination(out.count), kept = KeptOperator(op, total, call)] {
            reduce_runs({runs, totals, count}, keys, values, total, kept.get(), call);
        });
        return {};
    }
    const Formula given(keys, call);
    const int64_t size = given.size();
    Formula source = Formula::positions({size});
    std::optional<Formula> terms;
    if (values) terms.emplace(values, call).convert(total);
    if (terms && terms->size() != size)
        fail(call, fmt::format("needs a value for each of its {} keys, but got {}", size, terms->size()));

    const Extents room = out.keys.array != nullptr ? shape_of(*out.keys.array) : Extents{size};
    RunArrays arrays{
        result_array(out.keys, room, common_device(given.device(), terms ? terms->device() : std::nullopt, call), call),
        {},
        {}};
    const std::optional<Device> device = arrays.keys.array.allocation ? device_of(arrays.keys.array) : given.device();
    arrays.count = result_array(out.count.array != nullptr ? out.count : fresh<int64_t>(), {1}, device, call);
    if (terms) arrays.values = result_array(out.values, room, device, call);
    if (size == 0) {
        fill_array(arrays.count.array, nullptr, call);
    } else {
        const auto is_overwritten = [&](const Formula& formula) {
            return formula.reads(arrays.keys.array) || formula.reads(arrays.count.array) ||
                   (terms && formula.reads(arrays.values->array));
        };
        const Device own = device_of(arrays.count.array);
        const bool is_ready = terms && keys->kind == Node::Kind::array && !is_overwritten(given);
        const Typed line = is_ready ? Typed{keys->arrays[0].array, keys->type} : *flattened(stored(given, own, call));
        if (terms) source.append(is_overwritten(*terms) ? Formula(stored(*terms, own, call)) : *terms);
        if (!terms) sort_line(line, nullptr, call);
        write_runs(arrays, line, std::move(source), total,
                   op != nullptr ? user_operator(*op, total) : numberwise(Op::add), call);
    }
    if (out.count.array != nullptr) return {};
    return {trimmed(arrays.keys.array, arrays.count.array, call),
            terms ? trimmed(arrays.values->array, arrays.count.array, call) : Strided{}};
}

} // namespace lambent::detail
