// The faster code that the back end has for particular patterns gives what the plain meaning does.

#include "jit/src/builder.hpp"
#include "tests/backends/cpu/harness.hpp"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

using namespace lambent;
using namespace lambent::testing;
using jit::Op;
using jit::Type;
using jit::Value;

namespace {

/// A kernel over one axis, whose buffers are all global and small.
class Draft : public jit::Builder {
public:
    explicit Draft(int buffers) : Builder(made_) {
        made_.rank = 1;
        made_.small_extent = true;
        made_.buffers.resize(buffers, {.small = true});
        item = emit(Op::item_index, Type::i32);
    }

    Value number(std::int64_t value) { return integer(Type::i32, value); }
    Value real(float value) { return constant(Type::f32, std::bit_cast<std::uint32_t>(value)); }

    /// Element `field` of record `index`, in an array of records of `fields` elements.
    Value load(Type type, std::uint32_t buffer, Value index, int fields = 1, int field = 0) {
        return access(Op::load, type, place(type, buffer, fields, field), {index});
    }
    void store(Value value, std::uint32_t buffer, Value index, int fields = 1, int field = 0) {
        access(Op::store, type_of(value), place(type_of(value), buffer, fields, field), {index, value});
    }

    static jit::Access place(Type type, std::uint32_t buffer, int fields = 1, int field = 0) {
        const std::int64_t size = jit::size_of(type);
        return {buffer, static_cast<std::uint32_t>(size), fields * size, field * size};
    }

    Value item = jit::no_value;

private:
    jit::Kernel made_;
};

} // namespace

TEST_CASE("the fields of a record keep their places, in runs, scattered and under a mask") {
    constexpr int items = 101;
    using Case = std::pair<Type, int>;
    for (const auto& [type, fields] :
         {Case{Type::u8, 3}, Case{Type::u8, 4}, Case{Type::u16, 2}, Case{Type::u32, 2}, Case{Type::u32, 3},
          Case{Type::u32, 7}, Case{Type::u32, 4}, Case{Type::u64, 2}}) {
        Draft draft(4);
        const Value shuffled = draft.compute(
            Op::modulo, {draft.compute(Op::multiply, {draft.item, draft.number(37)}), draft.number(items)});
        const auto rotate = [&, element = type, count = fields](Value from, std::uint32_t buffer, Value to) {
            std::vector<Value> loaded(count);
            for (int field = 0; field < count; ++field) loaded[field] = draft.load(element, 0, from, count, field);
            for (int field = count; field-- > 0;) draft.store(loaded[(field + 1) % count], buffer, to, count, field);
        };
        rotate(draft.item, 1, shuffled);
        rotate(shuffled, 2, draft.item);
        draft.emit(Op::begin_if, Type::none, {draft.compute(Op::not_equal, {shuffled, draft.number(5)})});
        rotate(shuffled, 3, draft.item);
        draft.emit(Op::end);
        const Words noise = random_words(((items * fields * jit::size_of(type)) + 3) / 4, 1);
        expect_as_check(draft.kernel(), size_of({items}), {noise, noise, noise, noise});
    }
}

TEST_CASE("a block of two threads moves pairs") {
    Draft draft(2);
    draft.kernel().rank = 0;
    draft.kernel().block = {2, 1, 1};
    draft.kernel().code[draft.item].op = Op::thread_index;
    for (const int field : {0, 1}) draft.store(draft.load(Type::u32, 0, draft.item, 3, field), 1, draft.item, 3, field);
    expect_as_check(draft.kernel(), size_of({1}), {random_words(6, 1), Words(6)});
}

TEST_CASE("a field that is stored and then loaded, or stored twice, keeps its order within a record") {
    Draft draft(1);
    const Value first = draft.load(Type::i32, 0, draft.item, 2, 0);
    draft.store(first, 0, draft.item, 2, 1);
    const Value again = draft.load(Type::i32, 0, draft.item, 2, 1);
    draft.store(draft.item, 0, draft.item, 2, 0);
    draft.store(draft.compute(Op::add, {again, first}), 0, draft.item, 2, 0);
    expect_as_check(draft.kernel(), size_of({70}), {random_words(140, 2)});
}

