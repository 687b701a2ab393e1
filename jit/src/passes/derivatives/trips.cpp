#include "jit/src/passes/derivatives/trips.hpp"

#include "jit/src/passes/expand_support.hpp"

#include <algorithm>

namespace lambent::jit::derivatives {
namespace {

/// Bounds and strides stay within this, so that nothing here overflows.
constexpr std::int64_t modest = std::int64_t{1} << 40;

bool has_one_exit(const Kernel& kernel, const Regions& regions, Value loop, Value guard) {
    for (Value value = loop; value < regions.end(loop); ++value) {
        const Instruction& way = kernel[value];
        const bool ends_loop = way.op == Op::exit || (way.op == Op::leave && way.operands[0] <= loop);
        if (value + 1 == regions.end(guard) ? way.operands[0] != loop : ends_loop) return false;
    }
    return true;
}

/// Reads an `if` as a guard whose test has the counter on one side.
std::optional<Trip> as_guard(const Kernel& kernel, const Loops& loops, std::span<const Range> ranges, Value guard,
                             int side) {
    const Value loop = loops.regions.parent(guard), end = loops.regions.end(guard);
    const Instruction& test = kernel[kernel[guard].operands[0]];
    if (loops.regions.middle(guard) != end || kernel[end - 1].op != Op::leave ||
        (test.op != Op::less && test.op != Op::less_equal)) {
        return std::nullopt;
    }
    const Value moving = test.operands[side], fixed = test.operands[1 - side];
    const bool is_flipped = kernel[moving].op == Op::bit_not, falls = (side == 0) != is_flipped;
    const std::optional<Counter> counter = loops.counter(is_flipped ? kernel[moving].operands[0] : moving);
    if (!counter || loops.regions.parent(counter->phi) != loop || kernel[counter->next].op != Op::add ||
        (fixed > loop && kernel[fixed].op != Op::constant)) {
        return std::nullopt;
    }
    const Type type = kernel[counter->phi].type;
    const Range &start = ranges[counter->start], &step = ranges[counter->step];
    const Range bound = is_flipped ? Range{~ranges[fixed].highest, ~ranges[fixed].lowest} : ranges[fixed];
    if (!is_signed(type) || !start.within(-modest, modest) || !bound.within(-modest, modest) ||
        step.lowest != step.highest || !(falls ? step.within(-modest, -1) : step.within(1, modest))) {
        return std::nullopt;
    }
    Trip trip{
        *counter,   guard, fixed, is_flipped, test.op == Op::less, has_one_exit(kernel, loops.regions, loop, guard),
        step.lowest};
    if (falls ? bound.lowest - trip.overshoot() < limits(type).lowest
              : bound.highest + trip.overshoot() > limits(type).highest)
        return std::nullopt;
    const auto passes = [&](std::int64_t distance) {
        return std::max<std::int64_t>(distance + trip.overshoot(), 0) / std::abs(trip.stride);
    };
    trip.most = passes(falls ? start.highest - bound.lowest : bound.highest - start.lowest);
    if (trip.has_one_exit) trip.fewest = passes(falls ? start.lowest - bound.highest : bound.lowest - start.highest);
    if (trip.has_one_exit && trip.fewest == trip.most && start.lowest != start.highest) trip.model_start = start.lowest;
    return trip;
}

} // namespace

std::optional<Trip> find_trip(const Kernel& kernel, const Loops& loops, std::span<const Range> ranges, Value loop) {
    for (Value value = loop + 1; value < loops.regions.end(loop); ++value) {
        for (int side = 0; side < 2 && kernel[value].op == Op::begin_if; ++side) {
            if (const std::optional<Trip> trip = as_guard(kernel, loops, ranges, value, side)) return trip;
        }
        if (begins_region(kernel[value].op)) value = loops.regions.end(value);
    }
    return std::nullopt;
}

Value count_passes(Rewriter& out, const Trip& trip) {
    const Value start =
        trip.model_start ? out.integer(Type::i64, *trip.model_start) : out.cast(Type::i64, out.mapped(trip.start));
    Value bound = out.cast(Type::i64, invariant(out, trip.bound));
    if (trip.is_flipped) bound = without_overflow(out, Op::subtract, out.integer(Type::i64, -1), bound);
    const Value distance = trip.stride < 0 ? without_overflow(out, Op::subtract, start, bound)
                                           : without_overflow(out, Op::subtract, bound, start);
    const Value reach = without_overflow(out, Op::add, distance, out.integer(Type::i64, trip.overshoot()));
    return compute_with(out, Op::divide, compute_with(out, Op::max, reach, 0), std::abs(trip.stride));
}

Value position_in(Rewriter& out, const Trip& trip, Value round) {
    const Value start = out.mapped(trip.start);
    const Value moved = without_overflow(out, Op::multiply, round, out.integer(Type::i64, std::abs(trip.stride)));
    const Op way = trip.stride < 0 ? Op::subtract : Op::add;
    return out.cast(out.type_of(start), without_overflow(out, way, out.cast(Type::i64, start), moved));
}

Value invariant(Rewriter& out, Value old_value) {
    const Instruction& made = out.old()[old_value];
    return made.op == Op::constant ? out.append(made) : out.mapped(old_value);
}

} // namespace lambent::jit::derivatives
