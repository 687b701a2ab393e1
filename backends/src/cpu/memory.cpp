#include "backends/src/cpu/memory.hpp"

#include "jit/src/llvm/arithmetic.hpp"

#include <bit>

namespace lambent::backends::cpu {
namespace {

using jit::Op;
using jit::Space;
using jit::Type;

constexpr auto relaxed = llvm::AtomicOrdering::Monotonic;

/// Up to this many elements apart, loading everything in between and shuffling beats a load for each lane.
constexpr std::int64_t longest_shuffled_stride = 4;

/// The address of each lane: `base + step * indices[lane]`, or `base + step * lane` if there are no indices.
struct Addresses {
    llvm::Value* base = nullptr;
    std::int64_t step = 0;
    llvm::Value* indices = nullptr;

    bool is_single() const { return indices == nullptr && step == 0; }
};

/// The operation with which an atomic one combines the old value and its operand.
Op combining_op(Op op) {
    switch (op) {
    case Op::atomic_add: return Op::add;
    case Op::atomic_min: return Op::min;
    case Op::atomic_max: return Op::max;
    case Op::atomic_and: return Op::bit_and;
    case Op::atomic_or: return Op::bit_or;
    default: return Op::bit_xor;
    }
}

llvm::AtomicRMWInst::BinOp integer_update(Op op, Type type) {
    using Update = llvm::AtomicRMWInst;
    switch (op) {
    case Op::atomic_add: return Update::Add;
    case Op::atomic_min: return jit::is_signed(type) ? Update::Min : Update::UMin;
    case Op::atomic_max: return jit::is_signed(type) ? Update::Max : Update::UMax;
    case Op::atomic_and: return Update::And;
    case Op::atomic_or: return Update::Or;
    case Op::atomic_xor: return Update::Xor;
    default: return Update::Xchg;
    }
}

class Access {
public:
    Access(Packet& packet, jit::Value value, const Base& base)
        : packet_(packet), code_(packet.code), value_(value), instruction_(packet.kernel[value]), base_(base),
          buffer_(packet.kernel.buffers[instruction_.access.buffer]),
          type_(instruction_.type == Type::none ? packet.kernel[operand(1)].type : instruction_.type),
          element_(packet.scalar_type(type_)), vector_(packet.vector_of(element_)), size_(jit::size_of(type_)),
          alignment_(size_), width_(packet.width) {}

    llvm::Value* emit() {
        const jit::Value index = operand(0);
        const jit::Shape shape = packet_.shape(index);
        if (shape.is_uniform()) return perform(strided(packet_.held(index), 0));

        // Lane 0 may be inactive, so its index need not be valid. In a small buffer it is still too close to a valid
        // one to have wrapped.
        const bool small = buffer_.small || buffer_.space != Space::global;
        const bool wraps_alike = small || jit::size_of(packet_.kernel[index].type) == 8;
        if (shape.is_strided() && wraps_alike) return perform(strided(packet_.held(index), shape.stride));

        llvm::Value* indices = small || packet_.is_narrow(index) ? packet_.narrow_vector(index) : packet_.vector(index);
        const bool can_test = small || indices->getType()->getScalarSizeInBits() == 64 || packet_.is_narrow(index);
        if (shape.kind == jit::Shape::Kind::varying || !can_test || !is_plain()) return perform(scattered(indices));

        llvm::Value* first = code_.CreateExtractElement(indices, std::uint64_t{0});
        llvm::Value* astray = packet_.to_mask(code_.CreateICmpNE(indices, packet_.ramp(first, shape.stride)));
        llvm::Value* regular = code_.CreateNot(packet_.any(packet_.active(astray)));
        if (!small && packet_.is_narrow(index)) regular = code_.CreateAnd(regular, is_far_from_wrapping(first));
        return packet_.usually(
            regular, [&] { return perform(strided(first, shape.stride)); },
            [&] { return perform(scattered(indices)); });
    }

private:
    jit::Value operand(int number) const { return instruction_.operands[number]; }
    bool is_plain() const { return instruction_.op == Op::load || instruction_.op == Op::store; }
    /// No other thread can see it, and it has a vector's length to spare at both ends.
    bool is_scratch() const { return buffer_.space == Space::shared || buffer_.space == Space::local; }

