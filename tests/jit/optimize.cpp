#include "backends/src/backend.hpp"
#include "backends/src/compiler.hpp"
#include "jit/src/builder.hpp"
#include "jit/src/passes/passes.hpp"
#include "jit/src/text.hpp"
#include "jit/src/verify.hpp"

#include <doctest/doctest.h>

#include <cstdlib>
#include <random>
#include <utility>

using namespace lambent;
using namespace lambent::jit;

namespace {

constexpr int items = 5;
constexpr int row = 64; ///< How many elements of each buffer belong to one item.

/// Makes kernels of integer arithmetic, branches, loops and accesses in bounds, in the shapes that the passes look for.
class RandomKernel {
public:
    explicit RandomKernel(std::uint64_t seed) : random_(seed), code_(kernel_) {
        kernel_.rank = 1;
        kernel_.small_extent = pick(4) != 0;
        kernel_.parameters = {{.type = Type::i64, .source = 0, .lowest = 0, .highest = small_limit},
                              {.type = Type::i32, .source = 1}};
        for (std::uint32_t source = 0; source < 3; ++source) {
            kernel_.buffers.push_back(
                {.source = source, .alignment = 8, .aliased = source != 0, .small = pick(4) != 0});
        }
        const Value item = code_.emit(Op::item_index, Type::i64);
        first_ = code_.compute(Op::multiply, {item, code_.integer(Type::i64, row)});
        visible_ = {item, code_.emit(Op::parameter, Type::i64, {}, 0), code_.emit(Op::parameter, Type::i32, {}, 1)};
        for (Value& variable : variables_) variable = any(any_type());
        statements(0, 14);
        for (int slot = 0; const Value variable : variables_) store(code_.integer(Type::i64, slot++), variable);
    }

    const Kernel& kernel() const { return kernel_; }

private:
    using Variables = std::array<Value, 4>;

    struct Target {
        Value region;
        std::uint32_t slots;
    };

    int pick(std::size_t choices) { return static_cast<int>(random_() % choices); }
    template <class T>
    T one_of(std::initializer_list<T> choices) {
        return choices.begin()[pick(choices.size())];
    }
    Type any_type() { return one_of({Type::i64, Type::i64, Type::i32, Type::i32, Type::u32, Type::u64}); }

    Value any(Type type) {
        if (pick(4) == 0) {
            return code_.integer(type, pick(4) != 0 ? pick(12) - 3
                                                    : one_of<std::int64_t>({31, 32, 63, 255, INT32_MAX, INT32_MIN,
                                                                            UINT32_MAX, INT64_MAX, INT64_MIN}));
        }
        const int age = pick(2) == 0 ? pick(visible_.size()) : pick(3);
        return code_.cast(type, visible_[visible_.size() - 1 - age]);
    }

    Value compute(Op op, Type type) {
        const Value left = any(type);
        return info(op).operand_count == 1 ? code_.compute(op, {left}) : code_.compute(op, {left, any(type)});
    }

    Value condition() {
        const Value test = compute(one_of({Op::less, Op::less_equal, Op::equal, Op::not_equal}), any_type());
        if (pick(4) != 0) return test;
        if (pick(3) == 0) return code_.compute(Op::bit_not, {test});
        return code_.compute(one_of({Op::bit_and, Op::bit_or, Op::bit_xor}), {test, condition()});
    }

    Value expression() {
        const Type type = any_type();
        if (pick(10) == 0)
            return code_.cast(one_of({Type::boolean, Type::i8, Type::u8, Type::i16, Type::f32}), any(type));
        if (pick(10) == 0) {
            const Value test = condition();
            const Value then = any(type);
            return code_.select(test, then, any(type));
        }
        return compute(
            one_of({Op::add,    Op::add,     Op::add,     Op::subtract,   Op::subtract,    Op::multiply, Op::multiply,
                    Op::divide, Op::modulo,  Op::negate,  Op::abs,        Op::min,         Op::max,      Op::bit_and,
                    Op::bit_or, Op::bit_xor, Op::bit_not, Op::shift_left, Op::shift_right, Op::popcount}),
            type);
    }

    Access access() { return {.buffer = static_cast<std::uint32_t>(pick(3)), .alignment = 8, .scale = 8}; }
    Value element(Value column) { return code_.compute(Op::add, {first_, code_.cast(Type::i64, column)}); }
    void store(Value column, Value value) {
        const Value index = element(column);
        code_.access(Op::store, Type::i64, access(), {index, code_.cast(Type::i64, value)});
    }

