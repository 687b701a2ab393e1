#include "jit/src/evaluate.hpp"
#include "jit/src/passes/expand_support.hpp"
#include "tests/backends/opencl/runner.hpp"

#include <bit>
#include <cmath>
#include <random>

namespace lambent::testing {
namespace {

using namespace jit;

std::vector<std::uint64_t> awkward_values(Type type) {
    std::vector<std::uint64_t> values;
    if (is_real(type)) {
        const bool single = type == Type::f32;
        for (const double value : {0.0,
                                   0.1,
                                   0.5,
                                   0.49999997,
                                   1.0,
                                   1.5,
                                   2.5,
                                   3.0,
                                   255.5,
                                   65519.0,
                                   65520.0,
                                   3e-8,
                                   6e-5,
                                   1e10,
                                   0x1p31,
                                   0x1p32,
                                   0x1p63,
                                   0x1p64,
                                   1 + 0x1p-8,
                                   1 + 0x1p-11,
                                   single ? 1e-40 : 1e-310,
                                   single ? 3e38 : 1e308,
                                   HUGE_VAL,
                                   double{NAN}}) {
            for (const double number : {value, -value}) {
                values.push_back(single ? std::bit_cast<std::uint32_t>(static_cast<float>(number))
                                        : std::bit_cast<std::uint64_t>(number));
            }
        }
        values.push_back(single ? 0x7f800001 : 0x7ff0000000000001); // a signalling NaN
    } else {
        const std::uint64_t top = std::uint64_t{1} << ((8 * size_of(type)) - 1);
        for (const std::uint64_t value : std::initializer_list<std::uint64_t>{
                 0, 1, 2, 7, 31, 33, 65, 128, 0x3ff, 0x7c00, 0x7c01, 0x1000001, 0x8000008000000001, top - 1, top}) {
            values.insert(values.end(), {truncate(type, value), truncate(type, -value)});
        }
    }
    std::mt19937_64 random(1);
    while (values.size() < 64) values.push_back(truncate(type, random()));
    return values;
}

bool applies(Op op, Type type) {
    if (op >= Op::vary && op <= Op::weigh) return false; // Lowering leaves none of these.
    switch (info(op).typing) {
    case Typing::number:
    case Typing::compare: return true;
    case Typing::integer:
    case Typing::bits: return is_integer(type);
    case Typing::real: return is_real(type);
    default: return false;
    }
}

/// The bits of a value as a u64, the same for all NaNs.
Value widen(Builder& out, Value value) {
    const Type type = out.type_of(value);
    if (!is_real(type)) return out.cast(Type::u64, value);
    const Value bits = out.cast(Type::u64, reinterpret(out, bits_type(type), value));
    return out.select(out.compute(Op::equal, {value, value}), bits, out.integer(Type::u64, -1));
}

/// Writes random statements. Each thread folds all that it sees into one hash.
class Cooperation {
public:
    Cooperation(Job& job, unsigned seed, bool with_warps)
        : out_(job.kernel), random_(seed), with_warps_(with_warps), threads_(job.kernel.block_threads()),
          results_(add_global(job, Bytes(job.size[0] * threads_ * 4), Type::u32)),
          tile_(add_array(job.kernel, Space::shared, Type::u32, threads_)), hash_(out_, Type::u32),
          thread_(thread_number(out_)), block_(out_.emit(Op::block_index, Type::i32)) {
        out_.access(Op::store, Type::u32, tile_, {thread_, hash_.read()});
        out_.emit(Op::barrier);
        statements({.salt = out_.constant(Type::i32, 0)}, 5);
        finish();
    }

private:
    /// The threads that are sure to agree.
    enum Unit : std::uint8_t { block, warp, thread };
    struct Place {
        Value salt; ///< The same for all threads that are here together.
        Unit unit = block;
        int depth = 0;
        Value target = no_value; ///< A loop or block that threads may leave by whole `target_unit`s.
        Unit target_unit = block;
    };

    int below(int limit) { return static_cast<int>(random_() % limit); }
    Unit any_unit() { return static_cast<Unit>(below(3)); }

    void mix(Value value) {
        const Value scaled = compute_with(out_, Op::multiply, hash_.read(), 0x9e3779b1);
        hash_.write(out_.compute(Op::add, {scaled, out_.cast(Type::u32, value)}));
    }

