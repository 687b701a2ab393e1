#include "jit/src/passes/expand.hpp"
#include "jit/src/passes/expand_support.hpp"

#include <algorithm>

namespace lambent::jit {
namespace {

/// The lane that a relative shuffle reads.
Value source_lane(Builder& out, Op op, Value distance) {
    const Value lane = compute_with(out, Op::bit_and, thread_number(out), warp_size - 1);
    if (op == Op::shuffle_xor) return out.compute(Op::bit_xor, {lane, distance});
    const Value other = out.compute(op == Op::shuffle_up ? Op::subtract : Op::add, {lane, distance});
    return out.select(compute_with(out, Op::less, out.cast(Type::u32, other), warp_size), other, lane);
}

/// Passes values between lanes: each thread writes its own place in shared memory, and reads after a barrier.
///
/// Each array has two halves, which successive exchanges take in turn. A half is written again only after the next
/// exchange's barrier, and so after every read of it: one barrier for each exchange is enough.
class Exchange {
public:
    explicit Exchange(Rewriter& out)
        : out_(out), threads_(out.kernel().block_threads()), half_((threads_ + warp_size - 1) / warp_size * warp_size),
          thread_(thread_number(out)), first_of_warp_(compute_with(out, Op::bit_and, thread_, -warp_size)),
          turn_(out, Type::i32) {
        bool votes = false;
        for (const Instruction& instruction : out.old()) {
            votes |= instruction.op == Op::ballot;
            if (instruction.op == Op::shuffle && size_of(instruction.type) > size_of(widest_)) {
                widest_ = bits_type(instruction.type);
            }
        }
        if (widest_ != Type::none) values_ = add_array(out.kernel(), Space::shared, widest_, 2 * half_);
        if (votes) {
            votes_ = add_array(out.kernel(), Space::shared, Type::u8, 2 * half_);
            clear_absent_votes();
        }
    }

    Value shuffle(Value value, Value lane) {
        const Type type = out_.type_of(value);
        const Value start = publish(values_, out_.cast(widest_, reinterpret(out_, bits_type(type), value)));
        // A thread that is only passing through may name any lane, and a live one may name an absent lane.
        Value source = out_.compute(Op::bit_or, {first_of_warp_, compute_with(out_, Op::bit_and, lane, warp_size - 1)});
        if (threads_ != half_) source = compute_with(out_, Op::min, source, threads_ - 1);
        const Value bits = out_.access(Op::load, widest_, values_, {out_.compute(Op::add, {start, source})});
        return reinterpret(out_, type, out_.cast(bits_type(type), bits));
    }

    Value ballot(Value condition) {
        // Multiplying by this gathers the low bits of a u64's eight bytes in its top byte.
        constexpr std::int64_t gather = 0x0102040810204080;
        const Value first = out_.compute(Op::add, {publish(votes_, out_.cast(Type::u8, condition)), first_of_warp_});
        Value mask = out_.constant(Type::u32, 0);
        for (int lane = 0; lane < std::min(threads_, warp_size); lane += 8) {
            const Access eight{.buffer = votes_.buffer, .alignment = 8, .scale = 1, .offset = lane};
            const Value product =
                compute_with(out_, Op::multiply, out_.access(Op::load, Type::u64, eight, {first}), gather);
            const Value bits = out_.cast(Type::u32, compute_with(out_, Op::shift_right, product, 56));
            mask = out_.compute(Op::bit_or, {mask, compute_with(out_, Op::shift_left, bits, lane)});
        }
        return mask;
    }

private:
    /// Stores this thread's value and waits for the others. Gives the index of the half that holds them.
    Value publish(const Access& array, Value value) {
        const Value start = turn_.read();
        turn_.write(compute_with(out_, Op::bit_xor, start, half_));
        out_.access(Op::store, out_.type_of(value), array, {out_.compute(Op::add, {start, thread_}), value});
        out_.emit(Op::barrier);
        return start;
    }

    void clear_absent_votes() {
        for (int absent = threads_; absent < half_; absent += threads_) {
            const Value place = compute_with(out_, Op::add, thread_, absent);
            out_.emit(Op::begin_if, Type::none, {compute_with(out_, Op::less, place, half_)});
            for (const int start : {0, half_}) {
                Access half = votes_;
                half.offset = start;
                out_.access(Op::store, Type::u8, half, {place, out_.constant(Type::u8, 0)});
            }
            out_.emit(Op::end);
        }
    }

    Rewriter& out_;
    int threads_, half_;
    Value thread_, first_of_warp_;
    Variable turn_;
    Type widest_ = Type::none;
    Access values_, votes_;
};

} // namespace

void expand_relative_shuffles(Kernel& kernel) {
    Rewriter out(kernel);
    for (Value value = 0; value < out.old().size(); ++value) {
        Instruction instruction = out.translate(value);
        if (info(instruction.op).typing == Typing::shuffle && instruction.op != Op::shuffle) {
            instruction.operands[1] = source_lane(out, instruction.op, instruction.operands[1]);
            instruction.op = Op::shuffle;
        }
        out.map(value, out.append(instruction));
    }
}

void expand_warp_operations(Kernel& kernel) {
    unify_control_flow(kernel, Unify::warps);
    expand_relative_shuffles(kernel);

    Rewriter out(kernel);
    Exchange exchange(out);
    for (Value value = 0; value < out.old().size(); ++value) {
        const Instruction instruction = out.translate(value);
        switch (instruction.op) {
        case Op::shuffle: out.map(value, exchange.shuffle(instruction.operands[0], instruction.operands[1])); break;
        case Op::ballot: out.map(value, exchange.ballot(instruction.operands[0])); break;
        case Op::warp_barrier: out.emit(Op::barrier); break;
        default: out.keep(value);
        }
    }
}

} // namespace lambent::jit