TEST_CASE("packets at an edge, and those away from all edges, give the same as single items") {
    constexpr int items = 2500;
    constexpr int results = 12;
    constexpr std::int64_t highest = std::numeric_limits<std::int32_t>::max();
    Draft draft(1);
    draft.kernel().parameters.resize(2, {.type = Type::i32});
    const Value shift = draft.emit(Op::parameter, Type::i32, {}, 0);
    const Value bound = draft.emit(Op::parameter, Type::i32, {}, 1);
    const Value up = draft.compute(Op::add, {draft.item, shift});
    const Value down = draft.compute(Op::subtract, {shift, draft.compute(Op::multiply, {draft.item, draft.number(2)})});
    const Value as_unsigned = draft.cast(Type::u32, up);
    const std::array<Value, results> values{
        draft.compute(Op::less, {up, bound}),
        draft.compute(Op::less_equal, {bound, down}),
        draft.compute(Op::less, {as_unsigned, draft.cast(Type::u32, bound)}),
        draft.compute(Op::equal, {up, draft.number(1600)}),
        draft.compute(Op::min, {up, draft.number(2100)}),
        draft.compute(Op::max, {draft.number(-4800), down}),
        draft.compute(Op::divide, {up, bound}),
        draft.compute(Op::modulo, {down, bound}),
        draft.compute(Op::bit_and, {up, draft.number(1023)}),
        draft.compute(Op::shift_right, {down, draft.number(10)}),
        draft.compute(Op::shift_right, {draft.cast(Type::i64, up), draft.integer(Type::i64, 32)}),
        draft.select(draft.compute(Op::equal, {up, draft.number(7)}), bound, down)};
    for (int field = 0; field < results; ++field) {
        draft.store(draft.cast(Type::i32, values[field]), 0, draft.item, results, field);
    }
    using Case = std::pair<std::int64_t, std::int64_t>;
    for (const auto& [start, limit] : {Case{-301, 777}, Case{highest - 1001, -900}, Case{3, 0}}) {
        expect_as_check(draft.kernel(), size_of({items}), {Words(std::size_t{items} * results)},
                        {static_cast<std::uint32_t>(start), static_cast<std::uint32_t>(limit)});
    }
}

TEST_CASE("an index that is clamped or wrapped by a loaded bound is right at the edges and between them") {
    constexpr int items = 700;
    Draft draft(3);
    const Value bound = draft.load(Type::i32, 2, draft.number(0));
    const Value moved = draft.compute(Op::subtract, {draft.item, draft.load(Type::i32, 2, draft.number(1))});
    const Value raised = draft.compute(Op::add, {moved, bound});
    const Value clamped = draft.compute(Op::min, {draft.compute(Op::max, {moved, draft.number(0)}), bound});
    int field = 0;
    for (const Value index : {clamped, draft.compute(Op::subtract, {bound, clamped}),
                              draft.compute(Op::modulo, {raised, bound}), draft.compute(Op::divide, {raised, bound}),
                              draft.select(draft.compute(Op::less, {moved, draft.number(0)}), raised, moved)}) {
        draft.store(draft.load(Type::u32, 0, index), 1, draft.item, 5, field++);
    }
    expect_as_check(draft.kernel(), size_of({items}),
                    {random_words(items, 8), Words(std::size_t{5} * items), {301, 45}});
}

TEST_CASE("a kernel that is long enough to be cut into functions keeps its values across the cuts") {
    Draft draft(1);
    Value x = draft.load(Type::i32, 0, draft.item);
    const Value first = x;
    for (int step = 0; step < 600; ++step) {
        x = draft.branch(draft.compute(Op::less, {x, first}), draft.compute(Op::bit_xor, {x, first}), [&] {
            return draft.compute(Op::add, {draft.compute(Op::multiply, {x, x}), draft.number(step)});
        });
    }
    draft.store(x, 0, draft.item);
    const std::vector<Words> arrays{random_words(50, 9)};
    CHECK(result_of(cpu_targets().back(), draft.kernel(), size_of({50}), arrays) ==
          result_of("check", draft.kernel(), size_of({50}), arrays));
}

TEST_CASE("smooth indices load the right elements, however steep they turn out to be") {
    constexpr int items = 999;
    Draft draft(2);
    int field = 0;
    for (const float slope : {0.37F, -1.0F, 1.07F}) {
        const Value place =
            draft.compute(Op::fma, {draft.cast(Type::f32, draft.item), draft.real(slope), draft.real(-400 * slope)});
        const Value index = draft.cast(Type::i32, draft.compute(Op::abs, {place}));
        for (int neighbour = 0; neighbour < (slope < 0 ? 1 : 2); ++neighbour) {
            draft.store(draft.load(Type::u32, 0, index, 1, neighbour), 1, draft.item, 5, field++);
        }
    }
    expect_as_check(draft.kernel(), size_of({items}), {random_words(items, 3), Words(std::size_t{5} * items)});
}