    /// A load or a store near a column from 0 to 15.
    void touch(Value column) {
        const Type type = code_.type_of(column);
        if (pick(2) == 0) column = code_.compute(Op::multiply, {column, code_.integer(type, 2)});
        column = code_.compute(Op::add, {column, code_.integer(type, 4 + pick(3))});
        if (pick(2) == 0) return store(column, any(Type::i64));
        const Value index = element(column);
        visible_.push_back(code_.access(Op::load, Type::i64, access(), {index}));
    }

    std::uint32_t new_slots() { return std::exchange(kernel_.slot_count, kernel_.slot_count + variables_.size()); }
    void feed(std::uint32_t slots) {
        for (const Value variable : variables_) code_.feed(slots++, variable);
    }
    void merge(std::uint32_t slots) {
        for (Value& variable : variables_) visible_.push_back(variable = code_.phi(slots++, code_.type_of(variable)));
    }
    void leave(Target target) {
        feed(target.slots);
        code_.emit(Op::leave, Type::none, {target.region});
    }

    /// Statements whose values are not visible afterwards, and then an edge: to `slots`, or out of some region.
    void arm(int depth, std::uint32_t slots, Value column = no_value) {
        const std::size_t visible = visible_.size();
        const Variables before = variables_;
        if (column != no_value) touch(column);
        statements(depth + 1, pick(6));
        if (!targets_.empty() && pick(4) == 0) {
            leave(targets_[pick(targets_.size())]);
        } else if (pick(30) == 0) {
            code_.emit(Op::exit);
        } else {
            feed(slots);
        }
        visible_.resize(visible);
        variables_ = before;
    }

    void branch(int depth, Value test, Value column = no_value) {
        const std::uint32_t slots = new_slots();
        code_.emit(Op::begin_if, Type::none, {test});
        arm(depth, slots, column);
        code_.emit(Op::begin_else);
        arm(depth, slots);
        code_.emit(Op::end);
        merge(slots);
    }

    void block(int depth) {
        const Target target{code_.emit(Op::begin_block), new_slots()};
        targets_.push_back(target);
        arm(depth, target.slots);
        targets_.pop_back();
        code_.emit(Op::end);
        merge(target.slots);
    }

    void loop(int depth) {
        const Type type = any_type();
        const auto small = [&] {
            const Value limit = code_.integer(type, pick(8));
            return pick(2) == 0 ? limit : code_.compute(Op::bit_and, {any(type), limit});
        };
        const bool down = is_signed(type) && pick(3) == 0;
        const Value start = small();
        const Value bound = small();
        const std::uint32_t head = new_slots();
        const std::uint32_t counting = code_.new_slot();
        const std::size_t visible = visible_.size();
        feed(head);
        code_.feed(counting, start);
        const Target target{code_.emit(Op::begin_loop), new_slots()};
        merge(head);
        const Value counter = code_.phi(counting, type);
        visible_.push_back(counter);
        code_.emit(Op::begin_if, Type::none,
                   {code_.compute(Op::less, {down ? bound : counter, down ? counter : bound})});
        code_.emit(Op::begin_else);
        leave(target);
        code_.emit(Op::end);
        targets_.push_back(target);
        if (pick(2) == 0) touch(counter);
        block(depth);
        targets_.pop_back();
        const Value next = code_.compute(down ? Op::subtract : Op::add, {counter, code_.integer(type, 1 + pick(2))});
        feed(head);
        code_.feed(counting, next);
        code_.emit(Op::end);
        visible_.resize(visible);
        merge(target.slots);
    }

    void statements(int depth, int count) {
        for (; count > 0; --count) {
            const Type type = any_type();
            switch (pick(depth < 3 ? 12 : 8)) {
            case 0: {
                const Value value = any(type);
                touch(code_.compute(Op::bit_and, {value, code_.integer(type, one_of({0, 1, 15}))}));
                break;
            }
            case 1:
            case 2:
            case 3: {
                Value& variable = variables_[pick(variables_.size())];
                visible_.push_back(variable = code_.cast(code_.type_of(variable), expression()));
                break;
            }
            case 8: branch(depth, condition()); break;
            case 9: {
                const Value column = any(type);
                const Value above = code_.compute(Op::less_equal, {code_.integer(type, 0), column});
                const Value below = code_.compute(Op::less, {column, code_.integer(type, 16)});
                branch(depth, code_.compute(Op::bit_and, {above, below}), column);
                break;
            }
            case 10: loop(depth); break;
            case 11: block(depth); break;
            default: visible_.push_back(expression());
            }
        }
    }

