#include "algorithms/src/parts.hpp"
#include "algorithms/src/routine.hpp"

#include <lambent/atomic.hpp>
#include <lambent/histogram.hpp>

#include <fmt/core.h>

namespace lambent::algorithms {
namespace {

/// More bins than this are counted straight in global memory, where they are too many to be contended.
constexpr int64_t most_shared_bins = 8192;

/// The bin of an integer, or -1.
Index integer_bin(Operand number, int64_t bins) {
    const Var<std::uint64_t> bin = as<std::uint64_t>(number);
    return select(bin < parameter<std::uint64_t>(bins), cast<int64_t>(bin), -1);
}

/// The bin of a number, or -1. The quotient can be one off beside an edge, so the edges themselves decide.
template <class Real, class Edge>
Index bin_between(const Var<Real>& x, const Var<Real>& high, int64_t bins, Interval interval, Edge edge) {
    // Rounding may have made a bound infinite.
    const Var<bool> inside = x >= fmax(edge(Var<Real>()), std::numeric_limits<Real>::lowest()) &&
                             x <= fmin(high, std::numeric_limits<Real>::max());
    const Var<Real> scale = parameter(static_cast<Real>(static_cast<double>(bins) / (interval.high - interval.low)));
    const Var<Real> guess = floor((x - parameter(static_cast<Real>(interval.low))) * scale);
    const Var<Real> bin = guess + cast<Real>(x >= edge(guess + 1)) - cast<Real>(x < edge(guess));
    return select(inside, clamp(cast<int64_t>(bin), 0, parameter(bins - 1)), -1);
}

/// As in NumPy, an edge is computed in `double` with no fused operation, and rounded to the type of real elements.
template <class Real>
Var<Real> rounded_edge(const Var<Real>& edge, Scalar elements) {
    return is_real(elements) ? as<Real>(held(declare(elements, operand(edge)), elements)) : edge;
}

double width_of(Interval interval, int64_t bins) { return (interval.high - interval.low) / static_cast<double>(bins); }

Index interval_bin(Operand number, int64_t bins, Interval interval) {
    const Var<double> low = parameter(interval.low);
    const Var<double> width = parameter(width_of(interval, bins));
    const auto edge = [&](const Var<double>& bin) {
        const Var<double> offset = bin * width;
        return rounded_edge(low + offset, number.type);
    };
    return bin_between(as<double>(number), rounded_edge(parameter(interval.high), number.type), bins, interval, edge);
}

/// The same edges from the host, for a device without `double`.
Typed edge_table(int64_t bins, Interval interval, Device device, HostCall call) {
    std::vector<float> edges(bins + 1, static_cast<float>(interval.high));
    for (int64_t bin = 0; bin < bins; ++bin) {
        edges[bin] = static_cast<float>(interval.low + (static_cast<double>(bin) * width_of(interval, bins)));
    }
    Typed table = allocate(device, element_type<float>(), {bins + 1}, call);
    upload_array(nullptr, table.array, edges.data(), edges.size(), call);
    return table;
}

Index table_bin(Operand number, int64_t bins, Interval interval, const Typed& table) {
    const Memory edges(table);
    const Index count = parameter(bins);
    const auto edge = [&](const Var<float>& bin) {
        return rounded_edge(as<float>(edges(clamp(cast<int64_t>(bin), 0, count))[0]), number.type);
    };
    return bin_between(as<float>(number), rounded_edge(as<float>(edges(count)[0]), number.type), bins, interval, edge);
}

Var<std::uint32_t> add_word(Operand word, const Var<std::uint32_t>& amount) {
    const Operand added = operand(amount);
    return Var<std::uint32_t>(atomic(Op::atomic_add, std::bit_cast<Place>(word.bits), &added, 1, here()));
}

/// Without `wide_atomics`, whichever thread makes the low half of a count wrap round carries to the high half.
void add_to(const Typed& counts, const Index& bin, const Var<int>& amount, bool wide_atomics) {
    if (wide_atomics || counts.type.size < 8) {
        const Operand added = operand(amount);
        atomic(Op::atomic_add, std::bit_cast<Place>(Memory(counts)(bin)[0].bits), &added, 1, here());
        return;
    }
    const Value halves = Memory({counts.array, struct_of({bits_type(4), bits_type(4)})})(bin);
    const Var<std::uint32_t> before = add_word(halves[0], amount);
    LAMBENT_IF (before + amount < before) {
        add_word(halves[1], 1);
    }
}

/// `source` has each element's bin, or -1.
void count_bins(const Typed& out, Formula source, HostCall call) {
    const Device device = device_of(out.array);
    const int64_t bins = element_count(out.array.layout);
    fill_array(out.array, nullptr, call);
    if (source.size() == 0) return;
    source.merge_axes(0, source.rank());
    const Tuning tuning = tuning_for(device);
    if (bins > std::min(most_shared_bins, tuning.shared_bytes / 4)) {
        return launch_items(source.shape(), call, [&](const Indices& indices) {
            const Reader reader(source);
            const Index bin = as<int64_t>(reader.compute(reader.load(indices))[0]);
            LAMBENT_IF (bin >= 0) {
                add_to(out, bin, 1, tuning.wide_atomics);
            }
        });
    }
    Counting counting{bins <= 256 ? 256 : static_cast<int>(std::bit_ceil<std::uint64_t>(bins)), true, tuning.histogram};
    if (source.is_bulky()) counting.tile.run = counting.tile.groups = 1;
    counting.tile.rounds = rounds_for(counting.tile, source.size(), device);
    count_in_blocks(source, counting, call, [&](const Var<int>& bin, const Var<int>& count) {
        LAMBENT_IF (count != 0) {
            add_to(out, bin, count, tuning.wide_atomics);
        }
    });
}

} // namespace

int rounds_for(const Tile& tile, int64_t size, Device device) {
    const int64_t blocks = 8 * device.info().compute_units;
    const int64_t most = (int64_t{1} << 30) / tile.round_size();
    return static_cast<int>(std::clamp<int64_t>(divide_up(size, blocks * tile.round_size()), tile.rounds, most));
}

void count_in_blocks(const Formula& source, const Counting& counting, HostCall call,
                     const std::function<void(const Var<int>& bin, const Var<int>& count)>& deliver) {
    const Tile& tile = counting.tile;
    launch_blocks(divide_up(source.size(), int64_t{tile.rounds} * tile.round_size()), tile.threads, call, [&] {
        const View<int> counts = shared<int>(counting.bins);
        const Var<int> thread = thread_number(tile.threads);
        for (auto bin : range(thread, counting.bins, tile.threads)) counts[bin] = 0;
        meet(tile.threads);
        Stretch(source, {}, tile, block_idx().x, tile.rounds)
            .read(Sharing::side_by_side, [&](const std::vector<Value>& values) {
                for (const Value& value : values) {
                    const Var<int> bin = as<int>(value[0]);
                    const auto count = [&] {
                        if (tile.threads == 1)
                            counts[bin] += 1;
                        else
                            atomic_add(counts[bin], 1);
                    };
                    guard(!counting.may_skip, [&] { return bin >= 0; }, count);
                }
            });
        meet(tile.threads);
        for (auto bin : range(thread, counting.bins, tile.threads)) deliver(bin, Var<int>(counts[bin]));
    });
}

} // namespace lambent::algorithms

