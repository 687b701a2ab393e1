#include "backends/src/cpu/compiler/parts.hpp"

#include "backends/src/cpu/entry.hpp"

#include <llvm/IR/IntrinsicsX86.h>

namespace lambent::backends::cpu {
namespace {

using Values = llvm::SmallVector<llvm::Value*>;

/// Up to this many elements apart, loading everything in between and shuffling beats a load for each lane.
constexpr std::int64_t longest_shuffled_stride = 4;

/// x86 shuffles are cheapest within each group of this many bytes.
constexpr int quarter_bytes = 16;

/// Moves one element for each lane.
class Transfer : public Access {
public:
    Transfer(Emitter& packet, jit::Value value, const Base& base, llvm::Type* element)
        : Access(packet, value, base), element_(element), vector_(packet.vector_of(element)),
          size_(static_cast<int>(element->getScalarSizeInBits() / 8)) {}

    /// Gives a scalar if all lanes have one address.
    llvm::Value* load(const Addresses& at) {
        if (at.is_single()) return load_as(element_, at.base);
        if (at.is_run_of(size_)) {
            if (packet_.is_full() && packet_.shape(instruction_.operands[0]).is_strided() && can_read_again()) {
                packet_.set_source(value_, at.base);
            }
            return load_run(at);
        }
        if (at.is_run_of(-size_)) {
            return reversed(backwards(at, [&](const Addresses& other) { return load_run(other); }));
        }
        const bool is_close = at.step > 0 && at.step % size_ == 0 && at.step / size_ <= longest_shuffled_stride;
        if (at.indices == nullptr && is_close && !is_rare()) {
            return packet_.if_full([&] { return load_and_shuffle(at); }, [&] { return load_in_loop(at); });
        }
        return through_windows(at, 1, [&] { return gather(at); });
    }

    /// `values` may be a scalar.
    llvm::Value* store(const Addresses& at, llvm::Value* values) {
        const bool is_vector = values->getType()->isVectorTy();
        if (at.is_single()) {
            return store_at(at.base, is_vector ? code_.CreateExtractElement(values, packet_.last_lane()) : values);
        }
        llvm::Value* vector = is_vector ? values : packet_.splat(values);
        if (at.is_run_of(size_)) return store_run(at, vector);
        if (at.is_run_of(-size_)) {
            return backwards(at, [&](const Addresses& other) { return store_run(other, reversed(vector)); });
        }
        if (has_gather() && packet_.target.has_mask_registers()) {
            llvm::Value* to = pointers(at);
            return tagged(code_.CreateMaskedScatter(vector, to, alignment_, packet_.to_flags(packet_.mask)));
        }
        if (is_rare()) return store_in_loop(at, values);
        const auto one = [&](llvm::Value* address, Operands own) { return store_at(address, own[0]); };
        return packet_.if_full([&] { return unrolled(at, values, nullptr, one); },
                               [&] { return store_in_loop(at, values); });
    }

protected:
    llvm::Value* load_as(llvm::Type* type, llvm::Value* address) {
        return tagged(code_.CreateAlignedLoad(type, address, alignment_));
    }

    llvm::Value* store_at(llvm::Value* address, llvm::Value* value) {
        return tagged(code_.CreateAlignedStore(value, address, alignment_));
    }

    llvm::Value* load_in_loop(const Addresses& at) {
        return in_loop(at, {}, element_, [&](llvm::Value* address, Operands) { return load_as(element_, address); });
    }

    llvm::Value* store_in_loop(const Addresses& at, llvm::Value* values) {
        return in_loop(at, values, nullptr,
                       [&](llvm::Value* address, Operands own) { return store_at(address, own[0]); });
    }