    /// A number from 0 to 3 on which the threads of each unit agree.
    Value number(Unit unit, Value salt) {
        Value key = out_.compute(Op::add, {compute_with(out_, Op::multiply, block_, 77), salt});
        if (unit != block)
            key = out_.compute(Op::add, {key, compute_with(out_, Op::shift_right, thread_, unit == warp ? 5 : 0)});
        const Value seeded = compute_with(out_, Op::add, out_.cast(Type::u32, key), below(1000));
        return out_.cast(Type::i32,
                         compute_with(out_, Op::shift_right, compute_with(out_, Op::multiply, seeded, 0x9e3779b1), 30));
    }

    void begin_if(Unit unit, Value salt, int in_four) {
        out_.emit(Op::begin_if, Type::none, {compute_with(out_, Op::less, number(unit, salt), in_four)});
    }

    void finish() {
        const Value index = out_.compute(Op::add, {compute_with(out_, Op::multiply, block_, threads_), thread_});
        out_.access(Op::store, Type::u32, results_, {index, hash_.read()});
    }

    void statements(const Place& place, int count) {
        const Value earlier = hash_.read();
        for (int left = count; left > 0; --left) statement(place);
        mix(earlier);
    }

    void statement(const Place& place) {
        switch (place.depth < 3 ? below(9) : below(5)) {
        case 0: return place.unit == block ? swap_through_tile() : mix(thread_);
        case 1:
        case 2: return with_warps_ && place.unit != thread ? warp_operation(place) : mix(place.salt);
        case 3:
            begin_if(any_unit(), place.salt, 1);
            finish();
            out_.emit(Op::exit);
            out_.emit(Op::end);
            return;
        case 4:
            if (place.target == no_value || place.unit > place.target_unit) return;
            begin_if(place.target_unit, place.salt, 1);
            out_.emit(Op::leave, Type::none, {place.target});
            out_.emit(Op::end);
            return;
        case 5:
        case 6: return branch(place);
        default: return below(4) == 0 ? once(place) : loop(place);
        }
    }

    static Place inside(Place place, Unit unit) {
        place.unit = std::max(place.unit, unit);
        ++place.depth;
        return place;
    }

    void branch(const Place& place) {
        const Unit unit = any_unit();
        const std::uint32_t slot = out_.new_slot();
        begin_if(unit, place.salt, 2);
        for (const Op closing : {Op::begin_else, Op::end}) {
            statements(inside(place, unit), below(3));
            out_.feed(slot, hash_.read());
            out_.emit(closing);
        }
        mix(out_.phi(slot, Type::u32));
    }

    void once(const Place& place) {
        Place inner = inside(place, any_unit());
        inner.target = out_.emit(Op::begin_block);
        inner.target_unit = inner.unit;
        statements(inner, 3);
        out_.emit(Op::end);
    }

    void loop(const Place& place) {
        Place inner = inside(place, any_unit());
        const Value count = number(inner.unit, place.salt);
        const std::uint32_t slot = out_.new_slot();
        out_.feed(slot, out_.constant(Type::i32, 0));
        const Value loop = out_.emit(Op::begin_loop);
        const Value step = out_.phi(slot, Type::i32);
        out_.emit(Op::begin_if, Type::none, {out_.compute(Op::less_equal, {count, step})});
        out_.emit(Op::leave, Type::none, {loop});
        out_.emit(Op::end);
        inner.salt = out_.compute(Op::add, {place.salt, step});
        if (place.target == no_value || below(2) == 0) {
            inner.target = loop;
            inner.target_unit = inner.unit;
        }
        statements(inner, 1 + below(3));
        out_.feed(slot, compute_with(out_, Op::add, step, 1));
        out_.emit(Op::end);
    }

    void swap_through_tile() {
        out_.access(Op::store, Type::u32, tile_, {thread_, hash_.read()});
        out_.emit(Op::barrier);
        const Value other =
            compute_with(out_, Op::modulo, compute_with(out_, Op::add, thread_, below(threads_)), threads_);
        mix(out_.access(Op::load, Type::u32, tile_, {other}));
        out_.emit(Op::barrier);
    }

