// Random nests of branches, loops, early exits, barriers and warp operations, on every target, against `check`.

#include "jit/src/builder.hpp"
#include "jit/src/text.hpp"
#include "tests/backends/cpu/harness.hpp"

#include <doctest/doctest.h>

#include <cstdlib>
#include <random>

using namespace lambent;
using namespace lambent::testing;
using jit::Op;
using jit::Type;
using jit::Value;

namespace {

constexpr int table_words = 256;
constexpr int local_words = 4;

/// Each thread works on three integers, which start as its number, a random word and a parameter, and stores them.
class Generator {
public:
    Generator(std::uint32_t seed, std::array<int, 3> block, bool is_grid) : random_(seed), code_(kernel_) {
        kernel_.rank = is_grid ? 0 : 1;
        if (is_grid) kernel_.block = block;
        kernel_.parameters = {{.type = Type::i32}};
        kernel_.buffers = {{.small = true},
                           {.small = seed % 2 == 0},
                           {.space = jit::Space::local, .alignment = 16, .bytes = 4 * local_words}};
        if (is_grid) {
            kernel_.buffers.push_back(
                {.space = jit::Space::shared, .alignment = 16, .bytes = 4 * kernel_.block_threads()});
        }
    }

    jit::Kernel generate() && {
        if (kernel_.is_grid()) {
            thread_ = number(0);
            for (int axis = 2; axis >= 0; --axis) {
                thread_ = apply(Op::add, apply(Op::multiply, thread_, number(kernel_.block[axis])),
                                code_.emit(Op::thread_index, Type::i32, {}, axis));
            }
            const Value block = code_.emit(Op::block_index, Type::i32);
            item_ = apply(Op::add, apply(Op::multiply, block, number(kernel_.block_threads())), thread_);
            store(shared, thread_, thread_);
        } else {
            item_ = code_.cast(Type::i32, code_.emit(Op::item_index, Type::i64));
        }
        parameter_ = code_.emit(Op::parameter, Type::i32);
        for (int word = 0; word < local_words; ++word) store(local, number(word), number(word));
        state_ = {item_, load(table, apply(Op::bit_and, item_, number(table_words - 1))), parameter_};
        for (int count = 0; count < 4; ++count) statement(0, kernel_.is_grid());
        output();
        return std::move(kernel_);
    }

private:
    enum Buffer : std::uint8_t { table, out, local, shared };
    using State = std::array<Value, 3>;
    using Slots = std::array<std::uint32_t, 3>;
    struct Target {
        Value region;
        Slots slots;
    };

    int below(int limit) { return static_cast<int>(random_() % limit); }
    Value number(int value) { return code_.integer(Type::i32, value); }
    Value apply(Op op, Value a, Value b) { return code_.compute(op, {a, b}); }
    Value any_value() { return below(4) == 0 ? number(below(7) - 2) : state_[below(3)]; }
    static jit::Access in(Buffer buffer) { return {.buffer = buffer, .alignment = 4, .scale = 4}; }
    Value load(Buffer buffer, Value index) { return code_.access(Op::load, Type::i32, in(buffer), {index}); }
    void store(Buffer buffer, Value index, Value value) {
        code_.access(Op::store, Type::i32, in(buffer), {index, value});
    }

    Slots new_slots() { return {code_.new_slot(), code_.new_slot(), code_.new_slot()}; }
    void feed(const Slots& slots) {
        for (int at = 0; at < 3; ++at) code_.feed(slots[at], state_[at]);
    }
    void merge(const Slots& slots) {
        for (int at = 0; at < 3; ++at) state_[at] = code_.phi(slots[at], Type::i32);
    }

    void output() {
        for (int at = 0; at < 3; ++at)
            store(out, apply(Op::add, apply(Op::multiply, item_, number(3)), number(at)), state_[at]);
    }

    Value condition(bool uniform) {
        if (uniform) return apply(Op::less, parameter_, number(below(10)));
        if (below(3) == 0) return apply(Op::less, item_, number(below(90)));
        return apply(Op::equal, apply(Op::bit_and, state_[below(3)], number(1 << below(6))), number(0));
    }

    void statements(int depth, bool together) {
        for (int count = 1 + below(3); count > 0; --count) statement(depth, together);
    }

