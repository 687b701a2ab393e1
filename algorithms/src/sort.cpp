// A radix sort, from the lowest byte of the keys up. For each byte, blocks count the digits of their tiles; a scan of
// the counts, digit by digit and then tile by tile, says where each tile's keys go; and the blocks move them there.
// A short array is one tile, whose block does all that for every byte.

#include "algorithms/src/parts.hpp"

#include <lambent/atomic.hpp>
#include <lambent/block.hpp>

namespace lambent::algorithms {
namespace {

constexpr int digits = 256;

/// A larger value stays where it is while its position is sorted, and moves once at the end.
constexpr std::size_t largest_moved_value = 8;

/// One byte of keys that travel as unsigned bits, in the order of the numbers that they stand for.
struct Digit {
    Scalar key;
    Operand shift; ///< A host number, or a variable of a kernel that goes through all the bytes.

    std::uint64_t top_bit() const { return std::uint64_t{1} << ((8 * bytes_of(key)) - 1); }
    std::uint64_t all_bits() const { return (2 * top_bit()) - 1; }

    std::uint64_t sign_bit() const {
        const bool is_signed =
            key.type == Type::i8 || key.type == Type::i16 || key.type == Type::i32 || key.type == Type::i64;
        return is_signed ? top_bit() : 0;
    }

    std::uint64_t infinity() const {
        if (key.format != Format::plain) return key.format == Format::half ? 0x7c00 : 0x7f80;
        return key.type == Type::f32 ? 0x7f80'0000 : 0x7ff0'0000'0000'0000;
    }

    /// In a kernel: a key that nothing comes after.
    Value last_key() const { return {operand(parameter(all_bits() ^ sign_bit()))}; }

    /// In a kernel: the function from a key to its digit.
    std::function<Var<int>(Operand)> bind() const {
        return bytes_of(key) == 8 ? bind_as<std::uint64_t>() : bind_as<std::uint32_t>();
    }

    template <class Bits>
    std::function<Var<int>(Operand)> bind_as() const {
        // Flipping the sign by a parameter lets signed and unsigned keys share their kernels.
        return [this, by = as<int>(shift), flip = parameter<Bits>(sign_bit())](Operand bits) -> Var<int> {
            Var<Bits> ordered = as<Bits>(bits);
            if (key.type == Type::boolean) return ordered != 0;
            if (is_real(key)) {
                const auto top = static_cast<Bits>(top_bit());
                const Var<Bits> magnitude = ordered & (top - 1);
                ordered = select(magnitude > static_cast<Bits>(infinity()), static_cast<Bits>(all_bits()),
                                 select(ordered >= top, top - magnitude, top + magnitude));
            } else {
                ordered ^= flip;
            }
            return cast<int>(ordered >> by) & (digits - 1);
        };
    }
};

/// A position that was worked out from keys. If another thread has changed those since they were counted, the order
/// is lost, but this keeps the sort inside its arrays.
Index confined(Operand position, int64_t size) {
    const Scalar bits = bits_type(bytes_of(position.type));
    return as<int64_t>(held(compute(Op::min, bits, position, operand(parameter(size - 1))), bits));
}

/// Keys, and the values that move with them.
struct Items {
    Typed keys;
    std::optional<Typed> values;

    ElementType type() const { return values ? joined(keys.type, values->type) : keys.type; }
};

/// Items in a kernel, each as its key and then the numbers of its value.
class BoundItems {
public:
    explicit BoundItems(const Items& items) : keys_(items.keys), values_(items.values) {}

    Value key(const Index& position) const { return keys_(position); }
    Value value(const Index& position) const { return values_ ? (*values_)(position) : Value{}; }
    Value operator[](const Index& position) const { return joined(key(position), value(position)); }

private:
    Memory keys_;
    std::optional<Memory> values_;
};

/// One pass over the items.
struct Move {
    const Items& from;
    const Items& to;
    const Typed* starts; ///< Where the keys of each digit and tile go; or null if there is one tile.
    Digit digit;
    Tile tile;