    llvm::Value* is_far_from_wrapping(llvm::Value* index) {
        return code_.CreateICmpULT(code_.CreateBinaryIntrinsic(llvm::Intrinsic::abs, index, code_.getFalse()),
                                   code_.getInt32(jit::small_limit));
    }

    template <class Instruction>
    Instruction* tagged(Instruction* access) const {
        access->setMetadata(llvm::LLVMContext::MD_tbaa, base_.alias_tag);
        return access;
    }

    llvm::Value* advance(llvm::Value* address, std::int64_t bytes) {
        return bytes == 0 ? address : code_.CreatePtrAdd(address, code_.getInt64(bytes));
    }

    llvm::Value* advance(llvm::Value* address, llvm::Value* count, std::int64_t step) {
        if (step > 0) return code_.CreateGEP(llvm::ArrayType::get(code_.getInt8Ty(), step), address, count);
        llvm::Value* wide = code_.CreateSExt(count, count->getType()->getWithNewBitWidth(64));
        return code_.CreatePtrAdd(address, code_.CreateMul(wide, llvm::ConstantInt::getSigned(wide->getType(), step)));
    }

    /// By how much a local buffer's offsets are stretched, and the distance between the copies of two lanes.
    std::pair<std::int64_t, std::int64_t> interleaving() const {
        if (buffer_.space != Space::local || width_ == 1) return {1, 0};
        const Placement& placement = packet_.plan.placements[instruction_.access.buffer];
        if (placement.element_bytes == 0) return {1, placement.lane_bytes};
        return {width_, placement.element_bytes};
    }

    Addresses strided(llvm::Value* first_index, std::int64_t stride) {
        const auto [stretch, apart] = interleaving();
        const std::int64_t scale = instruction_.access.scale * stretch;
        llvm::Value* first = advance(base_.address, code_.CreateSExt(first_index, code_.getInt64Ty()), scale);
        return {advance(first, instruction_.access.offset * stretch), (stride * scale) + apart};
    }

    Addresses scattered(llvm::Value* indices) {
        const auto [stretch, apart] = interleaving();
        const std::int64_t scale = instruction_.access.scale * stretch;
        llvm::Value* first = advance(base_.address, instruction_.access.offset * stretch);
        if (apart == 0) return {first, scale, indices};
        llvm::Value* bytes = code_.CreateMul(indices, llvm::ConstantInt::getSigned(indices->getType(), scale));
        return {first, 1, code_.CreateAdd(bytes, packet_.ramp(code_.getInt32(0), apart))};
    }

    llvm::Value* pointers(const Addresses& at) {
        return advance(at.base, at.indices != nullptr ? at.indices : packet_.ramp(code_.getInt32(0), 1), at.step);
    }

    llvm::Value* address_of(const Addresses& at, int lane) {
        if (at.indices == nullptr) return advance(at.base, lane * at.step);
        return advance(at.base, code_.CreateExtractElement(at.indices, lane), at.step);
    }

    /// Loops over the active lanes, with the address and the operands of each.
    using LaneWork = llvm::function_ref<llvm::Value*(llvm::Value* address, llvm::ArrayRef<llvm::Value*> operands)>;
    llvm::Value* for_each_address(const Addresses& at, bool gives_result, LaneWork work) {
        const auto inputs = instruction_.inputs().subspan(1);
        llvm::Value* indices = at.indices == nullptr ? nullptr : packet_.spill(at.indices, 0);
        llvm::SmallVector<llvm::Value*> spilled;
        for (const jit::Value input : inputs) {
            const int place = 1 + static_cast<int>(spilled.size());
            spilled.push_back(packet_.shape(input).is_uniform() ? nullptr
                                                                : packet_.spill(packet_.vector(input), place));
        }
        return packet_.for_each_lane(gives_result ? element_ : nullptr, [&](llvm::Value* lane) {
            llvm::SmallVector<llvm::Value*> operands;
            for (std::size_t number = 0; number < inputs.size(); ++number) {
                operands.push_back(spilled[number] == nullptr ? packet_.held(inputs[number])
                                                              : packet_.load_lane(element_, spilled[number], lane));
            }
            llvm::Value* index =
                indices == nullptr ? lane : packet_.load_lane(at.indices->getType()->getScalarType(), indices, lane);
            return work(advance(at.base, index, at.step), operands);
        });
    }