    /// `together` says that all live threads of the block are here.
    void statement(int depth, bool together) {
        constexpr std::array ops{Op::add, Op::add,    Op::subtract, Op::multiply,   Op::bit_xor,
                                 Op::min, Op::divide, Op::modulo,   Op::shift_right};
        Value& result = state_[below(3)];
        const Value a = any_value();
        const Value b = any_value();
        switch (below(depth < 3 ? 12 : 7)) {
        case 0: result = load(table, apply(Op::bit_and, a, number(table_words - 1))); break;
        case 1:
            store(local, apply(Op::bit_and, a, number(local_words - 1)), b);
            result = load(local, apply(Op::bit_and, any_value(), number(local_words - 1)));
            break;
        case 2:
        case 3: return together ? meet() : escape();
        case 4: return together && below(3) > 0 ? meet() : escape(together);
        case 7:
        case 8: return branch(depth, together);
        case 9:
        case 10: return loop(depth, together);
        case 11: return block(depth);
        default: result = apply(ops[below(ops.size())], a, b);
        }
    }

    void meet() {
        Value& result = state_[below(3)];
        if (below(3) == 0) {
            result =
                apply(Op::add, result, code_.cast(Type::i32, code_.emit(Op::ballot, Type::u32, {condition(false)})));
            return;
        }
        code_.emit(Op::barrier);
        store(shared, thread_, any_value());
        code_.emit(Op::barrier);
        result = load(shared,
                      apply(Op::modulo, apply(Op::add, thread_, number(below(40))), number(kernel_.block_threads())));
    }

    void escape(bool must_exit = false) {
        code_.emit(Op::begin_if, Type::none, {condition(below(5) == 0)});
        if (must_exit || targets_.empty() || below(6) == 0) {
            output();
            code_.emit(Op::exit);
        } else {
            const Target& target = targets_[below(static_cast<int>(targets_.size()))];
            feed(target.slots);
            code_.emit(Op::leave, Type::none, {target.region});
        }
        code_.emit(Op::end);
    }

    void branch(int depth, bool together) {
        const bool uniform = below(3) == 0;
        const Slots slots = new_slots();
        const State before = state_;
        code_.emit(Op::begin_if, Type::none, {condition(uniform)});
        statements(depth + 1, together && uniform);
        feed(slots);
        code_.emit(Op::begin_else);
        state_ = before;
        if (below(2) == 0) statements(depth + 1, together && uniform);
        feed(slots);
        code_.emit(Op::end);
        merge(slots);
    }

    void loop(int depth, bool together) {
        const bool uniform = below(2) == 0;
        const Slots carried = new_slots();
        const Slots results = new_slots();
        const std::uint32_t counter = code_.new_slot();
        const Value trips = apply(Op::bit_and, uniform ? parameter_ : state_[below(3)], number(3));
        code_.feed(counter, number(0));
        feed(carried);
        const Value region = code_.emit(Op::begin_loop);
        const Value count = code_.phi(counter, Type::i32);
        merge(carried);
        code_.emit(Op::begin_if, Type::none, {apply(Op::less_equal, trips, count)});
        feed(results);
        code_.emit(Op::leave, Type::none, {region});
        code_.emit(Op::end);

        const bool still_together = together && uniform;
        if (!still_together) targets_.push_back({region, results});
        state_[0] = apply(Op::add, state_[0], count);
        statements(depth + 1, still_together);
        if (!still_together) targets_.pop_back();
        code_.feed(counter, apply(Op::add, count, number(1)));
        feed(carried);
        code_.emit(Op::end);
        merge(results);
    }

    void block(int depth) {
        const Slots results = new_slots();
        targets_.push_back({code_.emit(Op::begin_block), results});
        statements(depth + 1, false);
        targets_.pop_back();
        feed(results);
        code_.emit(Op::end);
        merge(results);
    }

    std::mt19937 random_;
    jit::Kernel kernel_;
    jit::Builder code_;
    Value thread_ = 0, item_ = 0, parameter_ = 0;
    State state_{};
    std::vector<Target> targets_;
};

} // namespace

TEST_CASE("random control flow gives what check gives") {
    constexpr std::array<std::array<int, 3>, 9> blocks{
        {{64, 1, 1}, {40, 1, 1}, {16, 4, 1}, {3, 5, 2}, {1, 33, 1}, {1, 1, 1}, {32, 2, 2}, {2, 1, 1}, {12, 3, 1}}};
    for (std::uint32_t seed = 0; seed < 24; ++seed) {
        CAPTURE(seed);
        const bool is_grid = seed % 4 != 0;
        const jit::Kernel kernel = Generator(seed, blocks[seed % blocks.size()], is_grid).generate();
        const int count = is_grid ? 3 : 101;
        expect_as_check(kernel, size_of({count}),
                        {random_words(table_words, seed), Words(std::size_t{3} * count * kernel.block_threads())}, {7});
    }
}
