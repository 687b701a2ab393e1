// A block scans one tile, which is a row of segments, and a warp scans a segment in its registers. On a GPU each warp
// has a segment of its own. On a CPU the block is one vector, which takes the segments in turn and keeps them in cache.

#include "algorithms/src/parts.hpp"

#include "algorithms/src/chain.hpp"
#include "algorithms/src/gradient/rules.hpp"
#include "algorithms/src/routine.hpp"
#include "algorithms/src/stretch.hpp"
#include "algorithms/src/tree.hpp"

#include <lambent/scan.hpp>

#include <fmt/core.h>

namespace lambent::algorithms {
namespace {

/// The total of some elements, of which there may be none.
struct Prefix {
    Value value{};                    ///< Empty if there are surely none.
    std::optional<Operand> present{}; ///< Whether there are any, unless that is sure.
};

/// For the first warp: gives the first lane the total of the tiles before this one, from this tile's own.
using LookBack = std::function<Value(const Var<int>& tile, const Value& total)>;

/// A warp's part of a tile, scanned by itself.
struct Segment {
    std::vector<Value> elements; ///< This thread's. In an exclusive scan, the segment's first has no value.
    Value total;
};

/// The kernel of a scan.
class TileScan {
public:
    TileScan(const Formula& source, const Scan& scan, const Tile& tile, const Var<int>& number)
        : scan_(scan), tile_(tile), element_(source.type()), reader_(source), number_(number),
          thread_(thread_number(tile.threads)), lane_(thread_ & 31), size_(parameter(source.size())),
          begin_(cast<int64_t>(number) * (tile.round_size() * tile.rounds)) {}

    /// With no sink it stops after `look_back`.
    void run(const LookBack& look_back, const Sink& sink) const {
        if (tile_.warps() > 1) return run_warps(look_back, sink);
        run_segments(look_back, sink);
    }

private:
    int segment_size() const { return tile_.lanes() * tile_.per_thread(); }
    int offset_of(int k) const { return (k / tile_.run * tile_.lanes() * tile_.run) + (k % tile_.run); }
    Value scanned(const Value& element) const {
        return {element.begin(), element.begin() + std::ssize(scan_.type.leaves)};
    }
    Value carried(const Value& element) const {
        return {element.begin() + std::ssize(scan_.type.leaves), element.end()};
    }

    Prefix join(const Prefix& a, const Prefix& b) const {
        if (a.value.empty() || b.value.empty()) return a.value.empty() ? b : a;
        Value value = scan_.op(a.value, b.value);
        if (b.present) value = chosen(as<bool>(*b.present), value, a.value);
        if (a.present) value = chosen(as<bool>(*a.present), value, b.value);
        if (!a.present || !b.present) return {value};
        return {value, operand(as<bool>(*a.present) || as<bool>(*b.present))};
    }

    /// Past the end it repeats the last element, which changes no result that is kept.
    std::vector<Value> read(const Index& start) const {
        std::vector<std::vector<Value>> loaded(tile_.per_thread());
        for (auto& inputs : loaded) inputs = reader_.room();
        const Index first = start + (lane_ * tile_.run);
        split_edge(start + segment_size() <= size_, [&](bool whole) {
            const std::vector<Value> last = whole ? std::vector<Value>() : reader_.load({}, size_ - 1);
            const Var<int> rest = min(size_ - first, segment_size());
            for (int k = 0; k < tile_.per_thread(); ++k) {
                const auto keep = [&](const std::vector<Value>& inputs) {
                    for (std::size_t input = 0; input < inputs.size(); ++input) set(loaded[k][input], inputs[input]);
                };
                keep(last);
                guard(
                    whole, [&] { return offset_of(k) < rest; }, [&] { keep(reader_.load({}, first + offset_of(k))); });
            }
        });
        std::vector<Value> elements;
        elements.reserve(loaded.size());
        for (const auto& inputs : loaded) elements.push_back(reader_.compute(inputs));
        return elements;
    }

    /// The total of the lower lanes' values. `total` starts as this lane's, and ends as that of all lanes. Lanes meet
    /// in pairs, then pairs of pairs and so on, which takes fewer shuffles than sliding does, and cheaper ones on a
    /// CPU.
    Prefix scan_lanes(Value& total) const {
        Prefix before{scan_.identity};
        for (int gap = 1; gap < tile_.lanes(); gap *= 2) {
            const Value other = shuffled(Op::shuffle_xor, total, gap);
            const Var<bool> is_upper = (lane_ & gap) != 0;
            before = join({other, operand(is_upper)}, before);
            total = scan_.identity.empty() ? scan_.op(chosen(is_upper, other, total), chosen(is_upper, total, other))
                                           : scan_.op(total, other);
        }
        return before;
    }