    /// Does the operation for every lane, in straight code.
    llvm::Value* unrolled(const Addresses& at, bool gives_result) {
        llvm::SmallVector<llvm::Value*> vectors;
        for (const jit::Value input : instruction_.inputs().subspan(1)) vectors.push_back(packet_.vector(input));
        llvm::Value* result = llvm::PoisonValue::get(vector_);
        for (int lane = 0; lane < width_; ++lane) {
            llvm::SmallVector<llvm::Value*> operands;
            for (llvm::Value* vector : vectors) operands.push_back(code_.CreateExtractElement(vector, lane));
            llvm::Value* one = perform_one(address_of(at, lane), operands);
            if (gives_result) result = code_.CreateInsertElement(result, one, lane);
        }
        return gives_result ? result : nullptr;
    }

    llvm::Value* lane_by_lane(const Addresses& at) {
        const bool gives_result = packet_.plan.used[value_];
        const auto loop = [&] {
            return for_each_address(at, gives_result, [&](llvm::Value* address, llvm::ArrayRef<llvm::Value*> operands) {
                return perform_one(address, operands);
            });
        };
        return packet_.is_full() && (is_plain() || is_scratch()) ? unrolled(at, gives_result) : loop();
    }

    llvm::Value* perform(const Addresses& at) {
        const bool as_plain = is_plain() || is_scratch();
        switch (instruction_.op) {
        case Op::load:
        case Op::atomic_load:
            if (!packet_.plan.used[value_]) return nullptr;
            if (at.is_single()) {
                llvm::Value* one = perform_one(at.base, {});
                return packet_.shape(value_).is_uniform() ? one : packet_.splat(one);
            }
            return as_plain ? load(at) : lane_by_lane(at);
        case Op::store:
        case Op::atomic_store:
            if (at.is_single()) {
                perform_one(at.base, {last_value()});
            } else if (as_plain) {
                store(at);
            } else {
                lane_by_lane(at);
            }
            return nullptr;
        default: return update(at);
        }
    }

    llvm::Value* last_value() {
        if (packet_.shape(operand(1)).is_uniform()) return packet_.held(operand(1));
        llvm::Value* values = packet_.vector(operand(1));
        return code_.CreateExtractElement(values, packet_.last_lane());
    }

    // Loads

    llvm::Value* load_vector(llvm::Value* address) {
        return tagged(code_.CreateAlignedLoad(vector_, address, alignment_));
    }

    llvm::Value* reversed(llvm::Value* vector) { return code_.CreateVectorReverse(vector); }

    /// Does `work` on the same addresses, taken from the other end.
    llvm::Value* backwards(const Addresses& at, llvm::function_ref<llvm::Value*(const Addresses&)> work) {
        llvm::Value* mask = packet_.mask;
        if (!packet_.is_full()) packet_.mask = reversed(mask);
        llvm::Value* result = work({advance(at.base, (width_ - 1) * at.step), -at.step});
        packet_.mask = mask;
        return result;
    }

    llvm::Value* load(const Addresses& at) {
        if (at.indices != nullptr) return gather(at);
        if (at.step == -size_) return reversed(backwards(at, [&](const Addresses& other) { return load(other); }));
        if (at.step == size_) {
            if (packet_.is_full() || is_scratch()) return load_vector(at.base);
            if (packet_.target.has_masked_access(size_)) {
                return tagged(code_.CreateMaskedLoad(vector_, at.base, alignment_, packet_.to_flags(packet_.mask),
                                                     llvm::Constant::getNullValue(vector_)));
            }
            return packet_.if_full([&] { return load_vector(at.base); }, [&] { return lane_by_lane(at); });
        }
        if (at.step > 0 && at.step % size_ == 0 && at.step / size_ <= longest_shuffled_stride) {
            return packet_.if_full([&] { return load_and_shuffle(at); }, [&] { return lane_by_lane(at); });
        }
        if (has_gather()) return gather(at);
        return packet_.if_full([&] { return lane_by_lane(at); }, [&] { return lane_by_lane(at); });
    }

