#include "backends/src/cpu/compiler/parts.hpp"

#include "backends/src/cpu/entry.hpp"
#include "jit/src/llvm/arithmetic.hpp"

namespace lambent::backends::cpu {
namespace {

using jit::Op;

constexpr auto relaxed = llvm::AtomicOrdering::Monotonic;

llvm::AtomicRMWInst::BinOp integer_update(Op op) {
    using Update = llvm::AtomicRMWInst;
    switch (op) {
    case Op::atomic_add: return Update::Add;
    case Op::atomic_and: return Update::And;
    case Op::atomic_or: return Update::Or;
    case Op::atomic_xor: return Update::Xor;
    default: return Update::Xchg;
    }
}

class Atomic : public Access {
public:
    Atomic(Emitter& packet, jit::Value value, const Base& base)
        : Access(packet, value, base), op_(instruction_.op), element_(packet.scalar_type(type_)),
          vector_(packet.vector_of(element_)), size_(jit::size_of(type_)),
          placement_(packet.plan.placements[instruction_.access.buffer]) {}

    llvm::Value* perform(const Addresses& at) {
        llvm::SmallVector<llvm::Value*> operands;
        for (const jit::Value input : instruction_.inputs().subspan(1)) {
            operands.push_back(packet_.scalar_or_vector(input));
        }
        const bool used = packet_.plan.used[value_];
        if (width_ == 1 || (at.is_single() && op_ == Op::atomic_load)) {
            llvm::Value* one = perform_one(at.base, operands);
            return one == nullptr || packet_.shape(value_).is_uniform() ? one : packet_.splat(one);
        }
        if (at.is_single() && op_ == Op::atomic_store) {
            llvm::Value* values = packet_.vector(instruction_.operands[1]);
            return perform_one(at.base, code_.CreateExtractElement(values, packet_.last_lane()));
        }
        if (at.is_single() && combines() && !used) return reduce_and_update(at.base);
        if (at.is_single() && op_ == Op::atomic_add && jit::is_integer(type_)) return scan_and_add(at.base);

        llvm::Type* result = used ? element_ : nullptr;
        const auto one = [&](llvm::Value* address, Operands own) { return perform_one(address, own); };
        const auto by_lane = [&] { return in_loop(at, operands, result, one); };
        if (at.is_run_of(size_) && combines() && is_scratch()) return update_run(at.base);
        if (at.is_run_of(size_) && has_tally()) {
            const auto in_tally = [&] {
                update_run(tallied(at.base));
                return nullptr;
            };
            return packet_.usually(is_tallied(at.base, width_), in_tally, by_lane);
        }
        return packet_.is_full() && is_scratch() ? unrolled(at, operands, result, one) : by_lane();
    }

    void open_tally() {
        for_each_line([&](llvm::Value* address) {
            tagged(code_.CreateAlignedStore(empty_line(), tallied(address), alignment_));
        });
    }

    void close_tally() {
        for_each_line([&](llvm::Value* address) {
            llvm::Value* empty = empty_line();
            llvm::Value* line = tagged(code_.CreateAlignedLoad(empty->getType(), tallied(address), alignment_));
            llvm::Value* used =
                code_.CreateBitCast(code_.CreateICmpNE(line, empty), code_.getIntNTy(cache_line / size_));
            llvm::BasicBlock* before = code_.GetInsertBlock();
            llvm::BasicBlock* apply = packet_.new_block();
            llvm::BasicBlock* after = packet_.new_block();
            code_.CreateCondBr(code_.CreateIsNull(used), after, apply);
            code_.SetInsertPoint(apply);
            llvm::PHINode* left = code_.CreatePHI(used->getType(), 2);
            llvm::Value* place = code_.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, left, code_.getTrue());
            llvm::Value* to = advance(address, place, size_);
            llvm::Value* total = tagged(code_.CreateAlignedLoad(element_, tallied(to), alignment_));
            perform_atomically(to, total);
            llvm::Value* rest =
                code_.CreateAnd(left, code_.CreateSub(left, llvm::ConstantInt::get(left->getType(), 1)));
            left->addIncoming(used, before);
            left->addIncoming(rest, code_.GetInsertBlock());
            code_.CreateCondBr(code_.CreateIsNull(rest), after, apply);
            code_.SetInsertPoint(after);
        });
    }

private:
    bool combines() const { return jit::is_combining(op_); }

    bool is_extreme() const { return op_ == Op::atomic_min || op_ == Op::atomic_max; }

    llvm::Value* combine(llvm::Value* old, llvm::Value* value) {
        const std::array operands{old, value};
        return jit::emit_arithmetic(code_, {.op = jit::combining_op(op_), .type = type_}, type_, operands);
    }