    Segment scan_segment(const Index& start) const {
        Segment segment{read(start), {}};
        Prefix groups;
        for (auto run = segment.elements.begin(); run != segment.elements.end(); run += tile_.run) {
            std::vector<Prefix> within(tile_.run + 1);
            for (int k = 0; k < tile_.run; ++k) within[k + 1] = join(within[k], {scanned(run[k])});
            Value total = within.back().value;
            const Prefix before = join(groups, scan_lanes(total));
            for (int k = 0; k < tile_.run; ++k) {
                const Prefix result = join(before, within[scan_.exclusive ? k : k + 1]);
                if (!result.value.empty()) run[k] = joined(result.value, carried(run[k]));
            }
            groups = join(groups, {total});
        }
        segment.total = groups.value;
        return segment;
    }

    void write(const Index& start, const Prefix& before, const std::vector<Value>& elements,
               const Consumer& consume) const {
        std::vector<Value> results;
        results.reserve(elements.size());
        for (const Value& element : elements) {
            Prefix own{scanned(element)};
            if (scan_.exclusive && results.empty()) own.present = operand(lane_ > 0);
            results.push_back(joined(join(before, own).value, carried(element)));
        }
        const Index first = start + (lane_ * tile_.run);
        split_edge(start + segment_size() <= size_, [&](bool whole) {
            const Var<int> rest = min(size_ - first, segment_size());
            for (int k = 0; k < tile_.per_thread(); ++k) {
                guard(whole, [&] { return offset_of(k) < rest; }, [&] { consume(first + offset_of(k), results[k]); });
            }
        });
    }

    /// All that comes before this tile. Its barrier also ends the reading, so a scan may write over its source.
    Prefix before_tile(const LookBack& look_back, const Value& total) const {
        const Memory carry(scan_.type, 1);
        guard(
            tile_.warps() == 1, [&] { return thread_ < 32; },
            [&] {
                const Value earlier = look_back(number_, total);
                LAMBENT_IF (thread_ == 0) {
                    set(carry(0), earlier);
                }
            });
        meet(tile_.threads);
        return join({user_constant(scan_.initial)}, {copied(carry(0)), operand(number_ > 0)});
    }

    void run_warps(const LookBack& look_back, const Sink& sink) const {
        const Var<int> warp = thread_ >> 5;
        const Index start = begin_ + (warp * segment_size());
        const Segment segment = scan_segment(start);
        const Memory totals(scan_.type, tile_.warps());
        LAMBENT_IF (lane_ == 0) {
            set(totals(warp), segment.total);
        }
        sync_threads();
        Value total = copied(totals(0));
        Value earlier = total;
        for (int other = 1; other < tile_.warps(); ++other) {
            earlier = chosen(warp == other, total, earlier);
            total = scan_.op(total, copied(totals(other)));
        }
        const Prefix before = before_tile(look_back, total);
        if (sink) write(start, join(before, {earlier, operand(warp > 0)}), segment.elements, sink());
    }

    /// Visits the first `count` segments, by turns from each part of the tile: a core moves several streams faster
    /// than one.
    void each_segment(const Var<int>& count, const std::function<void(const Var<int>&)>& visit) const {
        constexpr int streams = 4;
        const Var<int> length = (count + (streams - 1)) / streams;
        for (auto step : range(length)) {
            for (auto segment : range(step, count, length)) visit(segment);
        }
    }

    void run_segments(const LookBack& look_back, const Sink& sink) const {
        const SharedColumns kept(element_, tile_.round_size() * tile_.rounds);
        const SharedColumns totals(scan_.type, tile_.lanes() * tile_.rounds);
        const auto slot = [&](const Var<int>& round, int k) {
            return kept[(round * segment_size()) + (k * tile_.lanes()) + lane_];
        };
        const auto total_of = [&](const Var<int>& round) { return totals[(round * tile_.lanes()) + lane_]; };
        const Var<int> count = min(size_ - begin_, tile_.round_size() * tile_.rounds);
        const Var<int> rounds = (count + (segment_size() - 1)) / segment_size();
        each_segment(rounds, [&](const Var<int>& round) {
            const Segment segment = scan_segment(begin_ + (round * segment_size()));
            for (int k = 0; sink && k < tile_.per_thread(); ++k) set(slot(round, k), segment.elements[k]);
            set(total_of(round), segment.total);
        });

        // Each segment's total but the first's becomes that of the segments before it.
        const Value total = copied(total_of(0));
        for (auto round : range(1, rounds)) {
            const Value own = copied(total_of(round));
            set(total_of(round), total);
            set(total, scan_.op(total, own));
        }
        const Prefix before = before_tile(look_back, total);
        if (!sink) return;
        const Consumer consume = sink();
        each_segment(rounds, [&](const Var<int>& round) {
            std::vector<Value> elements(tile_.per_thread());
            for (int k = 0; k < tile_.per_thread(); ++k) elements[k] = copied(slot(round, k));
            write(begin_ + (round * segment_size()), join(before, {copied(total_of(round)), operand(round > 0)}),
                  elements, consume);
        });
    }