    /// Smooth indices mostly lie within a register's length of each other, so that a load and a shuffle serve them all.
    /// Gives `count` neighbouring elements for each lane, joined; or what `otherwise` gives, where that does not work.
    llvm::Value* through_windows(const Addresses& at, int count, Emitter::Arm otherwise) {
        const int lanes = packet_.target.vector_bytes() / 4;
        const bool is_suited = at.indices != nullptr && at.indices->getType()->getScalarSizeInBits() == 32 &&
                               size_ == 4 && at.step == 4 && width_ >= lanes;
        if (!is_suited || packet_.target.vectors < Vectors::avx2 || is_rare() ||
            !packet_.path->smooth[instruction_.operands[0]]) {
            return otherwise();
        }
        llvm::Value* indices = made_readable(at).indices;
        Values starts;
        Values places;
        llvm::Value* fits = code_.getTrue();
        for (int first = 0; first < width_; first += lanes) {
            llvm::Value* part = packet_.slice(indices, first, lanes);
            const auto spread = [&](int lane) {
                return code_.CreateShuffleVector(part, llvm::SmallVector<int>(lanes, lane));
            };
            llvm::Value* head = spread(0);
            llvm::Value* lowest = code_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, head, spread(lanes - 1));
            places.push_back(code_.CreateSub(part, lowest));
            starts.push_back(advance(at.base, code_.CreateExtractElement(lowest, std::uint64_t{0}), at.step));
            if (!is_scratch()) fits = code_.CreateAnd(fits, lies_in_one_page(starts.back(), lanes + count - 1));
        }
        llvm::Value* spread = places.front();
        for (llvm::Value* place : llvm::drop_begin(places)) spread = code_.CreateOr(spread, place);
        llvm::Value* beyond = code_.CreateBitCast(
            code_.CreateICmpUGE(spread, llvm::ConstantInt::get(spread->getType(), lanes)), code_.getIntNTy(lanes));
        const auto shuffle = [&] {
            const auto permute =
                lanes == 8 ? llvm::Intrinsic::x86_avx2_permps : llvm::Intrinsic::x86_avx512_permvar_sf_512;
            Values parts;
            for (int field = 0; field < count; ++field) {
                for (const auto [start, place] : llvm::zip(starts, places)) {
                    llvm::Value* window =
                        load_as(llvm::FixedVectorType::get(code_.getFloatTy(), lanes), advance(start, field * at.step));
                    parts.push_back(code_.CreateIntrinsic(permute, {}, {window, place}));
                }
            }
            return code_.CreateBitCast(packet_.join(parts), llvm::FixedVectorType::get(element_, count * width_));
        };
        return packet_.usually(code_.CreateAnd(fits, code_.CreateIsNull(beyond)), shuffle, otherwise);
    }

    /// In a launch that streams, whole lines go past the caches, which saves reading them first.
    llvm::Value* store_whole(llvm::Value* address, llvm::ArrayRef<llvm::Value*> pieces) {
        const auto each = static_cast<std::int64_t>(pieces.front()->getType()->getPrimitiveSizeInBits() / 8);
        const auto store_all = [&](bool streams) -> llvm::Value* {
            for (std::int64_t offset = 0; llvm::Value* piece : pieces) {
                const llvm::Align alignment =
                    streams ? llvm::commonAlignment(llvm::Align(cache_line), each) : alignment_;
                llvm::StoreInst* store = tagged(
                    code_.CreateAlignedStore(piece, advance(address, std::exchange(offset, offset + each)), alignment));
                if (!streams) continue;
                store->setMetadata(
                    llvm::LLVMContext::MD_nontemporal,
                    llvm::MDNode::get(code_.getContext(), llvm::ConstantAsMetadata::get(code_.getInt32(1))));
            }
            return nullptr;
        };
        if (!packet_.plan.placements[instruction_.access.buffer].may_stream ||
            each * std::ssize(pieces) % cache_line != 0 ||
            (packet_.path->is_rare && packet_.plan.usual->lanes.assumptions.empty())) {
            return store_all(false);
        }
        llvm::Value* past_line = code_.CreateAnd(code_.CreatePtrToInt(address, code_.getInt64Ty()), cache_line - 1);
        return packet_.usually(
            code_.CreateICmpNE(past_line, packet_.streamed_offset), [&] { return store_all(false); },
            [&] { return store_all(true); });
    }

    llvm::Type* element_;
    llvm::FixedVectorType* vector_;
    int size_;

private:
    bool has_gather() const { return size_ >= 4 && packet_.plan.gathers; }
    bool can_read_again() const {
        const bool is_located_once = buffer_.small || packet_.kernel[instruction_.operands[0]].type == jit::Type::i64;
        return is_located_once && size_ == jit::size_of(type_) &&
               packet_.plan.placements[instruction_.access.buffer].is_unchanging;
    }
    llvm::Value* reversed(llvm::Value* vector) { return code_.CreateVectorReverse(vector); }