TEST_CASE("indices that were loaded keep their signs, and do not follow a later store") {
    constexpr int items = 100;
    Draft draft(4);
    int field = 0;
    for (const auto& [type, buffer] :
         {std::pair{Type::u8, 1}, std::pair{Type::i8, 1}, std::pair{Type::i16, 1}, std::pair{Type::u8, 2}}) {
        const Value index = draft.cast(Type::i32, draft.load(type, buffer, draft.item));
        if (buffer == 2) draft.store(draft.integer(type, 0), buffer, draft.item);
        draft.store(draft.load(Type::u16, 0, index, 1, 1 << 15), 3, draft.item, 4, field++);
    }
    expect_as_check(
        draft.kernel(), size_of({items}),
        {random_words(1 << 15, 1), random_words(items, 2), random_words(items, 3), Words(std::size_t{2} * items)});
}

TEST_CASE("a tally and the buffer beyond it together lose no update") {
    constexpr int bins = 8192;
    for (const auto& [op, type] : {std::pair{Op::atomic_add, Type::i32}, std::pair{Op::atomic_min, Type::u32},
                                   std::pair{Op::atomic_max, Type::i32}, std::pair{Op::atomic_or, Type::u32}}) {
        Draft draft(2);
        const Value word = draft.load(type, 0, draft.item);
        const Value last = draft.number(bins - 1);
        for (const Value from : {draft.cast(Type::i32, word), draft.item}) {
            draft.access(op, type, Draft::place(type, 1, 1, 3), {draft.compute(Op::bit_and, {from, last}), word});
        }
        expect_as_check(draft.kernel(), size_of({9001}), {random_words(9001, 4), random_words(bins + 3, 5)});
    }
}

TEST_CASE("an output that is large enough to stream is written whole, wherever it starts") {
    constexpr std::int64_t items = (std::int64_t{8} << 20) + 5;
    Draft draft(1);
    draft.store(draft.item, 0, draft.item);
    Words words(items + 32);
    std::uint32_t* line = words.data() + (-reinterpret_cast<std::uintptr_t>(words.data()) % 64 / 4);
    for (std::uint32_t* first : {line, line + 1}) {
        run(cpu_targets().back(), draft.kernel(), size_of({items}), {first});
        std::int64_t right = 0;
        while (right < items && first[right] == right) ++right;
        CHECK(right == items);
        CHECK(first[items] == 0);
    }
}

TEST_CASE("conversions to integers saturate") {
    Words reals = random_words(400, 6);
    std::ranges::transform(std::array{0.F, -0.9F, 127.5F, 128.F, -129.F, 255.9F, 256.F, 65535.F, 7e4F, 0x1p31F,
                                      -0x1p31F, 0x1.fffffep30F, -3e9F, INFINITY, -INFINITY, NAN},
                           reals.begin(), [](float value) { return std::bit_cast<std::uint32_t>(value); });
    Draft draft(2);
    const Value single = draft.load(Type::f32, 0, draft.item);
    int field = 0;
    for (const Value real : {single, draft.cast(Type::f64, single)}) {
        for (const Type type : {Type::i8, Type::u8, Type::i16, Type::u16, Type::i32}) {
            draft.store(draft.cast(Type::i32, draft.cast(type, real)), 1, draft.item, 10, field++);
        }
    }
    expect_as_check(draft.kernel(), size_of({400}), {reals, Words(4000)});
}

TEST_CASE("the functions that are written out are within 2 ULP on every target, over all exponents") {
    constexpr int items = 60'000;
    Words inputs = random_words(items, 7);
    for (int at = 0; at < items / 2; ++at) inputs[at] = std::bit_cast<std::uint32_t>((at * 400.F / items) - 110);
    std::ranges::transform(std::array{0.F, -0.F, 1.F, 0x1p-149F, INFINITY, -INFINITY, NAN}, inputs.begin(),
                           [](float value) { return std::bit_cast<std::uint32_t>(value); });
    Draft draft(2);
    const Value x = draft.load(Type::f32, 0, draft.item);
    for (int field = 0; const Op op : {Op::exp, Op::log, Op::rsqrt}) {
        draft.store(draft.compute(op, {x}), 1, draft.item, 3, field++);
    }
    for (const std::string& target : cpu_targets()) {
        const Words results =
            result_of(target, draft.kernel(), size_of({items}), {inputs, Words(3 * inputs.size())})[1];
        for (std::size_t at = 0; at < results.size(); ++at) {
            const double input = std::bit_cast<float>(inputs[at / 3]);
            const auto exact = static_cast<float>(at % 3 == 0   ? std::exp(input)
                                                  : at % 3 == 1 ? std::log(input)
                                                                : 1 / std::sqrt(input));
            const auto got = std::bit_cast<float>(results[at]);
            const std::int64_t apart = std::int64_t{results[at]} - std::bit_cast<std::uint32_t>(exact);
            if (std::isnan(exact) ? std::isnan(got) : std::abs(apart) <= (std::isinf(exact) ? 0 : 2)) continue;
            FAIL(fmt::format("{}: function {} of {} is {} and should be {}", target, at % 3, input, got, exact));
        }
    }
}