    void warp_operation(const Place& place) {
        if (below(6) == 0) out_.emit(Op::warp_barrier);
        if (below(3) == 0) {
            return mix(out_.emit(Op::ballot, Type::u32, {compute_with(out_, Op::less, number(thread, place.salt), 2)}));
        }
        const Op op = std::array{Op::shuffle, Op::shuffle_xor, Op::shuffle_up, Op::shuffle_down}[below(4)];
        const int distance = below(warp_size);
        const Value lane = compute_with(out_, Op::bit_and, thread_, warp_size - 1);
        Value source = out_.integer(Type::i32, distance);
        if (op == Op::shuffle_xor) source = compute_with(out_, Op::bit_xor, lane, distance);
        if (op == Op::shuffle_up || op == Op::shuffle_down) {
            source = compute_with(out_, Op::add, lane, op == Op::shuffle_up ? -distance : distance);
            source = out_.select(compute_with(out_, Op::less, out_.cast(Type::u32, source), warp_size), source, lane);
        }
        const Value offered = out_.cast(std::array{Type::u32, Type::i64, Type::f32}[below(3)],
                                        compute_with(out_, Op::shift_right, hash_.read(), 8));
        const Value got = out_.cast(Type::u32, compute_with_lane(op, offered, distance));
        const Value live = out_.emit(Op::ballot, Type::u32, {out_.constant(Type::boolean, 1)});
        const Value bit =
            compute_with(out_, Op::bit_and, out_.compute(Op::shift_right, {live, out_.cast(Type::u32, source)}), 1);
        mix(out_.compute(Op::multiply, {got, bit}));
    }

    Value compute_with_lane(Op op, Value value, int lane) {
        return out_.compute(op, {value, out_.integer(Type::i32, lane)});
    }