    llvm::Value* gather(const Addresses& at) {
        if (has_gather()) {
            llvm::Value* from = pointers(at);
            return tagged(code_.CreateMaskedGather(vector_, from, alignment_, packet_.to_flags(packet_.mask),
                                                   llvm::Constant::getNullValue(vector_)));
        }
        if (is_rare()) return load_in_loop(at);
        return unrolled(made_readable(at), {}, element_,
                        [&](llvm::Value* address, Operands) { return load_as(element_, address); });
    }

    /// Does `work` on the same addresses, taken from the other end.
    llvm::Value* backwards(const Addresses& at, llvm::function_ref<llvm::Value*(const Addresses&)> work) {
        llvm::Value* mask = packet_.mask;
        if (!packet_.is_full()) packet_.mask = reversed(mask);
        llvm::Value* result = work({advance(at.base, (width_ - 1) * at.step), -at.step});
        packet_.mask = mask;
        return result;
    }

    void prefetch_after(llvm::Value* address, int distance) {
        for (std::int64_t line = 0; line < std::int64_t{width_} * size_; line += cache_line) {
            code_.CreateIntrinsic(llvm::Intrinsic::prefetch, {code_.getPtrTy()},
                                  {advance(address, distance + line), /*write=*/code_.getInt32(0),
                                   /*locality=*/code_.getInt32(3), /*data=*/code_.getInt32(1)});
        }
    }

    llvm::Value* load_run(const Addresses& at) {
        if (const int distance = packet_.path->prefetches[value_]; distance != 0) prefetch_after(at.base, distance);
        if (packet_.is_full() || is_scratch()) return load_as(vector_, at.base);
        if (packet_.target.has_masked_access(size_)) {
            return tagged(code_.CreateMaskedLoad(vector_, at.base, alignment_, packet_.to_flags(packet_.mask),
                                                 llvm::Constant::getNullValue(vector_)));
        }
        return packet_.usually(
            lies_in_one_page(at.base, width_), [&] { return load_as(vector_, at.base); },
            [&] { return load_in_loop(at); });
    }

    /// An active lane reads from that page, so the others' bytes are mapped too.
    llvm::Value* lies_in_one_page(llvm::Value* address, std::int64_t elements) {
        constexpr std::uint64_t smallest_page = 4096;
        llvm::Value* offset = code_.CreateAnd(code_.CreatePtrToInt(address, code_.getInt64Ty()), smallest_page - 1);
        return code_.CreateICmpULE(offset, code_.getInt64(smallest_page - (elements * size_)));
    }

    // What lies between two elements of an array is mapped too. The last vector is moved back to end on the last
    // lane's.
    llvm::Value* load_and_shuffle(const Addresses& at) {
        const int stride = static_cast<int>(at.step / size_);
        Values parts(stride);
        const int last = (stride - 1) * width_;
        for (int part = 0; part < stride; ++part) {
            const int first = part == stride - 1 ? last - (stride - 1) : part * width_;
            parts[part] = load_as(vector_, advance(at.base, std::int64_t{first} * size_));
        }
        llvm::SmallVector<int> picks;
        for (int lane = 0; lane < width_; ++lane) {
            picks.push_back((lane * stride) + (lane * stride >= last ? stride - 1 : 0));
        }
        return code_.CreateShuffleVector(packet_.join(parts), picks);
    }