    // What lies between two elements of an array is mapped too. The last vector is moved back to end on the last
    // lane's.
    llvm::Value* load_and_shuffle(const Addresses& at) {
        const int stride = static_cast<int>(at.step / size_);
        llvm::SmallVector<llvm::Value*> parts(std::bit_ceil(static_cast<unsigned>(stride)),
                                              llvm::PoisonValue::get(vector_));
        const int last = (stride - 1) * width_;
        for (int part = 0; part < stride; ++part) {
            const int first = part == stride - 1 ? last - (stride - 1) : part * width_;
            parts[part] = load_vector(advance(at.base, std::int64_t{first} * size_));
        }
        llvm::SmallVector<int> picks;
        for (int lane = 0; lane < width_; ++lane)
            picks.push_back((lane * stride) + (lane * stride >= last ? stride - 1 : 0));
        return code_.CreateShuffleVector(packet_.join(parts), picks);
    }

    bool has_gather() const { return size_ >= 4 && packet_.target.has_fast_gather(); }

    llvm::Value* gather(Addresses at) {
        if (has_gather()) {
            llvm::Value* from = pointers(at);
            return tagged(code_.CreateMaskedGather(vector_, from, alignment_, packet_.to_flags(packet_.mask),
                                                   llvm::Constant::getNullValue(vector_)));
        }
        if (!packet_.is_full()) {
            // The inactive lanes load what an active one does, which needs no branch.
            llvm::Value* valid = code_.CreateExtractElement(at.indices, packet_.first_lane());
            at.indices = packet_.blend(at.indices, packet_.splat(valid));
        }
        return unrolled(at, true);
    }

    // Stores

    void store(const Addresses& at) {
        const auto by_lane = [&] { return lane_by_lane(at); };
        if (at.indices == nullptr && at.step == size_) {
            store_vector(at, packet_.vector(operand(1)), by_lane);
        } else if (at.indices == nullptr && at.step == -size_ && packet_.is_full()) {
            llvm::Value* values = reversed(packet_.vector(operand(1)));
            tagged(code_.CreateAlignedStore(values, advance(at.base, (width_ - 1) * at.step), alignment_));
        } else if (has_gather() && packet_.target.has_mask_registers()) {
            llvm::Value* values = packet_.vector(operand(1));
            llvm::Value* to = pointers(at);
            tagged(code_.CreateMaskedScatter(values, to, alignment_, packet_.to_flags(packet_.mask)));
        } else {
            packet_.if_full(by_lane, by_lane);
        }
    }

    void store_vector(const Addresses& at, llvm::Value* values, Packet::Arm by_lane) {
        const auto whole = [&] { return tagged(code_.CreateAlignedStore(values, at.base, alignment_)); };
        const auto masked = [&] {
            return tagged(code_.CreateMaskedStore(values, at.base, alignment_, packet_.to_flags(packet_.mask)));
        };
        if (packet_.is_full()) {
            whole();
        } else if (packet_.target.has_mask_registers()) {
            masked();
        } else if (is_scratch()) {
            values = packet_.blend(values, load_vector(at.base));
            whole();
        } else if (packet_.target.has_masked_access(size_)) {
            packet_.if_full(whole, masked); // some processors take tens of cycles over a masked store
        } else {
            packet_.if_full(whole, by_lane);
        }
    }

    // Atomics

    llvm::Value* combine(llvm::Value* old, llvm::Value* value) {
        const std::array operands{old, value};
        return jit::emit_arithmetic(code_, {.op = combining_op(instruction_.op), .type = type_}, type_, operands);
    }

    llvm::Value* updated(llvm::Value* old, llvm::ArrayRef<llvm::Value*> operands) {
        if (instruction_.op == Op::atomic_exchange) return operands[0];
        if (instruction_.op != Op::atomic_compare_exchange) return combine(old, operands[0]);
        return code_.CreateSelect(code_.CreateICmpEQ(old, operands[0]), operands[1], old);
    }

    /// Atomically replaces the value at an address by what `change` makes of it, and gives the old one.
    llvm::Value* replace(llvm::Value* address, llvm::function_ref<llvm::Value*(llvm::Value*)> change) {
        if (is_scratch()) {
            llvm::Value* old = tagged(code_.CreateAlignedLoad(element_, address, alignment_));
            tagged(code_.CreateAlignedStore(change(old), address, alignment_));
            return old;
        }
        llvm::Type* bits = code_.getIntNTy(8 * size_);
        llvm::LoadInst* first = tagged(code_.CreateAlignedLoad(bits, address, alignment_));
        first->setAtomic(relaxed);
        llvm::BasicBlock* retry = packet_.new_block();
        code_.CreateBr(retry);
        code_.SetInsertPoint(retry);
        llvm::PHINode* seen = code_.CreatePHI(bits, 2);
        llvm::Value* old = code_.CreateBitCast(seen, element_);
        llvm::Value* wanted = code_.CreateBitCast(change(old), bits);
        llvm::Value* outcome = tagged(code_.CreateAtomicCmpXchg(address, seen, wanted, alignment_, relaxed, relaxed));
        seen->addIncoming(first, first->getParent());
        seen->addIncoming(code_.CreateExtractValue(outcome, 0), code_.GetInsertBlock());
        llvm::BasicBlock* after = packet_.new_block();
        code_.CreateCondBr(code_.CreateExtractValue(outcome, 1), after, retry);
        code_.SetInsertPoint(after);
        return old;
    }

