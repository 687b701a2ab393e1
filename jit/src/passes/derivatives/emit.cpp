#include "jit/src/passes/derivatives/emit.hpp"

#include "jit/src/passes/derivatives/addresses.hpp"
#include "jit/src/passes/passes.hpp"
#include "jit/src/verify.hpp"

#include <bit>
#include <set>

namespace lambent::jit::derivatives {

Value real_constant(Builder& out, Type type, double value) {
    return out.constant(type, type == Type::f64 ? std::bit_cast<std::uint64_t>(value)
                                                : std::bit_cast<std::uint32_t>(static_cast<float>(value)));
}

void when(Builder& out, Value condition, const Emit& body) {
    out.emit(Op::begin_if, Type::none, {condition});
    body();
    out.emit(Op::end);
}

void repeat_while(Builder& out, const std::function<Value()>& condition, const Emit& body) {
    const Value loop = out.emit(Op::begin_loop, Type::none, {}, sure_to_end);
    when(out, out.compute(Op::bit_not, {condition()}), [&] { out.emit(Op::leave, Type::none, {loop}); });
    body();
    out.emit(Op::end);
}

void for_each(Builder& out, Value begin, Value end, const std::function<void(Value)>& body) {
    const Type type = out.type_of(begin);
    const Variable counter(out, type);
    counter.write(begin);
    repeat_while(
        out, [&] { return out.compute(Op::less, {counter.read(), end}); },
        [&] {
            body(counter.read());
            counter.write(without_overflow(out, Op::add, counter.read(), out.integer(type, 1)));
        });
}

void for_each_backwards(Builder& out, Value begin, Value end, const std::function<void(Value)>& body) {
    const Type type = out.type_of(begin);
    const Variable counter(out, type);
    counter.write(end);
    repeat_while(
        out, [&] { return out.compute(Op::less, {begin, counter.read()}); },
        [&] {
            counter.write(without_overflow(out, Op::add, counter.read(), out.integer(type, -1)));
            body(counter.read());
        });
}

void add_plainly(Builder& out, const Instruction& sum, Value index, Value term) {
    const Value before = out.access(Op::load, sum.type, sum.access, {index});
    out.access(Op::store, sum.type, sum.access, {index, out.compute(Op::add, {before, term})});
}

Words Words::of(const Kernel& kernel, std::uint32_t buffer) {
    std::set<Type> types;
    for (const Instruction& instruction : kernel.code) {
        if (instruction.op == Op::load && instruction.access.buffer == buffer) types.insert(instruction.type);
    }
    const std::int64_t bytes = kernel.buffers[buffer].bytes;
    Type type = types.size() == 1 ? *types.begin() : Type::u32;
    if (bytes % size_of(type) != 0) type = Type::u8;
    return {buffer, type, bytes / size_of(type)};
}

Access Words::access() const {
    return {.buffer = buffer, .alignment = static_cast<std::uint32_t>(size_of(type)), .scale = size_of(type)};
}

Words Words::make_room(Builder& out, std::int64_t copies) const {
    constexpr std::uint32_t widest_access = 16;
    const std::uint32_t room = add_array(out.kernel(), Space::local, type, count * copies).buffer;
    out.kernel().buffers[room].alignment = widest_access;
    return {room, type, count};
}

void fill_with_zeros(Builder& out, const Words& words) {
    for_each(out, out.integer(Type::i32, 0), out.integer(Type::i32, words.count), [&](Value word) {
        out.access(Op::store, words.type, words.access(), {word, out.constant(words.type, 0)});
    });
}

void copy_words(Builder& out, const Words& to, Value to_place, const Words& from, Value from_place) {
    const Value count = out.integer(Type::i32, from.count);
    for_each(out, out.integer(Type::i32, 0), count, [&](Value word) {
        const auto within = [&](Value place) {
            if (place == no_value) return word;
            return without_overflow(out, Op::add, without_overflow(out, Op::multiply, place, count), word);
        };
        const Value value = out.access(Op::load, from.type, from.access(), {within(from_place)});
        out.access(Op::store, to.type, to.access(), {within(to_place), value});
    });
}

void tidy(Kernel& kernel) {
    verify_if_asked(kernel, "pull_back");
    LAMBENT_RUN(promote_variables, kernel);
    LAMBENT_RUN(remove_trivial_phis, kernel);
    LAMBENT_RUN(simplify, kernel);
    LAMBENT_RUN(place_addresses, kernel);
}

} // namespace lambent::jit::derivatives