    llvm::Value* store_run(const Addresses& at, llvm::Value* values) {
        const auto whole = [&] { return store_whole(at.base, values); };
        const auto masked = [&] {
            return tagged(code_.CreateMaskedStore(values, at.base, alignment_, packet_.to_flags(packet_.mask)));
        };
        if (packet_.is_full()) return whole();
        if (packet_.target.has_mask_registers()) {
            return packet_.plan.placements[instruction_.access.buffer].may_stream ? packet_.if_full(whole, masked)
                                                                                  : masked();
        }
        if (is_scratch()) return store_at(at.base, packet_.blend(values, load_as(vector_, at.base)));
        // Some processors take tens of cycles over a masked store.
        if (packet_.target.has_masked_access(size_)) return packet_.if_full(whole, masked);
        return packet_.if_full(whole, [&] { return store_in_loop(at, values); });
    }
};

/// Moves a record for each lane, as a vector for each field. Those vectors come and go joined into one.
class RecordTransfer : public Transfer {
public:
    RecordTransfer(Emitter& packet, const Record& record, const Base& base, llvm::Type* field)
        : Transfer(packet, record.fields.front(), base, field), count_(static_cast<int>(record.fields.size())),
          record_(llvm::FixedVectorType::get(field, count_)), per_quarter_(quarter_bytes / size_) {}

    llvm::Value* load_fields(const Addresses& at) {
        const auto one_by_one = [&] {
            Values fields;
            for (int field = 0; field < count_; ++field) {
                llvm::Value* loaded = at.is_single() ? load(of_field(at, field)) : load_in_loop(of_field(at, field));
                fields.push_back(at.is_single() ? packet_.splat(loaded) : loaded);
            }
            return packet_.join(fields);
        };
        if (at.is_single() || is_rare()) return one_by_one();
        if (is_shuffled(at)) return packet_.if_full([&] { return load_and_separate(at.base); }, one_by_one);
        if (!can_transpose()) return one_by_one();
        return through_windows(at, count_, [&] { return load_and_transpose(made_readable(at)); });
    }

    llvm::Value* store_fields(const Addresses& at, const Values& fields) {
        const auto one_by_one = [&] {
            for (int field = 0; field < count_; ++field) store_in_loop(of_field(at, field), fields[field]);
            return nullptr;
        };
        if (is_rare() || (!can_transpose() && !is_shuffled(at))) return one_by_one();
        const auto together = [&] {
            if (!is_shuffled(at)) return transpose_and_store(at, fields);
            return blends() ? blend_and_store(at.base, fields) : store_whole(at.base, interleaved(fields));
        };
        return packet_.if_full(together, one_by_one);
    }

private:
    Addresses of_field(const Addresses& at, int field) {
        return {advance(at.base, std::int64_t{field} * size_), at.step, at.indices};
    }

    /// The packet of a tiny block may be narrower than a quarter.
    bool can_transpose() const { return count_ % 2 == 0 && width_ >= per_quarter_; }

    /// Whether to move the whole run and shuffle it. Only AVX-512 is quick to take every fourth element.
    bool is_shuffled(const Addresses& at) const {
        return at.is_run_of(std::int64_t{count_} * size_) && (count_ != 4 || packet_.target.has_mask_registers());
    }

    // With an odd number of fields, those of one kind lie in different lanes of the registers that hold the records. So
    // blends bring them into one register, and one shuffle puts them in order.
    bool blends() const { return count_ % 2 == 1 && size_ >= 4; }
    int register_lanes() const { return std::min(width_, packet_.target.vector_bytes() / size_); }

    /// Each lane from the source that `choose` gives for it.
    llvm::Value* blended(const Values& sources, llvm::function_ref<int(int)> choose) {
        llvm::Value* result = sources.front();
        for (int source = 1; source < count_; ++source) {
            llvm::SmallVector<int> picks;
            for (int lane = 0; lane < register_lanes(); ++lane)
                picks.push_back(lane + (choose(lane) == source ? register_lanes() : 0));
            result = code_.CreateShuffleVector(result, sources[source], picks);
        }
        return result;
    }

    llvm::Value* load_and_blend(llvm::Value* address) {
        const int lanes = register_lanes();
        llvm::SmallVector<Values> parts(count_);
        for (int first = 0; first < width_; first += lanes) {
            Values registers;
            for (int k = 0; k < count_; ++k) {
                registers.push_back(load_as(llvm::FixedVectorType::get(element_, lanes),
                                            advance(address, ((first * count_) + (k * lanes)) * size_)));
            }
            for (int field = 0; field < count_; ++field) {
                llvm::SmallVector<int> places, holders(lanes);
                for (int at = field; at < count_ * lanes; at += count_)
                    holders[places.emplace_back(at % lanes)] = at / lanes;
                parts[field].push_back(
                    code_.CreateShuffleVector(blended(registers, [&](int lane) { return holders[lane]; }), places));
            }
        }
        Values fields;
        for (const Values& field : parts) fields.push_back(packet_.join(field));
        return packet_.join(fields);
    }