    int64_t size() const { return from.keys.array.layout.shape[0]; }
    ElementType position() const { return starts != nullptr ? starts->type : element_type<int>(); }
    int tile_size() const { return tile.round_size() * tile.rounds; }
};

/// A block of one thread moves its items one by one.
void move_in_turn(const Move& move) {
    const Index block = block_idx().x;
    const View<int64_t> next = shared<int64_t>(digits);
    const BoundItems from(move.from), to(move.to);
    const auto digit_of = move.digit.bind();
    if (move.starts != nullptr) {
        for (auto digit : range(digits)) next[digit] = as<int64_t>(Memory(*move.starts)(digit, block)[0]);
    } else {
        for (auto digit : range(digits)) next[digit] = 0;
        for (auto position : range(parameter(move.size()))) next[digit_of(from.key(position)[0])] += 1;
        Index earlier;
        for (auto digit : range(digits)) {
            const Index count = next[digit];
            next[digit] = earlier;
            earlier += count;
        }
    }

    const Index size = parameter<int64_t>(move.tile_size());
    const auto move_items = [&](const Index& first, int count) {
        // Each step is taken for several items at once, so that no load waits to learn the address of a store.
        std::vector<Value> items(count);
        for (int k = 0; k < count; ++k) items[k] = copied(from[first + k]);
        Indices places(count);
        for (int k = 0; k < count; ++k) places[k] = operand(next[digit_of(items[k][0])]++);
        for (int k = 0; k < count; ++k) set(to[confined(places[k], move.size())], items[k]);
    };
    const int batch = move.tile.per_thread();
    const Index begin = block * size;
    const Index end = min(begin + size, parameter(move.size()));
    const Index rest = end - ((end - begin) % batch);
    for (auto first : range(begin, rest, batch)) move_items(first, batch);
    for (auto first : range(rest, end)) move_items(first, 1);
}

/// For each key of a warp, how many of its earlier keys have the same digit. `seen` counts the digits, from zero.
/// Lanes find those with their own digit by setting bits in `holders`, which is faster than a vote on each bit.
std::vector<Var<int>> rank_in_warp(const std::vector<Var<int>>& key_digits, const View<int>& seen,
                                   const View<unsigned>& holders, const Var<int>& lane) {
    for (int digit = 0; digit < digits; digit += 32) {
        seen[lane + digit] = 0;
        holders[lane + digit] = 0;
    }
    std::vector<Var<int>> ranks;
    ranks.reserve(key_digits.size());
    for (const Var<int>& digit : key_digits) {
        sync_warp();
        atomic_or(holders[digit], 1U << lane);
        sync_warp();
        const Var<unsigned> peers = holders[digit];
        ranks.push_back(seen[digit] + popcount(peers & ((1U << lane) - 1)));
        sync_warp();
        const Var<bool> is_last = peers <= (2U << lane) - 1;
        LAMBENT_IF (is_last) {
            seen[digit] = ranks.back() + 1;
            holders[digit] = 0;
        }
    }
    return ranks;
}

/// Turns each warp's counts into the first slots of its keys in the sorted tile. `shifts` gets, for each digit, what
/// turns a slot into a position in the whole array.
void place_digits(const Move& move, const View<int, 2>& seen, const Memory& shifts, const Var<int>& thread) {
    const Var<bool> has_digit = thread < digits;
    std::vector<Var<int>> earlier(move.tile.warps() + 1);
    const Value start = copied(zeros(move.position()));
    LAMBENT_IF (has_digit) {
        if (move.starts != nullptr) set(start, Memory(*move.starts)(thread, block_idx().x));
        for (int warp = 0; warp < move.tile.warps(); ++warp) earlier[warp + 1] = earlier[warp] + seen(warp, thread);
    }
    const Var<int> first = block_exclusive_scan(earlier.back());
    LAMBENT_IF (has_digit) {
        for (int warp = 0; warp < move.tile.warps(); ++warp) seen(warp, thread) = first + earlier[warp];
        if (move.starts != nullptr) set(shifts(thread), {apply(Op::subtract, start[0], operand(first))});
    }
}

/// A block of many warps sorts its tile by the digit in shared memory, so that it writes runs of neighbours.
void move_together(const Move& move) {
    const Tile& tile = move.tile;
    const int per_thread = tile.per_thread();
    const Var<int> thread = thread_idx().x;
    const Var<int> lane = thread & 31;
    const Index begin = cast<int64_t>(block_idx().x) * move.tile_size();
    const Var<int> count = min(parameter(move.size()) - begin, move.tile_size());
    const Var<int> own = ((thread - lane) * per_thread) + lane;
    const Index first = begin + own;
    const BoundItems from(move.from), to(move.to);
    const auto digit_of = move.digit.bind();
    const auto each_inside = [&](const Var<int>& start, int step, const std::function<void(int)>& body) {
        split_edge(count == move.tile_size(), [&](bool whole) {
            for (int k = 0; k < per_thread; ++k)
                guard(whole, [&] { return start + (k * step) < count; }, [&] { body(k); });
        });
    };

    // The last tile is filled up with keys that stay at its end.
    const Value filler = move.digit.last_key();
    std::vector<Value> keys(per_thread);
    for (Value& key : keys) key = converted_to(move.from.keys.type, filler);
    each_inside(own, 32, [&](int k) { set(keys[k], from.key(first + (32 * k))); });

    const View<int, 2> seen = shared<int>(tile.warps(), digits);
    const View<int> own_seen = seen.row(thread >> 5);
    const View<unsigned> own_holders = shared<unsigned>(tile.warps(), digits).row(thread >> 5);
    std::vector<Var<int>> key_digits;
    key_digits.reserve(per_thread);
    for (const Value& key : keys) key_digits.push_back(digit_of(key[0]));
    const std::vector<Var<int>> ranks = rank_in_warp(key_digits, own_seen, own_holders, lane);
    sync_threads();

    const Memory shifts(move.position(), digits);
    place_digits(move, seen, shifts, thread);
    sync_threads();

    // Finding the digits again costs less than the registers that would keep them.
    const auto digit_again = move.digit.bind();
    const SharedColumns sorted(move.from.type(), move.tile_size());
    each_inside(own, 32, [&](int k) {
        const Value item = joined(keys[k], copied(from.value(first + (32 * k))));
        set(sorted[own_seen[digit_again(keys[k][0])] + ranks[k]], item);
    });
    sync_threads();

    each_inside(thread, tile.threads, [&](int k) {
        const Var<int> slot = thread + (k * tile.threads);
        const Value item = copied(sorted[slot]);
        if (move.starts == nullptr) return set(to[slot], item);
        set(to[confined(apply(Op::add, shifts(digit_of(item[0]))[0], operand(slot)), move.size())], item);
    });
}

/// The same cut for counting, where the order does not matter and runs of 16 bytes read faster.
Tile counting_tile(const Tile& tile) {
    if (tile.threads == 1) return tile;
    const int run = 1 << std::min(2, std::countr_zero<unsigned>(tile.per_thread()));
    return {.threads = tile.threads, .run = run, .groups = tile.per_thread() / run};
}

/// Larger items get fewer to a thread, for the registers. But not in proportion, because the runs that a tile writes
/// for each digit must stay long.
Tile moving_tile(Tile tile, int64_t item_bytes, const Tuning& tuning) {
    constexpr int64_t other_bytes = 8 << 10;
    const int64_t room = tuning.shared_bytes - other_bytes - (int64_t{8} * digits * tile.warps());
    const int64_t groups = std::min(
        {int64_t{tile.groups}, int64_t{12} * tile.groups / (item_bytes + 8), room / (item_bytes * tile.threads)});
    tile.groups = static_cast<int>(groups < 4 ? std::max<int64_t>(groups, 1) : groups / 4 * 4);
    return tile;
}

Items allocate_like(const Items& items, HostCall call) {
    const auto like = [&](const Typed& array) {
        return allocate(device_of(array.array), array.type, shape_of(array.array), call);
    };
    return {like(items.keys), items.values ? std::optional(like(*items.values)) : std::nullopt};
}

/// The tile with which one block can sort so many items, if that is quicker than several launches.
std::optional<Tile> single_tile(const Items& items, const Tuning& tuning) {
    const int64_t size = items.keys.array.layout.shape[0];
    if (size > tuning.short_sort.round_size() * tuning.short_sort.rounds) return std::nullopt;
    if (!tuning.many_warps) return tuning.short_sort;
    if (tuning.block_threads < tuning.short_sort.threads) return std::nullopt;
    Tile tile = moving_tile(tuning.short_sort, items.type().size, tuning);
    if (size > tile.round_size() || tuning.shared_bytes < int64_t{16} * digits * tile.warps()) return std::nullopt;
    while (tile.groups % 2 == 0 && 2 * size <= tile.round_size()) tile.groups /= 2;
    return tile;
}

void sort_in_one_block(const Items& items, Scalar key, const Tile& tile, HostCall call) {
    // Many threads hold all the items between them, and so can put them back in place.
    const Items spare = tile.threads > 1 ? items : allocate_like(items, call);
    launch_blocks(1, tile.threads, call, [&] {
        for (auto first : range(0, parameter(8 * bytes_of(key)), tile.threads > 1 ? 8 : 16)) {
            const Var<int> shift = first, next = first + (bytes_of(key) > 1 ? 8 : 0);
            if (tile.threads > 1) {
                move_together({items, items, nullptr, {key, operand(shift)}, tile});
                sync_threads();
            } else {
                move_in_turn({items, spare, nullptr, {key, operand(shift)}, tile});
                move_in_turn({spare, items, nullptr, {key, operand(next)}, tile});
            }
        }
    });
}

/// The counts are few beside the keys, so with a tuning for any size they get the small tiles.
void scan_counts(const Typed& counts, Tuning tuning, HostCall call) {
    std::optional<TuningScope> scope;
    tuning.few_tiles = tuning.many_warps ? INT32_MAX : 0;
    if (tuning.is_for_any_size) scope.emplace(tuning);
    scan_formula(counts, Formula(counts), running_sum(counts.type, true), call);
}

void sort_by_tuning(const Items& items, Scalar key, HostCall call) {
    const Device device = device_of(items.keys.array);
    const int64_t size = items.keys.array.layout.shape[0];
    const Tuning tuning = tuning_for(device);
    if (const std::optional<Tile> single = single_tile(items, tuning))
        return sort_in_one_block(items, key, *single, call);
    Tile tile = tuning.sort;
    if (tuning.many_warps) {
        tile = moving_tile(fitted(tile, size, tuning), items.type().size, tuning);
    } else {
        tile.rounds = rounds_for(tile, size, device);
    }
    const int64_t tiles = divide_up(size, int64_t{tile.rounds} * tile.round_size());
    const ElementType position = size <= INT32_MAX ? element_type<int>() : element_type<int64_t>();
    const Typed starts = allocate(device, position, {digits, tiles}, call);
    const Items spare = allocate_like(items, call);

    const Items* from = &items;
    const Items* to = &spare;
    for (int shift = 0; shift < 8 * bytes_of(key); shift += 8) {
        const Digit digit{key, {static_cast<std::uint64_t>(shift), scalar_of<int>(), Origin::varying}};
        Formula key_digits(from->keys);
        key_digits.map(element_type<int>(), [&](const Value& bits) { return Value{operand(digit.bind()(bits[0]))}; });
        count_in_blocks(key_digits, {digits, false, counting_tile(tile)}, call,
                        [&](const Var<int>& bin, const Var<int>& count) {
                            set(Memory(starts)(bin, block_idx().x), {operand(count)});
                        });
        scan_counts(*flattened(starts), tuning, call);
        const Move move{*from, *to, &starts, digit, tile};
        launch_blocks(tiles, tile.threads, call, [&] { tuning.many_warps ? move_together(move) : move_in_turn(move); });
        std::swap(from, to);
    }
    if (from == &items) return;
    copy_array(nullptr, items.keys.array, spare.keys.array, call);
    if (items.values) copy_array(nullptr, items.values->array, spare.values->array, call);
}

void sort_items(const Items& items, Scalar key, HostCall call) {
    run_planned(device_of(items.keys.array), [&] { sort_by_tuning(items, key, call); });
}

void sort_through_positions(const Typed& keys, const Typed& values, Scalar key, HostCall call) {
    const Device device = device_of(keys.array);
    const Extents shape = shape_of(keys.array);
    const Typed order =
        allocate(device, shape[0] <= INT32_MAX ? element_type<int>() : element_type<int64_t>(), shape, call);
    assign_formula(order, Formula::positions(shape), call);
    const Typed unsorted{clone_array(device, values.array, call), values.type};
    sort_items({keys, order}, key, call);
    Formula gathered(order);
    gathered.map(values.type,
                 [&](const Value& position) { return copied(Memory(unsorted)(confined(position[0], shape[0]))); });
    assign_formula(values, std::move(gathered), call);
}

} // namespace

void sort_by_digits(const Typed& keys, const Typed* values, HostCall call) {
    if (keys.array.layout.shape[0] < 2) return;
    const Scalar key = keys.type.leaves[0].type;
    const Typed bits{keys.array, struct_of({bits_type(bytes_of(key))})};
    if (values == nullptr) return sort_items({bits, {}}, key, call);
    if (values->type.size > largest_moved_value) return sort_through_positions(bits, *values, key, call);
    sort_items({bits, *values}, key, call);
}

} // namespace lambent::algorithms
