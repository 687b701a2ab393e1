// The reductions that users call, each as an operator for reduce.cpp.

#include "algorithms/src/gradient/rules.hpp"
#include "algorithms/src/parts.hpp"
#include "algorithms/src/routine.hpp"
#include "algorithms/src/tree.hpp"

#include <lambent/print.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace lambent::algorithms {
namespace {

/// A source with the axes to be reduced at its end, in the order that they had.
struct Reducing {
    Reducing(const Tree& tree, const Axes& axes, HostCall user_call) : source(tree, user_call), call(user_call) {
        std::vector<std::size_t> reduced = axes_of(std::span(axes.list).first(axes.count), source.shape(), call);
        std::ranges::sort(reduced);
        split = axes.count == 0 ? 0 : source.rank() - axes.count;
        for (std::size_t axis = 0; axis < source.rank(); ++axis) {
            const bool goes = axes.count == 0 || std::ranges::binary_search(reduced, axis);
            if (!goes || axes.are_kept) shape.push_back(goes ? 1 : source.shape()[axis]);
        }
        if (shape.empty()) shape = {1};
        for (std::size_t moved = 0; moved < reduced.size(); ++moved) source.move_last(reduced[moved] - moved);
    }

    /// The elements for each result.
    int64_t count() const { return product(source.shape(), split); }

    Strided into(const Destination& out, const Reduction& reduction) {
        if (reduction.initial.empty() && count() == 0)
            fail(call, "needs at least one element to choose from, but got none");
        const Typed result = result_array(out, shape, source.device(), call);
        reduce_formula(result, std::move(source), split, reduction, call);
        return result.array;
    }

    Formula source;
    HostCall call;
    std::size_t split = 0; ///< The axes before this one stay.
    Extents shape;         ///< Of the result.
};

Var<bool> holds_nan(Operand number) { return as<bool>(apply(Op::not_equal, number, number)); }

/// Whether `b` lies further out than `a`.
Var<bool> exceeds(Operand b, Operand a, Extreme kind) {
    return as<bool>(kind.is_least ? apply(Op::less, b, a) : apply(Op::less, a, b));
}

Value extreme_numbers(const Value& a, const Value& b, Extreme kind) {
    Value result;
    for (std::size_t k = 0; k < a.size(); ++k) {
        if (kind.skips_nan || !is_real(a[k].type)) {
            result.push_back(apply(kind.is_least ? Op::min : Op::max, a[k], b[k]));
            continue;
        }
        // The first choice keeps a NaN in `a`, and is one instruction on x86. Both arms of the second use it, or else
        // the load of `a` would be put under a branch.
        const Value further = chosen(exceeds(b[k], a[k], kind), {b[k]}, {a[k]});
        result.push_back(chosen(holds_nan(b[k]), {apply(Op::add, further[0], b[k])}, further)[0]);
    }
    return result;
}

/// Of two (position, number) pairs, the one whose number is the more extreme. A tie goes to the lower position.
Value first_extreme(const Value& a, const Value& b, Extreme kind) {
    Var<bool> second = exceeds(b[1], a[1], kind);
    Var<bool> tie = as<bool>(apply(Op::equal, a[1], b[1]));
    if (is_real(a[1].type)) {
        const Var<bool> first_is_nan = holds_nan(a[1]);
        const Var<bool> second_is_nan = holds_nan(b[1]);
        second = second || (kind.skips_nan ? first_is_nan && !second_is_nan : second_is_nan && !first_is_nan);
        tie = tie || (first_is_nan && second_is_nan);
    }
    return chosen(second || (tie && as<bool>(apply(Op::less, b[0], a[0]))), b, a);
}

Reduction averaging(const ElementType& type, int64_t count) {
    Reduction reduction = summation(type);
    reduction.finish = [count](const Value& total) {
        return numberwise(Op::divide)(total, Value(total.size(), operand(parameter(count))));
    };
    return reduction;
}

/// The mean square of the distances from the mean. Their own mean is not quite zero, and takes out the rounding of
/// that.
Strided variance_of(const Destination& out, Reducing& work, bool is_complex) {
    Formula& source = work.source;
    const ElementType type = source.type();
    const auto count = std::ssize(type.leaves);
    Extents kept = source.shape();
    std::fill(kept.begin() + static_cast<int64_t>(work.split), kept.end(), 1);
    const Typed result = result_array(out, work.shape, source.device(), work.call);
    const Typed means = allocate(device_of(result.array), type, kept, work.call);
    reduce_formula(means, source, work.split, averaging(type, work.count()), work.call);

    Formula centre(means);
    centre.broadcast_to(source.shape());
    source.append(centre);
    const auto halves = [count](const Value& both) {
        return std::pair<Value, Value>{{both.begin(), both.begin() + count}, {both.begin() + count, both.end()}};
    };
    source.map(joined(type, type), [&](const Value& both) {
        const Value distance = std::apply(numberwise(Op::subtract), halves(both));
        return joined(numberwise(Op::multiply)(distance, distance), distance);
    });
    Reduction reduction = averaging(source.type(), work.count());
    reduction.finish = [&, average = reduction.finish](const Value& totals) {
        const auto [square, drift] = halves(average(totals));
        Value spread = numberwise(Op::subtract)(square, numberwise(Op::multiply)(drift, drift));
        if (is_complex) spread = {apply(Op::add, spread[0], spread[1])};
        for (Operand& number : spread) {
            const Operand zero{0, number.type};
            number = chosen(as<bool>(apply(Op::less, number, zero)), {zero}, {number})[0];
        }
        return spread;
    };
    return work.into({result.type, &result.array}, reduction);
}

Value is_not_zero(const Value& number) {
    Var<bool> any = as<bool>(number[0]);
    if (number.size() > 1) any |= as<bool>(number[1]);
    return {operand(any)};
}

} // namespace
} // namespace lambent::algorithms