    llvm::Value* blend_and_store(llvm::Value* address, const Values& fields) {
        const int lanes = register_lanes();
        Values registers;
        for (int first = 0; first < width_; first += lanes) {
            Values placed;
            for (int field = 0; field < count_; ++field) {
                llvm::SmallVector<int> picks(lanes);
                for (int lane = 0; lane < lanes; ++lane) picks[((lane * count_) + field) % lanes] = first + lane;
                placed.push_back(code_.CreateShuffleVector(fields[field], picks));
            }
            for (int k = 0; k < count_; ++k)
                registers.push_back(blended(placed, [&](int lane) { return ((k * lanes) + lane) % count_; }));
        }
        return store_whole(address, registers);
    }

    llvm::Value* load_and_separate(llvm::Value* address) {
        if (blends()) return load_and_blend(address);
        llvm::Value* run = load_as(llvm::FixedVectorType::get(element_, count_ * width_), address);
        Values fields;
        for (int field = 0; field < count_; ++field) {
            llvm::SmallVector<int> picks;
            for (int lane = 0; lane < width_; ++lane) picks.push_back((lane * count_) + field);
            fields.push_back(code_.CreateShuffleVector(run, picks));
        }
        return packet_.join(fields);
    }

    llvm::Value* interleaved(const Values& fields) {
        llvm::SmallVector<int> picks;
        for (int at = 0; at < count_ * width_; ++at) picks.push_back((at % count_ * width_) + (at / count_));
        return code_.CreateShuffleVector(packet_.join(fields), picks);
    }

    // A transposition has as many rows as fields, and keeps each record within the quarter that its lane is in.
    int row_of(int lane) const { return lane % per_quarter_ * count_ / per_quarter_; }
    int slot_of(int lane) const {
        return (lane / per_quarter_ * (per_quarter_ / count_)) + (lane % (per_quarter_ / count_));
    }

    /// Shuffles two vectors alike in each quarter. `pick` counts through the first's quarter, and then the second's.
    llvm::Value* in_quarters(llvm::Value* a, llvm::Value* b, llvm::function_ref<int(int)> pick) {
        llvm::SmallVector<int> picks;
        for (int at = 0; at < width_; ++at) {
            const int picked = pick(at % per_quarter_);
            picks.push_back((picked / per_quarter_ * width_) + (at - (at % per_quarter_)) + (picked % per_quarter_));
        }
        return code_.CreateShuffleVector(a, b, picks);
    }

    llvm::Value* load_and_transpose(const Addresses& at) {
        llvm::SmallVector<Values> slots(count_, Values(width_ / count_));
        for_every_lane(at, [&](int lane, llvm::Value* address) {
            slots[row_of(lane)][slot_of(lane)] = load_as(record_, address);
        });
        Values rows;
        for (const Values& records : slots) rows.push_back(packet_.join(records));
        const int half = count_ / 2;
        for (int sorted = 1; sorted < count_; sorted *= 2) {
            const Values old = rows;
            for (int row = 0; row < count_; ++row) {
                const int pair = 2 * (row % half);
                rows[row] = in_quarters(old[pair], old[pair + 1], [&](int to) { return (2 * to) + (row / half); });
            }
        }
        return packet_.join(rows);
    }

    llvm::Value* transpose_and_store(const Addresses& at, Values rows) {
        const int half = count_ / 2;
        for (int mixed = 1; mixed < count_; mixed *= 2) {
            const Values old = rows;
            for (int row = 0; row < count_; ++row) {
                rows[row] = in_quarters(old[row / 2], old[(row / 2) + half], [&](int to) {
                    return (to % 2 * per_quarter_) + (to / 2) + (row % 2 * per_quarter_ / 2);
                });
            }
        }
        for_every_lane(at, [&](int lane, llvm::Value* address) {
            store_at(address, packet_.slice(rows[row_of(lane)], slot_of(lane) * count_, count_));
        });
        return nullptr;
    }

