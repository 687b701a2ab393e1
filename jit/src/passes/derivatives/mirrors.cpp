#include "jit/src/passes/derivatives/mirrors.hpp"

#include "jit/src/passes/derivatives/emit.hpp"
#include "jit/src/waits.hpp"

#include <algorithm>

namespace lambent::jit::derivatives {

Mirrors::Mirrors(Rewriter& out, const Activity& activity) : out_(out), activity_(activity) {
    std::vector<Buffer>& buffers = out.kernel().buffers;
    const auto add = [&](std::uint32_t buffer, Part part) {
        Buffer twin = buffers[buffer];
        if (twin.space == Space::global) twin.source = source_for(part, twin.source);
        buffers.push_back(std::move(twin));
        return static_cast<std::uint32_t>(buffers.size() - 1);
    };
    for (const auto& [group, accesses] : activity.traffic.accesses()) {
        for (const Value access : activity.working(group, activity.span)) {
            const Op op = activity.kernel[access].op;
            const std::uint32_t buffer = activity.kernel[access].access.buffer;
            const Space space = buffers[buffer].space;
            if ((op == Op::atomic_min || op == Op::atomic_max) && !results_.contains(buffer))
                results_[buffer] = space == Space::global ? add(buffer, Part::after) : buffer;
            if (mirrors_.contains(buffer)) continue;
            mirrors_[buffer] = add(buffer, Part::adjoint);
            if (space != Space::local) continue;
            Words mirror = Words::of(activity.kernel, buffer);
            mirror.buffer = mirrors_[buffer];
            fill_with_zeros(out, mirror);
        }
    }
}

Value Mirrors::mirrored(Op op, Value access, Type type, Value operand) const {
    const Instruction instruction = out_.translate(access);
    Access where = instruction.access;
    where.buffer = mirrors_.at(where.buffer);
    return out_.access(op, type, where, {instruction.operands[0], operand});
}

void Mirrors::prepare(Value store) const {
    const Type type = accessed_type(activity_.kernel, activity_.kernel[store]);
    const bool is_owned = activity_.is_owned(activity_.traffic.group(store));
    mirrored(is_owned ? Op::store : Op::atomic_store, store, type, out_.constant(type, 0));
}

void Mirrors::reverse_read(Value read, Value gradient) const {
    const Type type = activity_.kernel[read].type;
    if (activity_.is_owned(activity_.traffic.group(read)))
        mirrored(Op::store, read, type, out_.compute(Op::add, {mirrored(Op::load, read, type), gradient}));
    else
        mirrored(Op::atomic_add, read, type, gradient);
}

/// Threads may store the same value to one element, or tie for its maximum. Only one of them gets the gradient.
Value Mirrors::take(Value write) const {
    const Type type = accessed_type(activity_.kernel, activity_.kernel[write]), bits = bits_type(type);
    return reinterpret(out_, type, mirrored(Op::atomic_exchange, write, bits, out_.constant(bits, 0)));
}

/// Whether a thread comes to the element of an owned write only there and once, of the accesses that count.
bool Mirrors::is_alone(Value write, const std::function<bool(Value)>& counts) const {
    constexpr std::size_t most_compared = 128;
    const Traffic& traffic = activity_.traffic;
    std::vector<Value> others = activity_.working(traffic.group(write), activity_.span);
    std::erase_if(others, [&](Value other) { return !counts(other) || !traffic.meets(write, traffic.fields(other)); });
    if (others.size() > most_compared) return false;
    for (Value region = activity_.regions.parent(write); region != no_value;
         region = activity_.regions.parent(region)) {
        if (activity_.kernel[region].op != Op::begin_loop) continue;
        const auto is_inside = [&](Value other) { return activity_.regions.contains(region, other); };
        if (!std::ranges::all_of(others, is_inside) || !activity_.owners.rounds_keep_apart(region, others))
            return false;
    }
    return std::ranges::all_of(others, [&](Value other) {
        return other == write || !traffic.may_run_both(std::min(write, other), std::max(write, other)) ||
               activity_.owners.differ(write, other);
    });
}

Value Mirrors::reverse_write(Value write) const {
    const Instruction& old = activity_.kernel[write];
    const Type type = accessed_type(activity_.kernel, old);
    const bool is_active = activity_.is_active(old.operands[1]);
    if (old.op == Op::atomic_add) return mirrored(Op::load, write, type);
    if (old.op != Op::store) {
        const Instruction instruction = out_.translate(write);
        Access where = instruction.access;
        where.buffer = results_.at(where.buffer);
        const Value winner = out_.access(Op::load, type, where, {instruction.operands[0]});
        const Value gradient = out_.branch(out_.compute(Op::equal, {winner, instruction.operands[1]}),
                                           out_.constant(type, 0), [&] { return take(write); });
        return is_active ? gradient : no_value;
    }
    if (!activity_.is_owned(activity_.traffic.group(write))) {
        if (is_active) return take(write);
        prepare(write);
        return no_value;
    }
    const Value gradient = is_active ? mirrored(Op::load, write, type) : no_value;
    // Nobody asks for the gradient by what an array held before anything in it varied.
    const Givens::Array* array = array_given(activity_.kernel.buffers[old.access.buffer], activity_.givens);
    const auto may_precede = [&](Value other) { return other < activity_.traffic.reach(write).end; };
    if (array == nullptr || !array->varied.empty() || !is_alone(write, may_precede)) prepare(write);
    return gradient;
}

bool Mirrors::only_reads_results() const {
    const Traffic& traffic = activity_.traffic;
    return std::ranges::all_of(traffic.accesses(), [&](const auto& entry) {
        const std::vector<Value> accesses = activity_.working(entry.first, activity_.span);
        const auto has = [&](Op op) { return [this, op](Value access) { return activity_.kernel[access].op == op; }; };
        if (accesses.empty() || traffic.space(accesses.front()) == Space::local) return true;
        if (std::ranges::all_of(accesses, has(Op::load)) || std::ranges::all_of(accesses, has(Op::atomic_add)))
            return true;
        const auto writes = [this](Value access) { return is_write(activity_.kernel[access].op); };
        return activity_.is_owned(entry.first) && std::ranges::all_of(accesses, [&](Value access) {
                   return has(Op::load)(access) ? !traffic.is_preceded(access)
                                                : has(Op::store)(access) && is_alone(access, writes);
               });
    });
}

/// Each lane asks all the others in turn whether they read from it.
Value Mirrors::from_any_lane(const Instruction& shuffle, Value gradient, Value lane, Value live) const {
    Value source = shuffle.operands[1];
    if (shuffle.op == Op::shuffle_xor) source = out_.compute(Op::bit_xor, {lane, source});
    if (shuffle.op == Op::shuffle_up || shuffle.op == Op::shuffle_down) {
        source = out_.compute(shuffle.op == Op::shuffle_up ? Op::subtract : Op::add, {lane, source});
        source = out_.select(compute_with(out_, Op::less, out_.cast(Type::u32, source), warp_size), source, lane);
    }
    const Variable total(out_, shuffle.type);
    for_each(out_, out_.integer(Type::i32, 0), out_.integer(Type::i32, warp_size), [&](Value other) {
        const Value bit = compute_with(out_, Op::bit_and, out_.compute(Op::shift_right, {live, other}), 1);
        const Value reads_this = out_.compute(Op::equal, {out_.compute(Op::shuffle, {source, other}), lane});
        const Value added = out_.compute(Op::add, {total.read(), out_.compute(Op::shuffle, {gradient, other})});
        const Value is_live = compute_with(out_, Op::not_equal, bit, 0);
        total.write(out_.select(is_live, out_.select(reads_this, added, total.read()), total.read()));
    });
    return total.read();
}

Value Mirrors::reverse_shuffle(Value shuffle, Value gradient) {
    if (!divergence_) divergence_ = find_divergence(activity_.kernel);
    const Instruction instruction = out_.translate(shuffle);
    const Value amount = instruction.operands[1], zero = out_.constant(instruction.type, 0);
    const Value lane = compute_with(out_, Op::bit_and, thread_number(out_), warp_size - 1);
    // In a whole kernel, threads that would have exited still come to every meeting.
    const bool all_live = activity_.is_whole() && activity_.kernel.block_threads() % warp_size == 0;
    const Value live = all_live
                           ? out_.integer(Type::i32, -1)
                           : out_.cast(Type::i32, out_.emit(Op::ballot, Type::u32, {out_.constant(Type::boolean, 1)}));
    if (instruction.op == Op::shuffle || divergence_->varies(activity_.kernel[shuffle].operands[1]))
        return from_any_lane(instruction, gradient, lane, live);

    const auto is_lane = [&](Value number) {
        return compute_with(out_, Op::less, out_.cast(Type::u32, number), warp_size);
    };
    const auto from = [&](Op op, Value reader) {
        const Value bit = compute_with(out_, Op::bit_and, out_.compute(Op::shift_right, {live, reader}), 1);
        const Value exists = out_.compute(Op::bit_and, {is_lane(reader), compute_with(out_, Op::not_equal, bit, 0)});
        return out_.select(exists, out_.compute(op, {gradient, amount}), zero);
    };
    if (instruction.op == Op::shuffle_xor) return from(Op::shuffle_xor, out_.compute(Op::bit_xor, {lane, amount}));
    const Value below = out_.compute(Op::subtract, {lane, amount}), above = out_.compute(Op::add, {lane, amount});
    const bool went_up = instruction.op == Op::shuffle_up;
    const Value kept = out_.select(is_lane(went_up ? below : above), zero, gradient);
    return out_.compute(Op::add, {kept, went_up ? from(Op::shuffle_down, above) : from(Op::shuffle_up, below)});
}

} // namespace lambent::jit::derivatives