    Builder out_;
    std::mt19937 random_;
    bool with_warps_;
    int threads_;
    Access results_, tile_;
    Variable hash_;
    Value thread_, block_;
};

} // namespace

Job every_operation(Type type, std::vector<std::string>* results) {
    const std::vector<std::uint64_t> values = awkward_values(type);
    const auto count = std::ssize(values);
    Job job = over_extent({count, count});
    Access inputs = add_global(job, bytes_of(values), Type::u64);
    Builder out(job.kernel);
    const Value row = out.emit(Op::item_index, Type::i64, {}, 0);
    const Value column = out.emit(Op::item_index, Type::i64, {}, 1);
    const Value a = out.access(Op::load, type, inputs, {row});
    const Value b = out.access(Op::load, type, inputs, {column});

    std::vector<std::pair<std::string, Value>> made;
    for (std::size_t index = 0; index < op_table.size(); ++index) {
        const auto op = static_cast<Op>(index);
        if (!applies(op, type)) continue;
        const int operands = info(op).operand_count;
        Value result = operands == 1   ? out.compute(op, {a})
                       : operands == 2 ? out.compute(op, {a, b})
                                       : out.compute(op, {a, b, a});
        const Value zero = out.constant(type, 0);
        if (op == Op::min || op == Op::max) result = out.select(out.compute(Op::equal, {result, zero}), zero, result);
        made.emplace_back(info(op).name, result);
    }
    for (auto to = Type::boolean; to <= Type::f64; to = static_cast<Type>(static_cast<int>(to) + 1)) {
        made.emplace_back("cast to " + std::string(name_of(to)), out.cast(to, a));
    }
    made.emplace_back("unfused", out.compute(Op::subtract, {out.compute(Op::multiply, {a, b}), a}));
    Value constant = a;
    for (std::size_t index = 0; index < values.size(); ++index) {
        constant = out.select(compute_with(out, Op::equal, row, static_cast<std::int64_t>(index)),
                              out.constant(type, values[index]), constant);
    }
    made.emplace_back("constant", constant);
    if (type == Type::f32) {
        const Value bfloat16 = out.cast(Type::u32, out.emit(Op::to_bfloat16, Type::u16, {a}));
        made.emplace_back("to_bfloat16", reinterpret(out, type, compute_with(out, Op::shift_left, bfloat16, 16)));
        made.emplace_back("to_half", out.emit(Op::from_half, type, {out.emit(Op::to_half, Type::u16, {a})}));
    }

    const auto width = std::ssize(made);
    Access outputs = add_global(job, Bytes(count * count * width * 8), Type::u64);
    outputs.scale = width * 8;
    const Value item = out.compute(Op::add, {compute_with(out, Op::multiply, row, count), column});
    for (const auto& [name, value] : made) {
        out.access(Op::store, Type::u64, outputs, {item, widen(out, value)});
        outputs.offset += 8;
        if (results != nullptr) results->push_back(name);
    }
    return job;
}

Job random_cooperation(unsigned seed, bool with_warps) {
    constexpr std::array<std::array<int, 3>, 5> blocks{{{64, 1, 1}, {70, 1, 1}, {12, 4, 2}, {5, 1, 1}, {16, 8, 1}}};
    Job job = over_grid(6, blocks[seed % blocks.size()]);
    const Cooperation writer(job, seed, with_warps);
    return job;
}

Job every_atomic() {
    constexpr int places = 64;
    Job job = over_grid(5, {48, 1, 1});
    const Access totals = add_global(job, Bytes(3 * places * 8), Type::u64);
    const Access tile = add_array(job.kernel, Space::shared, Type::u64, places);
    const Access own = add_array(job.kernel, Space::local, Type::u64, 1);
    Builder out(job.kernel);
    const Value thread = thread_number(out);
    const Value zero = out.constant(Type::u64, 0);
    const Value first = out.constant(Type::i32, 0);
    out.access(Op::atomic_store, Type::u64, tile, {thread, zero});
    out.emit(Op::barrier);

    int place = 0;
    for (const Type type : {Type::i32, Type::u32, Type::i64, Type::u64, Type::f32, Type::f64}) {
        const Value operand =
            out.cast(type, compute_with(out, Op::subtract, compute_with(out, Op::multiply, thread, 3), 50));
        for (const Op op : {Op::atomic_add, Op::atomic_min, Op::atomic_max, Op::atomic_and, Op::atomic_or,
                            Op::atomic_xor, Op::atomic_exchange, Op::atomic_compare_exchange}) {
            if (is_real(type) && op > Op::atomic_max) break;
            const auto apply = [&](const Access& where, Value index) {
                const Value same = out.constant(type, 9); // so that the order does not matter
                if (op == Op::atomic_compare_exchange)
                    return out.access(op, type, where, {index, out.constant(type, 0), same});
                return out.access(op, type, where, {index, op == Op::atomic_exchange ? same : operand});
            };
            apply(totals, out.integer(Type::i32, place));
            apply(tile, out.integer(Type::i32, place));
            out.access(Op::store, Type::u64, own, {first, zero});
            apply(own, first);
            const Value alone = widen(out, out.access(Op::atomic_load, type, own, {first}));
            out.access(Op::atomic_add, Type::u64, totals, {out.integer(Type::i32, places + place++), alone});
        }
    }
    out.emit(Op::fence);
    out.emit(Op::barrier);
    const Value shared = out.access(Op::atomic_load, Type::u64, tile, {thread});
    out.access(Op::atomic_add, Type::u64, totals, {compute_with(out, Op::add, thread, 2 * places), shared});
    return job;
}

Job number_items(const std::vector<std::int64_t>& extent, bool small) {
    Job job = over_extent(extent);
    job.kernel.small_extent = small;
    Builder out(job.kernel);
    Value number = out.constant(Type::i64, 0);
    std::int64_t items = 1;
    for (std::size_t axis = 0; axis < extent.size(); ++axis) {
        job.parameters.push_back(extent[axis]);
        items *= extent[axis];
        const Value scaled = out.compute(Op::multiply, {number, add_parameter(out, {})});
        number = out.compute(Op::add, {scaled, out.emit(Op::item_index, Type::i64, {}, axis)});
    }
    const Access elements = add_global(job, Bytes((items + 1000) * 4), Type::u32);
    out.access(Op::atomic_add, Type::u32, elements,
               {number, compute_with(out, Op::add, out.cast(Type::u32, number), 1)});
    return job;
}

Job many_arguments(int numbers, int arrays) {
    Job job = over_extent({3});
    job.kernel.name = "many";
    Builder out(job.kernel);
    const Value item = out.emit(Op::item_index, Type::i64);
    Value total = out.constant(Type::u64, 0);
    const auto add = [&](Value value) {
        total = out.compute(Op::add, {compute_with(out, Op::multiply, total, 3), widen(out, value)});
    };
    for (int index = 0; index < numbers; ++index) {
        const Type type = std::array{Type::i32, Type::u64, Type::f32}[index % 3];
        job.parameters.push_back(truncate(type, 0xfedcba9876543210 * (index + 1)));
        add(add_parameter(out, {.type = type}));
    }
    const Access result = add_global(job, Bytes(24), Type::u64);
    for (int index = 1; index < arrays; ++index) {
        add(out.access(Op::load, Type::u8, add_global(job, Bytes(3, index), Type::u8), {item}));
    }
    for (const std::int64_t bytes : {24, 90000}) {
        std::string contents(bytes, '\0');
        for (std::int64_t byte = 0; byte < bytes; ++byte) contents[byte] = static_cast<char>(byte * 37);
        const Access table{
            .buffer = static_cast<std::uint32_t>(job.kernel.buffers.size()), .alignment = 2, .scale = bytes / 3};
        job.kernel.buffers.push_back({.space = Space::constant, .alignment = 2, .bytes = bytes, .contents = contents});
        add(out.access(Op::load, Type::i16, table, {item}));
    }
    out.access(Op::store, Type::u64, result, {item, total});
    return job;
}

} // namespace lambent::testing
