// Each warp runs the body for a stretch of one line of items, and leaves their total. An ordinary reduction combines
// those. The loops test the indices themselves against the extent, so that the body's accesses can be proved.

#include "algorithms/src/parts.hpp"
#include "algorithms/src/snapshot.hpp"
#include "algorithms/src/tree.hpp"
#include "runtime/src/launch/rehearsal.hpp"

#include <lambent/launch_reduce.hpp>

#include <algorithm>

namespace lambent::algorithms {
namespace {

/// A last axis shorter than this would leave most lanes idle, so the whole extent is then one line.
constexpr int64_t shortest_line = 24;

struct Cut {
    Extents shape;
    std::size_t split = 0; ///< The axes before this one count lines.
    int lanes = 1, warps = 1;
    int64_t span = 1; ///< The items of a stretch.
    bool is_for_any_size = false;

    int64_t lines() const { return product(shape, 0, split); }
    int64_t length() const { return product(shape, split); }
    int64_t stretches() const { return divide_up(length(), span); }
    /// Whether a block's warps take neighbouring lines, which often read the same memory.
    bool is_stacked() const { return warps > 1 && (is_for_any_size ? split > 0 : lines() >= warps); }
    int64_t blocks() const {
        return is_stacked() ? divide_up(lines(), warps) * stretches() : divide_up(lines() * stretches(), warps);
    }
};

Cut cut_for(const Extents& shape, Device device) {
    const Tuning tuning = tuning_for(device);
    const bool has_lines = tuning.is_for_any_size || shape.back() >= shortest_line;
    Cut cut{shape, has_lines ? shape.size() - 1 : 0, tuning.reduce.lanes(), tuning.reduce.warps()};
    cut.is_for_any_size = tuning.is_for_any_size;
    // No thread combines more than 32 values one after another, and a small extent is spread over the device.
    const int64_t busy_threads = int64_t{device.info().compute_units} * 1024;
    cut.span = cut.lanes * (tuning.many_warps ? std::clamp<int64_t>(product(shape) / busy_threads, 1, 16) : 32);
    return cut;
}

/// As `unflatten`, with remainders, whose ranges are plain to see.
template <class I>
Indices indices_of(Var<I> position, const Extents& shape, std::size_t first, std::size_t last) {
    Indices indices(last - first);
    for (std::size_t axis = last; axis-- > first;) {
        const Var<I> extent = parameter<I>(shape[axis]);
        indices[axis - first] = operand(cast<int64_t>(last - first > 1 ? position % extent : position));
        position /= extent;
    }
    return indices;
}

template <class I>
void run_stretch(const Cut& cut, const Snapshot& body, const Reduction& reduction, const Typed& totals) {
    const Var<int> thread = thread_number(cut.lanes * cut.warps);
    const Var<int> lane = cut.warps == 1 ? thread : thread % cut.lanes,
                   warp = cut.warps == 1 ? fixed(0) : thread / cut.lanes;
    const Var<I> block = block_idx().x, stretches = parameter<I>(cut.stretches());
    const Var<I> unit = cut.is_stacked() ? block : (block * cut.warps) + warp;
    const Var<I> line = cut.is_stacked() ? (unit / stretches * cut.warps) + warp : unit / stretches;
    const Var<I> stretch = unit % stretches, span = parameter<I>(cut.span);
    LAMBENT_IF (line < parameter<I>(cut.lines())) {
        const Indices leading = indices_of(line, cut.shape, 0, cut.split);
        const Var<I> begin = stretch * span, end = min(begin + span, parameter<I>(cut.length()));
        const auto value_at = [&](const Var<I>& position) {
            const Indices indices = joined(leading, indices_of(position, cut.shape, cut.split, cut.shape.size()));
            const UserScope user;
            Value value(totals.type.leaves.size());
            body.repeat(indices.data(), value.data());
            return value;
        };
        const Value total = copied(zeros(totals.type));
        if (reduction.commutes) {
            for (auto position : range(begin + lane, end, cut.lanes))
                set(total, reduction.op(total, value_at(position)));
            set(total, fold_lanes(total, reduction.op, cut.lanes, lane, cut.lanes));
        } else {
            for (auto first : range(begin, end, cut.lanes)) {
                const Value own = copied(zeros(totals.type));
                const Var<I> position = first + lane;
                LAMBENT_IF (position < end) {
                    set(own, value_at(position));
                }
                const Value round = fold_lanes(own, reduction.op, cut.lanes, lane, end - first);
                set(total, chosen(first == begin, round, reduction.op(total, round)));
            }
        }
        LAMBENT_IF (lane == 0) {
            set(Memory(totals)((line * stretches) + stretch), total);
        }
    }
}

} // namespace
} // namespace lambent::algorithms

namespace lambent::detail {

Strided reduce_items(const Destination& out, const Domain& extent, const Function& body, const ElementType& total,
                     const Tree& initial, const Function* op, const LaunchOptions& options, HostCall call) {
    using namespace algorithms;
    const Extents shape(extent.size.begin(), extent.size.begin() + extent.rank);
    require_countable(shape, call);
    const Snapshot snapshot(call.operation, body, Value(shape.size(), {0, scalar_of<int64_t>()}), total.leaves.size(),
                            Snapshot::Writes::allowed);
    std::optional<Device> device;
    for (const Strided& array : snapshot.arrays()) {
        if (array.allocation) device = common_device(device, device_of(array), call);
    }
    const Typed result = result_array(out, {1}, device, call);
    const Reduction reduction =
        op != nullptr ? Reduction{user_operator(*op, total), false, initial->constant} : summation(total);
    Typed totals;
    run_planned(device_of(result.array), [&] {
        const Cut cut = cut_for(shape, device_of(result.array));
        const Typed own = allocate(device_of(result.array), total, {cut.lines() * cut.stretches()}, call);
        if (!is_rehearsing()) totals = own;
        if (product(shape) == 0) return;
        const auto run = product(shape) < (1 << 30) ? run_stretch<int> : run_stretch<int64_t>;
        launch_blocks(cut.blocks(), cut.lanes * cut.warps, call, [&] { run(cut, snapshot, reduction, own); }, options);
    });
    if (op == nullptr) return sum_tree({result.type, &result.array}, array_tree(totals), total, {}, call);
    reduce_formula(result, Formula(totals), 0, reduction, call);
    return result.array;
}

} // namespace lambent::detail