    int count_;
    llvm::FixedVectorType* record_;
    int per_quarter_;
};

llvm::Value* load_vector(Emitter& packet, Transfer& transfer) {
    return transfer.locate([&](const Addresses& at) {
        llvm::Value* loaded = transfer.load(at);
        return at.is_single() ? packet.splat(loaded) : loaded;
    });
}

/// Fields that together make a word or half of one are moved as that integer.
void emit_packed(Emitter& packet, const Record& record, const Base& base, int field_bits) {
    llvm::IRBuilder<>& code = packet.code;
    const int count = static_cast<int>(record.fields.size());
    Transfer transfer(packet, record.fields.front(), base, code.getIntNTy(count * field_bits));
    llvm::Type* words = packet.vector_of(code.getIntNTy(count * field_bits));
    const bool is_big_endian = code.GetInsertBlock()->getDataLayout().isBigEndian();
    const auto shift = [&](int field) { return field_bits * (is_big_endian ? count - 1 - field : field); };

    if (packet.kernel[record.place].op == jit::Op::load) {
        llvm::Value* loaded = load_vector(packet, transfer);
        for (int field = 0; field < count; ++field) {
            llvm::Value* shifted = code.CreateLShr(loaded, shift(field));
            packet.define(record.fields[field], code.CreateTrunc(shifted, words->getWithNewBitWidth(field_bits)));
        }
        return;
    }
    llvm::Value* packed = llvm::Constant::getNullValue(words);
    for (int field = 0; field < count; ++field) {
        llvm::Value* widened = code.CreateZExt(packet.vector(packet.kernel[record.fields[field]].operands[1]), words);
        packed = code.CreateOr(code.CreateShl(widened, shift(field)), packed);
    }
    transfer.locate([&](const Addresses& at) { return transfer.store(at, packed); });
}

void emit_record(Emitter& packet, const Record& record, const Base& base) {
    llvm::IRBuilder<>& code = packet.code;
    const jit::Instruction& access = packet.kernel[record.place];
    const int size = jit::size_of(accessed_type(packet.kernel, access));
    if (size < 4 && record.fields.size() != 3) return emit_packed(packet, record, base, 8 * size);

    // x86 has more shuffles for reals than for integers.
    llvm::Type* field = size == 8 ? code.getDoubleTy() : size == 4 ? code.getFloatTy() : code.getIntNTy(8 * size);
    RecordTransfer transfer(packet, record, base, field);
    if (access.op == jit::Op::load) {
        llvm::Value* joined = transfer.locate([&](const Addresses& at) { return transfer.load_fields(at); });
        for (int first = 0; const jit::Value load : record.fields) {
            llvm::Value* loaded = packet.slice(joined, first, packet.width);
            packet.define(load, code.CreateBitCast(loaded, packet.vector_type(packet.kernel[load].type)));
            first += packet.width;
        }
        return;
    }
    Values fields;
    for (const jit::Value store : record.fields) {
        fields.push_back(code.CreateBitCast(packet.vector(packet.kernel[store].operands[1]), packet.vector_of(field)));
    }
    transfer.locate([&](const Addresses& at) { return transfer.store_fields(at, fields); });
}

} // namespace

llvm::Value* emit_load_or_store(Emitter& packet, jit::Value value, const Base& base) {
    packet.set_source(value, nullptr);
    if (const Record* record = packet.path->records.of(value)) {
        if (value == record->place) emit_record(packet, *record, base);
        return packet.held(value);
    }
    const jit::Instruction& access = packet.kernel[value];
    Transfer transfer(packet, value, base, packet.scalar_type(accessed_type(packet.kernel, access)));
    if (access.op == jit::Op::store) {
        llvm::Value* values = packet.scalar_or_vector(access.operands[1]);
        return transfer.locate([&](const Addresses& at) { return transfer.store(at, values); });
    }
    if (!packet.plan.used[value]) return nullptr;
    if (!packet.shape(value).is_uniform()) return load_vector(packet, transfer);
    return transfer.locate([&](const Addresses& at) { return transfer.load(at); });
}

} // namespace lambent::backends::cpu