namespace lambent::detail {

using namespace algorithms;

Strided sum_tree(const Destination& out, const Tree& tree, const ElementType& total, Axes axes, HostCall call) {
    if (is_in_graph()) return as_one_call(out, [=](auto to) { return sum_tree(to, tree, total, axes, call); });
    return Routine(call, out, tree, total, axes).run([&] {
        Reducing work(tree, axes, call);
        work.source.convert(total);
        return work.into(out, summation(total));
    });
}

Strided statistic_tree(const Destination& out, const Tree& tree, Statistic kind, const ElementType& total, Axes axes,
                       HostCall call) {
    if (is_in_graph())
        return as_one_call(out, [=](auto to) { return statistic_tree(to, tree, kind, total, axes, call); });
    return Routine(call, out, tree, static_cast<int>(kind), total, axes).run([&] {
        Reducing work(tree, axes, call);
        if (kind >= Statistic::any) work.source.map(element_type<bool>(), is_not_zero);
        work.source.convert(total);
        switch (kind) {
        case Statistic::mean: return work.into(out, averaging(total, work.count()));
        case Statistic::any: return work.into(out, {numberwise(Op::bit_or), true, {{0, scalar_of<bool>()}}});
        case Statistic::all: return work.into(out, {numberwise(Op::bit_and), true, {{1, scalar_of<bool>()}}});
        case Statistic::count: return work.into(out, summation(total));
        default: return variance_of(out, work, kind == Statistic::complex_variance);
        }
    });
}

Strided extreme_tree(const Destination& out, const Tree& tree, Extreme kind, Axes axes, HostCall call) {
    if (is_in_graph()) return as_one_call(out, [=](auto to) { return extreme_tree(to, tree, kind, axes, call); });
    return Routine(call, out, tree, kind.is_least, kind.gives_position, kind.skips_nan, axes).run([&] {
        Reducing work(tree, axes, call);
        if (!kind.gives_position && !kind.skips_nan && tree->type.leaves.size() == 1 && varies(work.source)) {
            const auto find = [&](const ElementType& type, bool gives_position) {
                const Passively unfollowed;
                return Typed{extreme_tree({type}, tree, {kind.is_least, gives_position}, axes, call), type};
            };
            const Typed values = find(tree->type, false);
            stand_for_choice(values, find(element_type<int64_t>(), true), work.source, work.split, call);
            return deliver(out, values, call);
        }
        if (!kind.gives_position) {
            return work.into(out,
                             {[kind](const Value& a, const Value& b) { return extreme_numbers(a, b, kind); }, true});
        }
        const Extents shape = work.source.shape();
        const bool may_find_none = kind.skips_nan && is_real(work.source.type().leaves[0].type);
        Formula pairs = Formula::positions({shape.begin() + static_cast<int64_t>(work.split), shape.end()});
        pairs.broadcast_to(shape);
        pairs.append(work.source);
        work.source = std::move(pairs);
        Reduction reduction{[kind](const Value& a, const Value& b) { return first_extreme(a, b, kind); }, true};
        reduction.finish = [&](const Value& pair) {
            if (may_find_none)
                record_assert(!holds_nan(pair[1]), fmt::format("{} needs an element that is not NaN", call.operation));
            return Value{pair[0]};
        };
        return work.into(out, reduction);
    });
}

Strided reduce_tree(const Destination& out, const Tree& tree, const Tree& initial, const Function& op, Axes axes,
                    HostCall call) {
    Reducing work(tree, axes, call);
    work.source.convert(initial->type);
    return work.into(out, {user_operator(op, initial->type), false, initial->constant});
}

} // namespace lambent::detail