namespace lambent::detail {

Strided histogram_tree(const Destination& out, const Tree& tree, std::int64_t bins, const Interval* interval,
                       HostCall call) {
    using namespace algorithms;
    return Routine(call, out, tree, bins, interval != nullptr,
                   std::bit_cast<std::array<int64_t, 2>>(interval != nullptr ? *interval : Interval{0, 0}))
        .run([&] {
            Formula source(tree, call);
            if (bins < 1) fail(call, fmt::format("needs at least one bin, but got {}", bins));
            Interval span = interval ? *interval : Interval{0, 1};
            if (span.low == span.high) span = {span.low - 0.5, span.high + 0.5};
            if (!(span.low < span.high && std::isfinite(span.high - span.low))) {
                fail(call,
                     fmt::format("needs finite bounds that span an interval from low up to high, but got {} and {}",
                                 span.low, span.high));
            }
            const Typed result = result_array(out, {bins}, source.device(), call);
            const Device device = device_of(result.array);
            std::optional<Typed> edges;
            if (interval && !tuning_for(device).doubles) edges = edge_table(bins, span, device, call);
            source.map(element_type<int64_t>(), [&](const Value& value) {
                if (!interval) return Value{operand(integer_bin(value[0], bins))};
                return Value{
                    operand(edges ? table_bin(value[0], bins, span, *edges) : interval_bin(value[0], bins, span))};
            });
            write_result(result, !source.reads(result.array), call,
                         [&](const Typed& target) { run_planned(device, [&] { count_bins(target, source, call); }); });
            return result.array;
        });
}

} // namespace lambent::detail
