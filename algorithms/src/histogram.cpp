#include "algorithms/src/histogram.hpp"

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
template <class Real>
Index interval_bin(Operand number, int64_t bins, Interval interval) {
    const Var<Real> x = as<Real>(number);
    const Var<Real> low = parameter(static_cast<Real>(interval.low));
    const Var<Real> width = parameter(static_cast<Real>((interval.high - interval.low) / static_cast<double>(bins)));
    const Var<Real> last = parameter(static_cast<Real>(bins - 1));
    const auto edge = [&](const Var<Real>& bin) {
        const Var<Real> offset = bin * width;
        return low + select(true, offset, offset); // not fused, as in NumPy
    };
    const Var<Real> scale = parameter(static_cast<Real>(static_cast<double>(bins) / (interval.high - interval.low)));
    const Var<Real> guess = floor((x - low) * scale);
    const Var<Real> bin = guess + cast<Real>(x >= edge(guess + 1)) - cast<Real>(x < edge(guess));
    return select(x >= low && x <= parameter(static_cast<Real>(interval.high)), cast<int64_t>(clamp(bin, 0, last)), -1);
}

void add_to(const Memory& counts, const Index& bin, Operand amount) {
    atomic(Op::atomic_add, std::bit_cast<Place>(counts(bin)[0].bits), &amount, 1, here());
}

/// `source` has each element's bin, or -1.
void count_bins(const Typed& out, Formula source, HostCall call) {
    const Device device = device_of(out.array);
    const int64_t bins = element_count(out.array.layout);
    fill_array(out.array, nullptr, call);
    if (source.size() == 0) return;
    source.merge_axes(0, source.rank());
    if (bins > std::min(most_shared_bins, device.info().max_shared_bytes / 4)) {
        return launch_items(source.shape(), call, [&](const Indices& indices) {
            const Reader reader(source);
            const Index bin = as<int64_t>(reader.compute(reader.load(indices))[0]);
            LAMBENT_IF (bin >= 0) {
                add_to(Memory(out), bin, operand(1));
            }
        });
    }
    Counting counting{bins <= 256 ? 256 : static_cast<int>(std::bit_ceil<std::uint64_t>(bins)), true,
                      tuning_for(device).histogram};
    counting.tile.rounds = rounds_for(counting.tile, source.size(), device);
    count_in_blocks(source, counting, call, [&](const Var<int>& bin, const Var<int>& count) {
        LAMBENT_IF (count != 0) {
            add_to(Memory(out), bin, operand(count));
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
    Formula source(tree, call);
    if (bins < 1) fail(call, fmt::format("needs at least one bin, but got {}", bins));
    if (interval && !(interval->low < interval->high && std::isfinite(interval->high - interval->low))) {
        fail(call,
             fmt::format("needs finite bounds with low < high, but got {} and {}", interval->low, interval->high));
    }
    const Typed result = result_array(out, {bins}, source.device(), call);
    const auto bin_of = device_of(result.array).info().has_double ? interval_bin<double> : interval_bin<float>;
    source.map(element_type<int64_t>(), [&](const Value& value) {
        return Value{operand(interval ? bin_of(value[0], bins, *interval) : integer_bin(value[0], bins))};
    });
    write_result(result, !source.reads(result.array), call,
                 [&](const Typed& target) { count_bins(target, std::move(source), call); });
    return result.array;
}

} // namespace lambent::detail
