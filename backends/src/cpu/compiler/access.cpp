#include "backends/src/cpu/compiler/access.hpp"

#include "backends/src/cpu/compiler/parts.hpp"

namespace lambent::backends::cpu {

using jit::Space;

Access::Access(Emitter& packet, jit::Value value, const Base& base)
    : packet_(packet), code_(packet.code), value_(value), instruction_(packet.kernel[value]), base_(base),
      buffer_(packet.kernel.buffers[instruction_.access.buffer]), type_(accessed_type(packet.kernel, instruction_)),
      alignment_(jit::size_of(type_)), width_(packet.width) {}

llvm::Value* Access::locate(llvm::function_ref<llvm::Value*(const Addresses&)> perform) {
    const jit::Value index = instruction_.operands[0];
    const jit::Shape shape = packet_.shape(index);
    if (shape.is_uniform()) return perform(strided(packet_.held(index), 0));

    // Lane 0 may be inactive, so its index need not be valid. In a small buffer it is still too close to a valid one
    // to have wrapped.
    const bool small = buffer_.small || buffer_.space != Space::global;
    const bool wraps_alike = small || jit::size_of(packet_.kernel[index].type) == 8;
    if (shape.is_strided() && wraps_alike) return perform(strided(packet_.held(index), shape.stride));

    const bool narrow = small || packet_.is_narrow(index);
    const auto all_indices = [&] { return narrow ? packet_.narrow_vector(index) : packet_.vector(index); };
    if (shape.kind == jit::Shape::Kind::varying || !(narrow || wraps_alike) || jit::is_atomic(instruction_.op)) {
        return perform(scattered(all_indices()));
    }
    if (const std::optional<Regular> found = wraps_alike ? find_regular(packet_, index) : std::nullopt) {
        return packet_.usually(
            found->holds, [&] { return perform(strided(found->first, found->stride)); },
            [&] { return perform(scattered(all_indices())); });
    }

    llvm::Value* indices = all_indices();
    llvm::Value* first = code_.CreateExtractElement(indices, std::uint64_t{0});
    llvm::Value* astray = packet_.to_mask(code_.CreateICmpNE(indices, packet_.ramp(first, shape.stride)));
    llvm::Value* regular = code_.CreateNot(packet_.any(packet_.active(astray)));
    if (!small && narrow) {
        llvm::Value* distance = code_.CreateBinaryIntrinsic(llvm::Intrinsic::abs, first, code_.getFalse());
        regular = code_.CreateAnd(regular, code_.CreateICmpULT(distance, code_.getInt32(jit::small_limit)));
    }
    return packet_.usually(
        regular, [&] { return perform(strided(first, shape.stride)); }, [&] { return perform(scattered(indices)); });
}

llvm::Value* Access::advance(llvm::Value* address, std::int64_t bytes) {
    return bytes == 0 ? address : code_.CreatePtrAdd(address, code_.getInt64(bytes));
}

llvm::Value* Access::advance(llvm::Value* address, llvm::Value* count, std::int64_t step) {
    if (step > 0) return code_.CreateGEP(llvm::ArrayType::get(code_.getInt8Ty(), step), address, count);
    llvm::Value* wide = code_.CreateSExt(count, count->getType()->getWithNewBitWidth(64));
    return code_.CreatePtrAdd(address, code_.CreateMul(wide, llvm::ConstantInt::getSigned(wide->getType(), step)));
}

/// By how much a local buffer's offsets are stretched, and the distance between the copies of two lanes.
std::pair<std::int64_t, std::int64_t> Access::interleaving() const {
    if (buffer_.space != Space::local || width_ == 1) return {1, 0};
    const Placement& placement = packet_.plan.placements[instruction_.access.buffer];
    if (placement.element_bytes == 0) return {1, placement.lane_bytes};
    return {width_, placement.element_bytes};
}

Addresses Access::strided(llvm::Value* first_index, std::int64_t stride) {
    const auto [stretch, apart] = interleaving();
    const std::int64_t scale = instruction_.access.scale * stretch;
    llvm::Value* first = advance(base_.address, code_.CreateSExt(first_index, code_.getInt64Ty()), scale);
    return {advance(first, instruction_.access.offset * stretch), (stride * scale) + apart};
}

jit::Value Access::find_loaded_index() const {
    jit::Value index = instruction_.operands[0];
    while (packet_.kernel[index].op == jit::Op::cast && packet_.plan.ranges[index].exact) {
        index = packet_.kernel[index].operands[0];
    }
    const bool fills_words = width_ * jit::size_of(packet_.kernel[index].type) >= 8;
    const bool is_little_endian = code_.GetInsertBlock()->getDataLayout().isLittleEndian();
    return packet_.source(index) != nullptr && fills_words && is_little_endian ? index : jit::no_value;
}

Addresses Access::scattered(llvm::Value* indices) {
    const auto [stretch, apart] = interleaving();
    const std::int64_t scale = instruction_.access.scale * stretch;
    llvm::Value* first = advance(base_.address, instruction_.access.offset * stretch);
    if (apart == 0) return {first, scale, indices, find_loaded_index()};
    llvm::Value* bytes = code_.CreateMul(indices, llvm::ConstantInt::getSigned(indices->getType(), scale));
    return {first, 1, code_.CreateAdd(bytes, packet_.ramp(code_.getInt32(0), apart))};
}

llvm::Value* Access::pointers(const Addresses& at) {
    return advance(at.base, at.indices != nullptr ? at.indices : packet_.ramp(code_.getInt32(0), 1), at.step);
}

Addresses Access::made_readable(Addresses at) {
    if (packet_.is_full()) return at;
    at.loaded = jit::no_value;
    if (at.indices == nullptr) at.indices = packet_.ramp(code_.getInt32(0), 1);
    llvm::Value* valid = code_.CreateExtractElement(at.indices, packet_.first_lane());
    at.indices = packet_.blend(at.indices, packet_.splat(valid));
    return at;
}

llvm::Value* Access::in_loop(const Addresses& at, Operands operands, llvm::Type* result, LaneWork work) {
    llvm::Value* indices = at.indices == nullptr ? nullptr : packet_.spill(at.indices, 0);
    llvm::SmallVector<llvm::Value*> spilled;
    for (llvm::Value* operand : operands) {
        const int place = 1 + static_cast<int>(spilled.size());
        spilled.push_back(operand->getType()->isVectorTy() ? packet_.spill(operand, place) : nullptr);
    }
    return packet_.for_each_lane(result, [&](llvm::Value* lane) {
        llvm::SmallVector<llvm::Value*> own;
        for (const auto [operand, place] : llvm::zip(operands, spilled)) {
            own.push_back(place == nullptr ? operand
                                           : packet_.load_lane(operand->getType()->getScalarType(), place, lane));
        }
        llvm::Value* index =
            indices == nullptr ? lane : packet_.load_lane(at.indices->getType()->getScalarType(), indices, lane);
        return work(advance(at.base, index, at.step), own);
    });
}

llvm::Value* Access::unrolled(const Addresses& at, Operands operands, llvm::Type* result, LaneWork work) {
    llvm::Value* results = result == nullptr ? nullptr : llvm::PoisonValue::get(packet_.vector_of(result));
    for_every_lane(at, [&](int lane, llvm::Value* address) {
        llvm::SmallVector<llvm::Value*> own;
        for (llvm::Value* operand : operands) {
            own.push_back(operand->getType()->isVectorTy() ? code_.CreateExtractElement(operand, lane) : operand);
        }
        llvm::Value* one = work(address, own);
        if (results != nullptr) results = code_.CreateInsertElement(results, one, lane);
    });
    return results;
}

// A processor loads several numbers in the time that it takes one out of a vector. Volatile keeps them loads.
void Access::for_every_lane(const Addresses& at, llvm::function_ref<void(int, llvm::Value*)> work) {
    if (at.indices == nullptr) {
        for (int lane = 0; lane < width_; ++lane) work(lane, advance(at.base, lane * at.step));
    } else if (at.loaded != jit::no_value) {
        const jit::Type type = packet_.kernel[at.loaded].type;
        llvm::Value* word = nullptr;
        for (int lane = 0; lane < width_; ++lane) {
            const std::int64_t byte = std::int64_t{lane} * jit::size_of(type);
            if (byte % 8 == 0) {
                llvm::Value* address = advance(packet_.source(at.loaded), byte);
                word = code_.CreateAlignedLoad(code_.getInt64Ty(), address, llvm::Align(1), /*isVolatile=*/true);
            }
            llvm::Value* index = code_.CreateTrunc(code_.CreateLShr(word, 8 * (byte % 8)), packet_.scalar_type(type));
            work(lane, advance(at.base, code_.CreateIntCast(index, code_.getInt64Ty(), jit::is_signed(type)), at.step));
        }
    } else {
        llvm::Value* spilled = packet_.spill(at.indices, 0);
        for (int lane = 0; lane < width_; ++lane) {
            llvm::LoadInst* index =
                packet_.load_lane(at.indices->getType()->getScalarType(), spilled, code_.getInt32(lane));
            index->setVolatile(true);
            work(lane, advance(at.base, index, at.step));
        }
    }
}

} // namespace lambent::backends::cpu
