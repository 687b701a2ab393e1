#include "algorithms/src/gradient/rules.hpp"

#include "runtime/src/memory/layout.hpp"

#include <lambent/atomic.hpp>

#include <algorithm>

namespace lambent::algorithms {
namespace {

/// The elements that one item of a scan combines, one after another.
constexpr int64_t scan_run = 32;

/// Traces `visit` for each element of an item's run, with its position.
void each_in_run(const Formula& source, const Index& run,
                 const std::function<void(const Index&, const Value&)>& visit) {
    const Reader reader(source);
    const Index begin = run * scan_run;
    for (auto position : range(begin, min(begin + scan_run, parameter(source.size()))))
        visit(position, reader.compute(reader.load({}, position)));
}

/// Makes `total` take in an element. It has none so far if `is_first`.
void take_in(const Value& total, const Value& element, const Var<bool>& is_first, const Scan& scan) {
    const Value own = converted_to(scan.type, element);
    LAMBENT_IF (is_first) {
        set(total, own);
    } else {
        set(total, scan.op(total, own));
    }
}

} // namespace

void sum_on_tape(const Typed& out, Formula source, std::size_t split, const Reduction& reduction, HostCall call) {
    const Typed totals = allocate(device_of(out.array), source.type(), shape_of(out.array), call);
    {
        const Passively unfollowed;
        reduce_formula(totals, source, split, summation(source.type()), call);
    }
    Extents kept = source.shape();
    std::fill(kept.begin() + static_cast<int64_t>(split), kept.end(), 1);
    Input target(Typed{{totals.array.allocation, row_major(kept, totals.type.size, call)}, totals.type}, source.rank());
    source.merge_axes(0, source.rank(), &target);
    run_planned(device_of(out.array), [&] {
        // The sum of one element, as of a short launch_sum, would not have the trace of a longer one.
        Input places = target;
        if (split == 0 && tuning_for(device_of(out.array)).is_for_any_size) std::ranges::fill(places.strides, 0);
        const AttentionScope unrun(Attention::phantom);
        launch_items(source.shape(), call, [&](const Indices& indices) {
            const Reader reader(source);
            const Value terms = reader.compute(reader.load(indices)),
                        total = BoundInput(places, source.shape()).at(indices);
            for (std::size_t k = 0; k < total.size(); ++k) {
                if (is_real(total[k].type))
                    atomic(Op::atomic_add, std::bit_cast<Place>(total[k].bits), &terms[k], 1, call.location);
            }
        });
    });
    Formula results(totals);
    results.map(out.type, [&](const Value& total) { return converted_to(out.type, reduction.result(total)); });
    assign_formula(out, std::move(results), call);
}

void stand_for_choice(const Typed& values, const Typed& positions, const Formula& source, std::size_t split,
                      HostCall call) {
    const AttentionScope unrun(Attention::phantom);
    launch_items({element_count(values.array.layout)}, call, [&](const Indices& indices) {
        const Reader reader(source);
        const Index result = as<int64_t>(indices[0]),
                    position = as<int64_t>(Memory(flattened(positions).value())(result)[0]);
        const Indices leading = split > 0 ? unflatten(result, source.shape(), 0, split) : Indices{};
        set(Memory(flattened(values).value())(result), reader.compute(reader.load(leading, position)));
    });
}

void scan_on_tape(const Formula& source, const Scan& scan, Device device, HostCall call, const Sink& sink) {
    const int64_t runs = divide_up(source.size(), scan_run);
    std::optional<Typed> through; // For each run but the last: the total of all up to its end.
    if (runs > 1) {
        const Typed totals = allocate(device, scan.type, {runs - 1}, call);
        launch_items({runs - 1}, call, [&](const Indices& indices) {
            const Index run = as<int64_t>(indices[0]);
            const Value total = copied(zeros(scan.type));
            each_in_run(source, run, [&](const Index& position, const Value& element) {
                take_in(total, element, position == run * scan_run, scan);
            });
            set(Memory(totals)(run), total);
        });
        through = allocate(device, scan.type, {runs - 1}, call);
        scan_formula(*through, Formula(totals), {scan.type, scan.op}, call);
    }
    launch_items({runs}, call, [&](const Indices& indices) {
        const Index run = as<int64_t>(indices[0]);
        const bool has_initial = !scan.initial.empty();
        const Value total = converted_to(scan.type, has_initial ? user_constant(scan.initial) : zeros(scan.type));
        if (through) {
            LAMBENT_IF (run > 0) {
                take_in(total, Memory(*through)(run - 1), !has_initial, scan);
            }
        }
        const Consumer consume = sink();
        each_in_run(source, run, [&](const Index& position, const Value& element) {
            const Value before = copied(total);
            take_in(total, element, has_initial ? Var<bool>(false) : position == 0, scan);
            consume(position, joined(scan.exclusive ? before : copied(total),
                                     {element.begin() + std::ssize(total), element.end()}));
        });
    });
}

} // namespace lambent::algorithms
