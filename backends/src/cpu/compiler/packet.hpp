#pragma once

// The state of the emitter within one packet, and the vector idioms that its parts share.
//
// A strided value is held as one scalar, the value of lane 0, and any other as a vector. A mask, and a varying boolean,
// has every bit of a true lane set. Code that has effects is emitted only where at least one lane is active.

#include "backends/src/cpu/compiler/plan.hpp"

#include <llvm/IR/IRBuilder.h>

namespace lambent::backends::cpu {

class Emitter {
public:
    Emitter(llvm::IRBuilder<>& builder, const jit::Kernel& source, const Plan& decisions, const Target& processor);

    llvm::IRBuilder<>& code;
    const jit::Kernel& kernel;
    const Plan& plan;
    const Target& target;
    const int width;

    const Path* path = nullptr;  ///< The copy of the kernel that is being emitted.
    llvm::Value* mask = nullptr; ///< The lanes that are active.
    llvm::Value* scratch = nullptr;
    /// An i64: 0 if the launch streams, and otherwise no offset that an address can have within its cache line.
    llvm::Value* streamed_offset = nullptr;

    jit::Shape shape(jit::Value value) const { return path->lanes.shapes[value]; }
    void define(jit::Value value, llvm::Value* held) { values_[value] = held; }
    llvm::Value* held(jit::Value value) const { return values_[value]; }
    /// Says that the lanes of a loaded value can be read again, side by side, at an address; or with null, cannot.
    void set_source(jit::Value value, llvm::Value* address) { sources_[value] = address; }
    llvm::Value* source(jit::Value value) const { return sources_.lookup(value); }
    /// A value with one element for each lane, whatever its shape.
    llvm::Value* vector(jit::Value value);
    /// A scalar if it is uniform.
    llvm::Value* scalar_or_vector(jit::Value value) { return shape(value).is_uniform() ? held(value) : vector(value); }
    /// An integer, cut to 32 bits for each lane.
    llvm::Value* narrow_vector(jit::Value value);
    /// Whether that loses nothing, with the result read as signed.
    bool is_narrow(jit::Value value) const;

    llvm::Type* scalar_type(jit::Type type) const;
    llvm::FixedVectorType* vector_type(jit::Type type) const;
    llvm::FixedVectorType* vector_of(llvm::Type* element) const { return llvm::FixedVectorType::get(element, width); }

    llvm::Value* splat(llvm::Value* scalar) { return code.CreateVectorSplat(width, scalar); }
    /// `base + lane * stride`.
    llvm::Value* ramp(llvm::Value* base, std::int64_t stride);
    llvm::Value* slice(llvm::Value* vector, int first, int count);
    /// Joins vectors of one type, and as many undefined ones as make a power of two.
    llvm::Value* join(llvm::SmallVector<llvm::Value*> parts);
    /// Applies what takes whole registers to operands of one type, which may be scalars or vectors of any length.
    using RegisterWork = llvm::function_ref<llvm::Value*(llvm::ArrayRef<llvm::Value*>)>;
    llvm::Value* by_register(llvm::ArrayRef<llvm::Value*> operands, RegisterWork work);
    /// Keeps a vector in memory, until the next call with that `place`, so that a loop can index it.
    llvm::Value* spill(llvm::Value* vector, int place);
    llvm::Value* spill_place(int place);
    llvm::LoadInst* load_lane(llvm::Type* type, llvm::Value* spilled, llvm::Value* lane);

    llvm::Constant* all_lanes() const { return llvm::Constant::getAllOnesValue(vector_type(jit::Type::boolean)); }
    llvm::Constant* no_lanes() const { return llvm::Constant::getNullValue(vector_type(jit::Type::boolean)); }
    /// Whether every lane is known to be active.
    bool is_full() const { return mask == all_lanes(); }
    /// Between a mask and LLVM's own vector of i1.
    llvm::Value* to_mask(llvm::Value* flags) { return code.CreateSExt(flags, vector_type(jit::Type::boolean)); }
    llvm::Value* to_flags(llvm::Value* lanes);
    /// An i32 with a bit for each lane.
    llvm::Value* to_bits(llvm::Value* lanes);
    /// The lanes of `lanes` that are active.
    llvm::Value* active(llvm::Value* lanes) { return is_full() ? lanes : code.CreateAnd(mask, lanes); }
    llvm::Value* any(llvm::Value* lanes);
    llvm::Value* all(llvm::Value* lanes);
    /// `fresh` in the active lanes, and `old` in the rest.
    llvm::Value* blend(llvm::Value* fresh, llvm::Value* old);
    llvm::Value* first_lane();
    llvm::Value* last_lane();

    llvm::BasicBlock* new_block();
    /// A variable that becomes SSA values once the function is complete.
    llvm::AllocaInst* new_variable(llvm::Type* type);
    const std::vector<llvm::AllocaInst*>& variables() const { return variables_; }
    llvm::Value* read(llvm::AllocaInst* variable) { return code.CreateLoad(variable->getAllocatedType(), variable); }

    /// Emits something that gives a value, or null.
    using Arm = llvm::function_ref<llvm::Value*()>;
    /// Goes on if the condition holds, as it nearly always does, and else to `otherwise`.
    void expect(llvm::Value* condition, llvm::BasicBlock* otherwise);
    /// A branch that is expected to go the first way.
    llvm::Value* usually(llvm::Value* condition, Arm usual, Arm rare);
    /// Emits `full` as if every lane were active, for when they are, and `partial` for when they are not.
    llvm::Value* if_full(Arm full, Arm partial);
    /// A loop over the active lanes, from the lowest. If `result` is a type, it gives the vector of what `body` gave.
    llvm::Value* for_each_lane(llvm::Type* result, llvm::function_ref<llvm::Value*(llvm::Value* lane)> body);

private:
    llvm::AllocaInst* allocate(llvm::Type* type);
    llvm::Value* fold_to_register(llvm::Value* lanes, llvm::Instruction::BinaryOps op);

    static constexpr int result_place = 3;

    std::vector<llvm::Value*> values_;
    llvm::DenseMap<jit::Value, llvm::Value*> sources_;
    std::vector<llvm::AllocaInst*> variables_;
    std::array<llvm::AllocaInst*, result_place + 1> spills_{};
};

} // namespace lambent::backends::cpu