    std::mt19937_64 random_;
    Kernel kernel_;
    Builder code_;
    Value first_ = no_value;
    std::vector<Value> visible_;
    Variables variables_{};
    std::vector<Target> targets_;
};

/// Gives an operation that breaks its `no_overflow` a wrong value, which is harmless only if nothing uses it.
void spoil_overflows(Kernel& kernel) {
    Rewriter out(kernel);
    for (Value value = 0; value < out.old().size(); ++value) {
        const Instruction old = out.translate(value);
        const Value result = out.keep(value);
        if (!std::exchange(kernel.code.back().no_overflow, false)) continue;
        const auto real = [&](Value integer) { return out.cast(Type::f64, integer); };
        const Value exact = out.compute(old.op, {real(old.operands[0]), real(old.operands[1])});
        const Value error = out.compute(Op::abs, {out.compute(Op::subtract, {exact, real(result)})});
        const Value wrapped = out.compute(Op::less, {real(out.integer(Type::i32, INT32_MAX)), error});
        out.map(value, out.select(wrapped, out.integer(old.type, 12345), result));
    }
}

/// What the interpreter leaves in two arrays, the second of which the kernel has under two names.
std::vector<std::int64_t> run(const Kernel& kernel, std::array<std::uint64_t, 2> words) {
    static const auto driver = std::move(backends::check::discover().drivers.front());
    static const auto stream = driver->make_stream();
    std::vector<std::int64_t> memory(2 * items * row);
    std::mt19937_64 random(words[0]);
    for (std::int64_t& element : memory) element = static_cast<std::int64_t>(random()) >> (random() % 64);

    std::vector<std::uint64_t> parameters;
    std::vector<backends::Pointer> buffers;
    parameters.reserve(kernel.parameters.size());
    buffers.reserve(kernel.buffers.size());
    for (const Parameter& parameter : kernel.parameters) parameters.push_back(words.at(parameter.source));
    for (const Buffer& buffer : kernel.buffers) buffers.push_back({&memory[buffer.source == 0 ? 0 : items * row]});
    const auto program = driver->load(backends::compiler_of(*driver).compile(kernel));
    const Source source{.name = "random", .sites = {{"random.cpp", 1}}, .messages = {}};
    stream->launch({program.get(), {items, 1, 1, 1, 1, 1}, parameters, buffers, &source});
    stream->finish();
    return memory;
}

} // namespace

TEST_CASE("optimising a random kernel changes none of its results") {
    const char* asked = std::getenv("LAMBENT_TEST_ROUNDS");
    const std::uint64_t rounds = asked == nullptr ? 400 : std::stoull(asked);
    std::size_t size_before = 0;
    std::size_t size_after = 0;
    for (std::uint64_t seed = 0; seed < rounds; ++seed) {
        CAPTURE(seed);
        const Kernel before = RandomKernel(seed).kernel();
        verify(before, "making it");
        Kernel after = before;
        optimize(after);
        size_before += before.code.size();
        size_after += after.code.size();
        spoil_overflows(after);
        for (const std::array<std::uint64_t, 2> words :
             {std::array<std::uint64_t, 2>{seed % 9, seed % 7}, {small_limit - (seed % 2), 0x7fffffff + (seed % 3)}}) {
            if (run(before, words) != run(after, words)) FAIL(print(before), "\nbecame\n", print(after));
        }
    }
    CHECK(size_after < size_before / 2);
}

TEST_CASE("a chain of 100,000 operations is optimised without running out of stack") {
    Kernel kernel = parse("kernel \"\" rank=1 small_extent\nbuffer 0 global small\n%0 = item_index i64 axis=0");
    Builder code(kernel);
    Value value = 0;
    for (int step = 0; step < 100'000; ++step) value = code.compute(step % 2 == 0 ? Op::add : Op::bit_xor, {value, 0});
    code.access(Op::store, Type::i64, {.alignment = 8, .scale = 8}, {value, 0});
    optimize(kernel);
    CHECK(kernel.code.size() > 100'000);
    CHECK(kernel[kernel.code.back().operands[0]].type == Type::i32);
}
