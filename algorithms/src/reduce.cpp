// A reduction is a few passes, each of which turns every row into a much shorter row of partial results. No thread
// combines more than 32 values one after another, so floating-point sums are pairwise; and the order depends only on
// the shape, the strides and the tuning, so they repeat exactly.

#include "algorithms/src/gradient/rules.hpp"
#include "algorithms/src/parts.hpp"
#include "algorithms/src/stretch.hpp"

namespace lambent::algorithms {
namespace {

/// A row shorter than this is not worth a block.
constexpr int64_t long_row = 128;
/// Fewer neighbouring rows than this do not fill a vector with one item each.
constexpr int64_t few_rows = 8;
/// So many rows keep every core busy, even if a block takes several.
constexpr int64_t many_rows = 256;
/// The most rounds that a thread combines one after another.
constexpr int longest_chain = 16;
/// What an item takes in one pass, of a row whose elements lie side by side.
constexpr Tile item_tile{.run = 8, .rounds = longest_chain};

/// Receives the result for one part of one row.
using Deliver = std::function<void(const Index& row, const Index& part, const Value& total)>;

/// How one pass cuts up its source.
struct Pass {
    std::size_t split = 0; ///< The axes before this one count rows.
    bool by_blocks = true; ///< Each part has a block. Otherwise it has an item, and neighbours take neighbouring rows.
    bool rows_interleave = false; ///< Neighbouring rows share cache lines, so they are read at the same time.
    int rows_together = 1;        ///< A block takes so many rows, which lie evenly apart, as if they were one.
    Sharing sharing = Sharing::side_by_side;
    Tile tile{};
    int64_t rounds = 1;
    int64_t parts = 1; ///< Of each row.
};

Pass plan_pass(const Formula& source, std::size_t split, bool commutes, bool is_first, Device device) {
    const Extents& shape = source.shape();
    const Tuning tuning = tuning_for(device);
    const bool heeds_size = !tuning.is_for_any_size;
    // Axes that did not merge cost a division for each element, unless the outer ones count as rows for now.
    Pass pass{.split = heeds_size && shape.back() >= long_row ? source.rank() - 1 : split};
    const int64_t length = product(shape, pass.split);
    pass.rows_interleave = pass.split > 0 && !source.is_fastest(source.rank() - 1);
    pass.by_blocks =
        pass.split == 0 || (length >= long_row && (!pass.rows_interleave || shape[pass.split - 1] < few_rows));
    if (!heeds_size) pass.by_blocks = !pass.rows_interleave;
    Tile& tile = pass.tile;
    tile = pass.by_blocks ? tuning.reduce : pass.rows_interleave ? tuning.reduce_across : item_tile;
    const bool is_plain = tuning.reduce_plain && commutes && pass.split == 0 && source.is_plain();
    if (is_plain) tile = *tuning.reduce_plain;
    if (pass.by_blocks && !commutes && !tuning.many_warps) tile = {.run = 8, .rounds = tile.rounds};
    if (source.is_bulky()) tile = {.threads = tile.threads, .rounds = std::max(tile.rounds, longest_chain)};
    if (heeds_size && pass.by_blocks && !source.is_bulky() && pass.rows_interleave && pass.split == 1 &&
        source.rank() == 2 && shape[0] * source.type().leaves.size() < 2 * few_rows) {
        pass.rows_together = static_cast<int>(shape[0]);
    }
    tile = scaled(tile, pass.rows_together * source.type().size / 2);
    // A stream takes a while to get going. A short row cannot hold several, but the rows that follow it go on with its
    // own.
    if (heeds_size && tuning.many_streams && pass.by_blocks && commutes && !pass.rows_interleave &&
        length <= tile.round_size() * tile.rounds && product(shape, 0, pass.split) >= many_rows && !source.is_long()) {
        pass.rows_together = std::exchange(tile.groups, 1);
    }
    // Copies of the code would take long to compile, and hide no wait for memory. Partial results are few, and cached.
    if (pass.by_blocks && commutes && (source.is_long() || !is_first)) {
        tile = {tile.threads, tuning.many_warps ? tile.run : 1, 1, tile.rounds * (tuning.many_warps ? tile.groups : 1)};
    }
    if (pass.by_blocks && !commutes && tuning.many_warps) {
        tile = {tile.threads, tile.per_thread()};
        pass.sharing = Sharing::in_order;
    }
    if (pass.by_blocks && tuning.many_streams && !is_plain && tile.groups > 1) pass.sharing = Sharing::in_streams;
    while (pass.split > 0 && tile.threads > 32 && (!heeds_size || tile.round_size() >= 2 * length)) tile.threads /= 2;

    // A short source is spread over more blocks, unless one can finish it.
    const int64_t rounds = divide_up(length, tile.round_size());
    const int64_t busy_blocks = 8 * device.info().compute_units;
    const int64_t spread = divide_up(rounds * product(shape, 0, pass.split) / pass.rows_together, busy_blocks);
    pass.rounds = tuning.many_warps && pass.by_blocks && rounds > tile.rounds ? std::min<int64_t>(spread, tile.rounds)
                                                                              : tile.rounds;
    pass.parts = divide_up(rounds, pass.rounds);
    return pass;
}

/// Values combined one after another, in a kernel.
struct Running {
    explicit Running(const ElementType& type) : total(copied(zeros(type))) {}