    /// The operand that changes nothing. Of the operations on reals, only addition has one.
    llvm::Constant* identity() const {
        if (jit::is_real(type_)) return llvm::ConstantFP::getNegativeZero(element_);
        const unsigned bits = 8 * size_;
        llvm::APInt value(bits, 0);
        if (op_ == Op::atomic_and || op_ == Op::atomic_min) value.setAllBits();
        if (jit::is_signed(type_) && is_extreme()) value.flipBit(bits - 1);
        return llvm::ConstantInt::get(element_, value);
    }

    llvm::Value* updated(llvm::Value* old, Operands operands) {
        if (op_ == Op::atomic_exchange) return operands[0];
        if (op_ != Op::atomic_compare_exchange) return combine(old, operands[0]);
        return code_.CreateSelect(code_.CreateICmpEQ(old, operands[0]), operands[1], old);
    }

    using Change = llvm::function_ref<llvm::Value*(llvm::Value*)>;

    /// Replaces the value at an address that no other thread can see by what `change` makes of it, and gives the old.
    llvm::Value* replace(llvm::Type* type, llvm::Value* address, Change change) {
        llvm::Value* old = tagged(code_.CreateAlignedLoad(type, address, alignment_));
        tagged(code_.CreateAlignedStore(change(old), address, alignment_));
        return old;
    }

    llvm::Value* replace_atomically(llvm::Value* address, Change change) {
        llvm::Type* bits = code_.getIntNTy(8 * size_);
        llvm::LoadInst* first = tagged(code_.CreateAlignedLoad(bits, address, alignment_));
        first->setAtomic(relaxed);
        llvm::BasicBlock* retry = packet_.new_block();
        code_.CreateBr(retry);
        code_.SetInsertPoint(retry);
        llvm::PHINode* seen = code_.CreatePHI(bits, 2);
        llvm::Value* old = code_.CreateBitCast(seen, element_);
        llvm::Value* wanted = code_.CreateBitCast(change(old), bits);
        llvm::BasicBlock* after = packet_.new_block();
        if (is_extreme()) {
            // Most leave the value as it is, and need not take its line from the other cores.
            llvm::BasicBlock* changes = packet_.new_block();
            code_.CreateCondBr(code_.CreateICmpEQ(wanted, seen), after, changes);
            code_.SetInsertPoint(changes);
        }
        llvm::Value* outcome = tagged(code_.CreateAtomicCmpXchg(address, seen, wanted, alignment_, relaxed, relaxed));
        seen->addIncoming(first, first->getParent());
        seen->addIncoming(code_.CreateExtractValue(outcome, 0), code_.GetInsertBlock());
        code_.CreateCondBr(code_.CreateExtractValue(outcome, 1), after, retry);
        code_.SetInsertPoint(after);
        return old;
    }

    /// The operation for one lane. A block runs on one thread, so its shared memory needs no atomic instruction.
    llvm::Value* perform_one(llvm::Value* address, Operands operands) {
        const auto ordering = is_scratch() ? llvm::AtomicOrdering::NotAtomic : relaxed;
        if (op_ == Op::atomic_load) {
            llvm::LoadInst* load = tagged(code_.CreateAlignedLoad(element_, address, alignment_));
            load->setAtomic(ordering);
            return load;
        }
        if (op_ == Op::atomic_store) {
            tagged(code_.CreateAlignedStore(operands[0], address, alignment_))->setAtomic(ordering);
            return nullptr;
        }
        const auto change = [&](llvm::Value* old) { return updated(old, operands); };
        if (is_scratch()) return replace(element_, address, change);
        if (!has_tally()) return perform_atomically(address, operands);
        const auto in_tally = [&] {
            replace(element_, tallied(address), change);
            return nullptr;
        };
        return packet_.usually(is_tallied(address, 1), in_tally, [&] { return perform_atomically(address, operands); });
    }

    llvm::Value* perform_atomically(llvm::Value* address, Operands operands) {
        if (jit::is_real(type_) || is_extreme()) {
            return replace_atomically(address, [&](llvm::Value* old) { return updated(old, operands); });
        }
        if (op_ != Op::atomic_compare_exchange) {
            return tagged(code_.CreateAtomicRMW(integer_update(op_), address, operands[0], alignment_, relaxed));
        }
        return code_.CreateExtractValue(
            tagged(code_.CreateAtomicCmpXchg(address, operands[0], operands[1], alignment_, relaxed, relaxed)), 0);
    }

    /// The operands, with a value that changes nothing in each inactive lane.
    llvm::Value* active_operands() {
        llvm::Value* values = packet_.vector(instruction_.operands[1]);
        if (packet_.is_full()) return values;
        const bool has_identity = jit::is_integer(type_) || op_ == Op::atomic_add;
        return packet_.blend(
            values,
            packet_.splat(has_identity ? identity() : code_.CreateExtractElement(values, packet_.first_lane())));
    }