    /// The operation for one lane. A block runs on one thread, so its shared memory needs no atomic instruction.
    llvm::Value* perform_one(llvm::Value* address, llvm::ArrayRef<llvm::Value*> operands) {
        const Op op = instruction_.op;
        const auto ordering = is_plain() || is_scratch() ? llvm::AtomicOrdering::NotAtomic : relaxed;
        if (op == Op::load || op == Op::atomic_load) {
            llvm::LoadInst* load = tagged(code_.CreateAlignedLoad(element_, address, alignment_));
            load->setAtomic(ordering);
            return load;
        }
        if (op == Op::store || op == Op::atomic_store) {
            tagged(code_.CreateAlignedStore(operands[0], address, alignment_))->setAtomic(ordering);
            return nullptr;
        }
        if (is_scratch() || jit::is_real(type_)) {
            return replace(address, [&](llvm::Value* old) { return updated(old, operands); });
        }
        if (op != Op::atomic_compare_exchange) {
            return tagged(code_.CreateAtomicRMW(integer_update(op, type_), address, operands[0], alignment_, relaxed));
        }
        return code_.CreateExtractValue(
            tagged(code_.CreateAtomicCmpXchg(address, operands[0], operands[1], alignment_, relaxed, relaxed)), 0);
    }

    /// The operands, with a value that changes nothing in each inactive lane.
    llvm::Value* active_operands() {
        llvm::Value* values = packet_.vector(operand(1));
        if (packet_.is_full()) return values;
        if (instruction_.op == Op::atomic_add || instruction_.op == Op::atomic_xor) {
            return packet_.blend(values, jit::is_real(type_) ? llvm::ConstantFP::getNegativeZero(vector_)
                                                             : llvm::Constant::getNullValue(vector_));
        }
        return packet_.blend(values, packet_.splat(code_.CreateExtractElement(values, packet_.first_lane())));
    }

    /// Lanes that all update one address, and ignore the result, take one atomic operation between them.
    llvm::Value* update(const Addresses& at) {
        const Op op = instruction_.op;
        if (width_ == 1) {
            llvm::SmallVector<llvm::Value*> operands;
            for (const jit::Value input : instruction_.inputs().subspan(1)) operands.push_back(packet_.held(input));
            return perform_one(at.base, operands);
        }
        if (!at.is_single() || packet_.plan.used[value_] || op == Op::atomic_exchange ||
            op == Op::atomic_compare_exchange) {
            return lane_by_lane(at);
        }
        llvm::Value* values = active_operands();
        if (op == Op::atomic_add && jit::is_real(type_)) {
            // The sum is taken in order, so that it is one that separate additions could give.
            replace(at.base, [&](llvm::Value* old) { return code_.CreateFAddReduce(old, values); });
            return nullptr;
        }
        for (int half = width_ / 2; half > 0; half /= 2) {
            llvm::Value* low = packet_.slice(values, 0, half);
            values = combine(low, packet_.slice(values, half, half));
        }
        perform_one(at.base, {code_.CreateExtractElement(values, std::uint64_t{0})});
        return nullptr;
    }

    Packet& packet_;
    llvm::IRBuilder<>& code_;
    jit::Value value_;
    const jit::Instruction& instruction_;
    const Base& base_;
    const jit::Buffer& buffer_;
    Type type_;
    llvm::Type* element_;
    llvm::FixedVectorType* vector_;
    int size_;
    llvm::Align alignment_;
    int width_;
};

} // namespace

llvm::Value* emit_access(Packet& packet, jit::Value value, const Base& base) {
    return Access(packet, value, base).emit();
}

} // namespace lambent::backends::cpu