    const Scan& scan_;
    Tile tile_;
    ElementType element_;
    Reader reader_;
    Var<int> number_, thread_, lane_;
    Index size_, begin_;
};

void run_chained(const Formula& source, const Scan& scan, const Tile& tile, int64_t tiles, Device device, HostCall call,
                 const Sink& sink) {
    const Chain chain(device, scan.type, tiles, tile.lanes(), call);
    launch_blocks(tiles, tile.threads, call, [&] {
        const Var<int> thread = thread_number(tile.threads);
        const View<int> taken = shared<int>(1);
        LAMBENT_IF (thread == 0) {
            taken[0] = chain.take_tile();
        }
        sync_threads();
        const auto look_back = [&](const Var<int>& number, const Value& total) {
            return chain.exchange(number, total, scan.op, thread);
        };
        TileScan(source, scan, tile, taken[0]).run(look_back, sink);
    });
}

/// Where blocks may not wait for each other: the tiles' totals, a scan of those, and then the tiles again.
void run_twice(const Formula& source, const Scan& scan, const Tile& tile, int64_t tiles, Device device, HostCall call,
               const Sink& sink) {
    const Typed totals = allocate(device, scan.type, {tiles}, call);
    const auto run = [&](const LookBack& look_back, const Sink& results) {
        launch_blocks(tiles, tile.threads, call,
                      [&] { TileScan(source, scan, tile, block_idx().x).run(look_back, results); });
    };
    const auto keep_total = [&](const Var<int>& number, const Value& total) {
        LAMBENT_IF (thread_number(tile.threads) == 0) {
            set(Memory(totals)(number), total);
        }
        return total;
    };
    const auto read_total = [&](const Var<int>& number, const Value& total) {
        Value earlier = copied(total);
        LAMBENT_IF (number > 0) {
            set(earlier, Memory(totals)(number - 1));
        }
        return earlier;
    };
    // Every scan of totals has the same kernels, so a rehearsal need go no deeper than the first of them.
    if (tiles > 1 || (rehearses_any_size() && scan.depth < 2)) {
        run(keep_total, nullptr);
        scan_formula(totals, Formula(totals),
                     {.type = scan.type, .op = scan.op, .identity = scan.identity, .depth = scan.depth + 1}, call);
    }
    run(read_total, sink);
}

/// `source` has each element's flag, and then the element.
void compact(const Typed& out, const Typed& count, Formula source, HostCall call) {
    const int64_t size = source.size();
    const ElementType place = size <= INT32_MAX ? element_type<int>() : element_type<int64_t>();
    source.map(joined(place, source.type()),
               [&](const Value& value) { return joined(converted_to(place, value), value); });
    const Device device = device_of(count.array);
    run_scan(std::move(source), running_sum(place, false), out.type.size, device, call, [&]() -> Consumer {
        return [kept = Memory(out), total = Memory(count), room = parameter(out.array.layout.shape[0]),
                last = parameter(size - 1)](const Index& position, const Value& result) {
            const Index through = as<int64_t>(result[0]);
            LAMBENT_IF (as<bool>(result[1]) && through <= room) {
                set(kept(through - 1), {result.begin() + 2, result.end()});
            }
            LAMBENT_IF (position == last) {
                set(total(0), result);
            }
        };
    });
}

} // namespace

void run_scan(Formula source, const Scan& scan, std::size_t stored_bytes, Device device, HostCall call,
              const Sink& sink) {
    store_if_bulky(source, device, call);
    source.merge_axes(0, source.rank());
    if (is_followed()) return scan_on_tape(source, scan, device, call, sink);
    run_planned(device, [&] {
        const Tuning tuning = tuning_for(device);
        Tile tile = scaled(tuning.scan, std::max(stored_bytes, scan.type.size));
        const bool carries = source.type().leaves.size() > scan.type.leaves.size();
        if (carries) tile.groups = std::max(1, tile.groups / 2);
        tile = fitted(tile, source.size(), tuning);
        while (tile.rounds > 1 && tile.round_size() * tile.rounds * source.type().size > std::size_t{128} << 10)
            tile.rounds /= 2;
        const int64_t tiles = divide_up(source.size(), tile.round_size() * tile.rounds);
        (tuning.chained_scan ? run_chained : run_twice)(source, scan, tile, tiles, device, call, sink);
    });
}

Scan running_sum(const ElementType& type, bool exclusive) {
    Value identity = zeros(type);
    for (Operand& number : identity) {
        // Adding -0.0 changes nothing, not even the sign of a zero.
        if (is_real(number.type)) number.bits = std::uint64_t{1} << ((8 * bytes_of(number.type)) - 1);
    }
    return {type, numberwise(Op::add), exclusive ? zeros(type) : identity, exclusive, identity};
}

void scan_formula(const Typed& out, Formula source, const Scan& scan, HostCall call) {
    if (source.size() == 0) return;
    source.convert(scan.type);
    const bool safe = source.rank() == 1 ? !source.reads_elsewhere(Input(out, 1)) : !source.reads(out.array);
    write_result(out, safe, call, [&](const Typed& target) {
        run_scan(std::move(source), scan, out.type.size, device_of(out.array), call, [&]() -> Consumer {
            return [results = Memory(target)](const Index& position, const Value& result) {
                set(results(position), result);
            };
        });
    });
}

} // namespace lambent::algorithms

