#include "jit/src/passes/derivatives/checkpoints.hpp"

#include <algorithm>
#include <bit>

namespace lambent::jit::derivatives {
namespace {

/// The bytes to aim for, for the window and again for the checkpoints. A GPU has them for each of its threads.
constexpr std::int64_t room = 1024;

std::int64_t bytes_of(const LoopState& state) {
    std::int64_t bytes = 0;
    for (const auto& [variable, type] : state.values) bytes += size_of(type);
    for (const Words& buffer : state.buffers) bytes += buffer.bytes();
    return bytes;
}

/// A power of two, so that launches of many sizes share one kernel.
std::int64_t width_for(std::int64_t rounds) { return std::bit_ceil<std::uint64_t>(rounds); }

/// How many of `windows` to pass before the next checkpoint, when there are so many besides the one just behind.
/// Any answer from 1 up is right, so floats will do.
Value stride_for(Builder& out, Value windows, Value spare) {
    const Variable reach(out, Type::f32), stride(out, Type::f32), passes(out, Type::f32);
    const Value one = real_constant(out, Type::f32, 1), goal = out.cast(Type::f32, windows);
    const Value checkpoints = out.compute(Op::add, {out.cast(Type::f32, spare), one});
    reach.write(one);
    stride.write(one);
    repeat_while(
        out, [&] { return out.compute(Op::less, {reach.read(), goal}); },
        [&] {
            stride.write(reach.read());
            passes.write(out.compute(Op::add, {passes.read(), one}));
            const Value grown =
                out.compute(Op::multiply, {reach.read(), out.compute(Op::add, {checkpoints, passes.read()})});
            reach.write(out.compute(Op::divide, {grown, passes.read()}));
        });
    return out.cast(Type::i64, stride.read());
}

} // namespace

Shelf::Shelf(Builder& out, LoopState state, std::int64_t count) : out_(out), state_(std::move(state)) {
    for (const auto& [variable, type] : state_.values) {
        const Type stored = type == Type::boolean ? Type::u8 : type;
        // One place alone would be taken for a Variable.
        values_.push_back(Words{0, stored, 1}.make_room(out, std::max<std::int64_t>(count, 2)));
    }
    for (const Words& buffer : state_.buffers) buffers_.push_back(buffer.make_room(out, count));
}

void Shelf::put(Value place) const {
    for (std::size_t k = 0; k < values_.size(); ++k) {
        const Value value = out_.cast(values_[k].type, state_.values[k].first.read());
        out_.access(Op::store, values_[k].type, values_[k].access(), {place, value});
    }
    for (std::size_t k = 0; k < buffers_.size(); ++k) copy_words(out_, buffers_[k], place, state_.buffers[k], no_value);
}

void Shelf::take(Value place) const {
    for (std::size_t k = 0; k < values_.size(); ++k) {
        const auto& [variable, type] = state_.values[k];
        variable.write(out_.cast(type, out_.access(Op::load, values_[k].type, values_[k].access(), {place})));
    }
    for (std::size_t k = 0; k < buffers_.size(); ++k) copy_words(out_, state_.buffers[k], no_value, buffers_[k], place);
}

Rewinder::Rewinder(Builder& out, const LoopState& state, std::optional<std::int64_t> most_rounds)
    : out_(out), state_(state), bytes_(bytes_of(state)),
      holds_all_(bytes_ == 0 || (most_rounds && width_for(*most_rounds) <= 2 * room / bytes_)),
      width_(holds_all_ ? width_for(most_rounds.value_or(1))
                        : std::bit_floor<std::uint64_t>(std::clamp<std::int64_t>(room / bytes_, 1, 64))),
      window_(out, state, width_) {}

Value Rewinder::place_of(Value round) const {
    return compute_with(out_, Op::bit_and, out_.cast(Type::i32, round), width_ - 1);
}

void Rewinder::note(Value round) {
    window_.put(place_of(round));
    is_noted_ = true;
}

void Rewinder::fill_window(Value first, Value end, const Round& advance) const {
    for_each(out_, first, end, [&](Value round) {
        window_.put(place_of(round));
        advance(round);
    });
}

void Rewinder::empty_window(Value first, Value end, const Round& visit) const {
    for_each_backwards(out_, first, end, [&](Value round) {
        window_.take(place_of(round));
        visit(round);
    });
}

void Rewinder::visit_backwards(Value rounds, const Round& advance, const Round& visit) const {
    if (!holds_all_) return visit_from_checkpoints(rounds, advance, visit);
    const Value zero = out_.integer(Type::i64, 0);
    if (bytes_ > 0 && !is_noted_) {
        const Value last = compute_with(out_, Op::add, rounds, -1);
        fill_window(zero, last, advance);
        window_.put(place_of(last));
    }
    empty_window(zero, rounds, visit);
}

void Rewinder::visit_from_checkpoints(Value rounds, const Round& advance, const Round& visit) const {
    Builder& out = out_;
    const Value zero = out.integer(Type::i64, 0);
    const std::int64_t count = std::clamp<std::int64_t>(room / bytes_, 6, 32);
    const Shelf checkpoints(out, state_, count);
    const Access positions = Words{0, Type::i64, 1}.make_room(out, count).access();
    const auto plus = [&](Value value, std::int64_t number) { return compute_with(out, Op::add, value, number); };
    const auto first_of = [&](Value number) { return compute_with(out, Op::multiply, number, width_); };

    const Variable top(out, Type::i32);
    const auto position = [&] { return out.access(Op::load, Type::i64, positions, {top.read()}); };
    const auto keep = [&](Value number) {
        out.access(Op::store, Type::i64, positions, {top.read(), number});
        checkpoints.put(top.read());
    };
    const auto reach = [&](Value goal, Value end) {
        top.write(out.select(out.compute(Op::less, {goal, position()}), plus(top.read(), -1), top.read()));
        checkpoints.take(top.read());
        const Variable mark(out, Type::i64);
        mark.write(position());
        for_each(out, position(), plus(goal, 1), [&](Value number) {
            const Value is_marked = out.compute(Op::equal, {number, mark.read()});
            when(out, out.compute(Op::bit_and, {is_marked, out.compute(Op::less, {number, goal})}), [&] {
                when(out, out.compute(Op::less, {position(), number}), [&] {
                    top.write(plus(top.read(), 1));
                    keep(number);
                });
                const Value spare = out.compute(Op::subtract, {out.integer(Type::i32, count - 1), top.read()});
                const Value stride = stride_for(out, plus(out.compute(Op::subtract, {goal, number}), 1), spare);
                mark.write(
                    out.select(compute_with(out, Op::equal, spare, 0), goal, out.compute(Op::add, {number, stride})));
            });
            // The last round need not be passed, and may be one that leaves the loop.
            fill_window(first_of(number), out.compute(Op::min, {first_of(plus(number, 1)), plus(end, -1)}), advance);
        });
        window_.put(place_of(plus(end, -1)));
    };
    keep(zero);
    const Value windows =
        compute_with(out, Op::shift_right, plus(rounds, width_ - 1), std::countr_zero<std::uint64_t>(width_));
    for_each_backwards(out, zero, windows, [&](Value goal) {
        const Value end = out.compute(Op::min, {rounds, first_of(plus(goal, 1))});
        const Value is_lost = is_noted_ ? out.compute(Op::less, {end, rounds}) : out.constant(Type::boolean, 1);
        when(out, is_lost, [&] { reach(goal, end); });
        empty_window(first_of(goal), end, visit);
    });
}

} // namespace lambent::jit::derivatives