    void add(const Value& next, const Operator& op) {
        LAMBENT_IF (count > 0) {
            set(total, op(total, next));
        } else {
            set(total, next);
        }
        count += 1;
    }

    Value total;
    Var<int> count;
};

/// Combines the elements that this thread reads. It is zero if there are none.
Value fold_stretch(const Stretch& stretch, const ElementType& type, const Operator& op, const Pass& pass) {
    const bool is_long = pass.tile.rounds > longest_chain;
    Running recent(type), earlier(type);
    const auto set_aside = [&](const Var<bool>& condition) {
        LAMBENT_IF (condition) {
            earlier.add(recent.total, op);
            recent.count = 0;
        }
    };
    stretch.read(pass.sharing, [&](const std::vector<Value>& values) {
        recent.add(fold_tree(values, op), op);
        if (is_long) set_aside(recent.count == longest_chain);
    });
    if (!is_long) return recent.total;
    set_aside(recent.count > 0);
    return earlier.total;
}

/// Combines in order the values of the first `count` threads. Only the first thread gets the result.
Value fold_block(const Value& value, const ElementType& type, const Operator& op, const Tile& tile,
                 const Var<int>& count) {
    const Var<int> thread = thread_number(tile.threads);
    const Var<int> lane = thread & 31;
    Value total = fold_lanes(value, op, tile.lanes(), lane, count - (thread - lane));
    if (tile.warps() == 1) return total;
    const Memory totals(type, tile.warps());
    LAMBENT_IF (lane == 0) {
        set(totals(thread >> 5), total);
    }
    sync_threads();
    LAMBENT_IF (thread < 32) {
        set(total, fold_lanes(copied(totals(lane & (tile.warps() - 1))), op, tile.warps(), lane, (count + 31) >> 5));
    }
    return total;
}

void run_blocks(const Formula& source, const Pass& pass, const Operator& combine, HostCall call,
                const Deliver& deliver) {
    const Tile& tile = pass.tile;
    const int64_t all_rows = product(source.shape(), 0, pass.split), rows = divide_up(all_rows, pass.rows_together);
    const bool is_even = rows * pass.rows_together == all_rows;
    ElementType type = source.type();
    for (int row = 1; row < pass.rows_together; ++row) type = joined(type, source.type());
    const auto of_row = [count = std::ssize(source.type().leaves)](const Value& all, int row) {
        return Value(all.begin() + (row * count), all.begin() + ((row + 1) * count));
    };
    const Operator op = [&](const Value& a, const Value& b) {
        Value results;
        for (int row = 0; row < pass.rows_together; ++row)
            results = joined(std::move(results), combine(of_row(a, row), of_row(b, row)));
        return results;
    };
    launch_blocks(rows * pass.parts, tile.threads, call, [&] {
        const Var<unsigned> block = block_idx().x;
        const Var<unsigned> faster = parameter<unsigned>(pass.rows_interleave ? rows : pass.parts);
        const Index row = pass.split == 0 || (rows == 1 && pass.rows_together > 1) ? fixed(0U)
                          : pass.rows_interleave                                   ? block % faster
                                                                                   : block / faster;
        const Index part = pass.split == 0 ? block : pass.rows_interleave ? block / faster : block % faster;
        Stretch stretch(source, unflatten(row, source.shape(), 0, pass.split), tile, part, pass.rounds);
        // Past the end, a block repeats the last row and drops what that gives.
        const auto row_of = [&](int k) -> Index {
            return k == 0 ? row : row + (k * (rows == 1 ? fixed<int64_t>(1) : parameter(rows)));
        };
        for (int k = 1; k < pass.rows_together; ++k)
            stretch.add_row(unflatten(is_even ? row_of(k) : min(row_of(k), parameter(all_rows - 1)), source.shape(), 0,
                                      pass.split));
        const Value own = fold_stretch(stretch, type, op, pass);
        const Var<int> busy =
            pass.sharing == Sharing::in_order ? (stretch.count() + (tile.run - 1)) / tile.run : stretch.count();
        const Value total = fold_block(own, type, op, tile, min(busy, tile.threads));
        LAMBENT_IF (thread_number(tile.threads) == 0) {
            for (int k = 0; k < pass.rows_together; ++k) {
                guard(
                    is_even, [&] { return row_of(k) < parameter(all_rows); },
                    [&] { deliver(row_of(k), part, of_row(total, k)); });
            }
        }
    });
}

void run_items(const Formula& source, const Pass& pass, const Operator& op, HostCall call, const Deliver& deliver) {
    const Extents& shape = source.shape();
    const std::size_t inner = pass.split - 1;
    launch_items({product(shape, 0, inner), pass.parts, shape[inner]}, call, [&](const Indices& item) {
        const Index outer = as<int64_t>(item[0]);
        const Index part = as<int64_t>(item[1]);
        const Stretch stretch(source, joined(unflatten(outer, shape, 0, inner), {item[2]}), pass.tile, part,
                              pass.rounds);
        deliver((outer * parameter(shape[inner])) + as<int64_t>(item[2]), part,
                fold_stretch(stretch, source.type(), op, pass));
    });
}

/// `out` has one axis.
void run_passes(const Typed& out, Formula source, std::size_t split, const Reduction& reduction, HostCall call) {
    const Device device = device_of(out.array);
    const int64_t results = element_count(out.array.layout);
    // For any size, the first pass is never the last, and those between are all one kernel.
    const bool is_for_any_size = tuning_for(device).is_for_any_size;
    const int least_passes = rehearses_any_size() ? 3 : is_for_any_size ? 2 : 1;
    for (int number = 1;; ++number) {
        source.merge_axes(split, source.rank());
        split = source.merge_axes(0, split);
        const Pass pass = plan_pass(source, split, reduction.commutes, number == 1, device);
        const auto run = pass.by_blocks ? run_blocks : run_items;
        const int64_t rows = product(source.shape(), 0, pass.split);
        if (rows == results && pass.parts == 1 && number >= least_passes) {
            return run(source, pass, reduction.op, call, [&](const Index& row, const Index&, const Value& total) {
                set(Memory(out)(row), reduction.result(total));
            });
        }
        // Items write neighbouring rows, and so do the items that read them next.
        const bool rows_adjacent = !pass.by_blocks && rows == results;
        // An axis of one element would have no stride, and so make another kernel.
        const int64_t room = is_for_any_size && split > 0 ? std::max<int64_t>(pass.parts, 2) : pass.parts;
        Typed partials =
            allocate(device, source.type(), rows_adjacent ? Extents{room, rows} : Extents{rows, room}, call);
        if (rows_adjacent) partials.array = transpose_array(partials.array);
        run(source, pass, reduction.op, call,
            [&](const Index& row, const Index& part, const Value& total) { set(Memory(partials)(row, part), total); });

        const Extents next = split == 0 ? Extents{rows * pass.parts} : Extents{results, rows / results * pass.parts};
        if (!rows_adjacent && room == pass.parts)
            partials.array = reshape_array(partials.array, next.data(), int(next.size()), call.location);
        source = Formula(partials);
        if (room != pass.parts) source.arrange(next, {0, 1});
        split = next.size() - 1;
    }
}

} // namespace

Value Reduction::result(const Value& total) const {
    const Value all = initial.empty() ? total
                      : total.empty() ? user_constant(initial)
                                      : op(user_constant(initial), total);
    return finish ? finish(all) : all;
}

Reduction summation(const ElementType& type) { return {numberwise(Op::add), true, zeros(type), {}, true}; }

void reduce_formula(const Typed& out, Formula source, std::size_t split, const Reduction& reduction, HostCall call) {
    if (element_count(out.array.layout) == 0) return;
    if (source.size() == 0) {
        Formula initial = Formula::positions(shape_of(out.array));
        initial.map(source.type(), [&](const Value&) { return reduction.result({}); });
        return assign_formula(out, std::move(initial), call);
    }
    if (reduction.adds && varies(source)) return sum_on_tape(out, source, split, reduction, call);
    write_result(out, flattened(out) && !source.reads(out.array), call, [&](const Typed& target) {
        run_planned(device_of(out.array), [&] { run_passes(*flattened(target), source, split, reduction, call); });
    });
}

} // namespace lambent::algorithms