    /// Lanes that all update one address, and ignore the result, take one operation between them.
    llvm::Value* reduce_and_update(llvm::Value* address) {
        llvm::Value* values = active_operands();
        if (op_ == Op::atomic_add && jit::is_real(type_) && packet_.kernel.math == Math::strict) {
            // The sum is taken in order, so that it is one that separate additions could give.
            const auto add = [&](llvm::Value* old) { return code_.CreateFAddReduce(old, values); };
            return is_scratch() ? replace(element_, address, add) : replace_atomically(address, add);
        }
        for (int half = width_ / 2; half > 0; half /= 2) {
            llvm::Value* low = packet_.slice(values, 0, half);
            values = combine(low, packet_.slice(values, half, half));
        }
        return perform_one(address, code_.CreateExtractElement(values, std::uint64_t{0}));
    }

    /// So do lanes that take tickets from one counter.
    llvm::Value* scan_and_add(llvm::Value* address) {
        llvm::Value* values = active_operands();
        llvm::Value* sums = values;
        for (int distance = 1; distance < width_; distance *= 2) {
            llvm::SmallVector<int> picks;
            for (int lane = 0; lane < width_; ++lane) picks.push_back(lane < distance ? width_ : lane - distance);
            sums = code_.CreateAdd(sums, code_.CreateShuffleVector(sums, llvm::Constant::getNullValue(vector_), picks));
        }
        llvm::Value* old = perform_one(address, code_.CreateExtractElement(sums, width_ - 1));
        return code_.CreateAdd(packet_.splat(old), code_.CreateSub(sums, values));
    }

    /// Neighbouring elements that no other thread can see.
    llvm::Value* update_run(llvm::Value* address) {
        llvm::Value* values = packet_.vector(instruction_.operands[1]);
        return replace(vector_, address, [&](llvm::Value* old) { return packet_.blend(combine(old, values), old); });
    }

    bool has_tally() const { return placement_.tallied != jit::no_value; }

    llvm::Value* offset_of(llvm::Value* address) {
        return code_.CreatePtrDiff(code_.getInt8Ty(), address, base_.address);
    }

    llvm::Value* is_tallied(llvm::Value* address, std::int64_t count) {
        return code_.CreateICmpULE(offset_of(address),
                                   code_.CreateSub(base_.tally_bytes, code_.getInt64(count * size_)));
    }

    /// The place in the tally that stands for an address in the buffer.
    llvm::Value* tallied(llvm::Value* address) { return code_.CreatePtrAdd(base_.tally, offset_of(address)); }

    /// The bits of a cache line of a tally that has gathered nothing.
    llvm::Value* empty_line() {
        return code_.CreateVectorSplat(cache_line / size_, code_.CreateBitCast(identity(), code_.getIntNTy(8 * size_)));
    }

    /// Loops over the addresses that the tally stands for, a cache line at a time.
    void for_each_line(llvm::function_ref<void(llvm::Value*)> work) {
        llvm::BasicBlock* before = code_.GetInsertBlock();
        llvm::BasicBlock* loop = packet_.new_block();
        code_.CreateBr(loop);
        code_.SetInsertPoint(loop);
        llvm::PHINode* offset = code_.CreatePHI(code_.getInt64Ty(), 2);
        work(code_.CreatePtrAdd(base_.address, offset));
        llvm::Value* next = code_.CreateAdd(offset, code_.getInt64(cache_line));
        offset->addIncoming(code_.getInt64(0), before);
        offset->addIncoming(next, code_.GetInsertBlock());
        llvm::BasicBlock* after = packet_.new_block();
        code_.CreateCondBr(code_.CreateICmpNE(next, base_.tally_bytes), loop, after);
        code_.SetInsertPoint(after);
    }

    Op op_;
    llvm::Type* element_;
    llvm::FixedVectorType* vector_;
    int size_;
    const Placement& placement_;
};

} // namespace

llvm::Value* emit_atomic(Emitter& packet, jit::Value value, const Base& base) {
    Atomic atomic(packet, value, base);
    return atomic.locate([&](const Addresses& at) { return atomic.perform(at); });
}

void open_tally(Emitter& packet, std::uint32_t buffer, const Base& base) {
    Atomic(packet, packet.plan.placements[buffer].tallied, base).open_tally();
}

void close_tally(Emitter& packet, std::uint32_t buffer, const Base& base) {
    Atomic(packet, packet.plan.placements[buffer].tallied, base).close_tally();
}

} // namespace lambent::backends::cpu