namespace lambent::detail {

using namespace algorithms;

Strided scan_tree(const Destination& out, const Tree& tree, const ElementType& total, const Tree& initial,
                  const Function* op, const Size* axis, HostCall call) {
    if (is_in_graph()) {
        const std::optional<Size> given = axis != nullptr ? std::optional(*axis) : std::nullopt;
        return as_one_call(out, [=, kept = KeptOperator(op, total, call)](auto to) {
            return scan_tree(to, tree, total, initial, kept.get(), given ? &*given : nullptr, call);
        });
    }
    const auto work = [&] {
        Formula source(tree, call);
        const std::size_t along = axis != nullptr ? axis_of(*axis, source.shape(), call) : 0;
        const Typed result =
            result_array(out, axis != nullptr ? source.shape() : Extents{source.size()}, source.device(), call);
        const bool exclusive = initial != nullptr;
        const Scan scan =
            op ? Scan{total, user_operator(*op, total), exclusive ? initial->constant : Value{}, exclusive}
               : running_sum(total, exclusive);
        if (axis != nullptr)
            scan_along(result, std::move(source), along, scan, call);
        else
            scan_formula(result, std::move(source), scan, call);
        return result.array;
    };
    return op != nullptr
               ? work()
               : Routine(call, out, tree, total, initial != nullptr, axis != nullptr ? Axes(*axis) : Axes()).run(work);
}

Strided copy_tree_if(const Destination& out, const Destination& count, const Tree& tree, const Tree& flags,
                     HostCall call) {
    if (is_in_graph()) {
        return as_one_call(
            out, [=, total = KeptDestination(count)](auto to) { return copy_tree_if(to, total, tree, flags, call); });
    }
    const Formula elements(tree, call);
    Formula source(flags, call);
    if (broadcast_shape(elements.shape(), source.shape()) != elements.shape()) {
        fail(call, fmt::format("needs conditions that broadcast to the shape {}, but got {}",
                               describe_shape(elements.shape()), describe_shape(source.shape())));
    }
    source.broadcast_to(elements.shape());
    source.append(elements);

    const int64_t size = source.size();
    const Typed room = result_array(out, out.array ? shape_of(*out.array) : Extents{size}, source.device(), call);
    const Typed total = result_array(count.array ? count : fresh<int64_t>(), {1},
                                     room.array.allocation ? device_of(room.array) : source.device(), call);
    if (size == 0) {
        fill_array(total.array, nullptr, call);
    } else if (source.reads(room.array) || source.reads(total.array) || may_overlap(room.array, total.array)) {
        // The elements past those that are kept must stay as they are.
        const Typed copy{clone_array(device_of(room.array), room.array, call), room.type};
        write_result(total, false, call, [&](const Typed& target) {
            compact(copy, target, std::move(source), call);
            copy_array(nullptr, room.array, copy.array, call);
        });
    } else {
        compact(room, total, std::move(source), call);
    }
    return out.array ? room.array : trimmed(room.array, total.array, call);
}

} // namespace lambent::detail
