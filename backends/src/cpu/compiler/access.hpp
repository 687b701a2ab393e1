#pragma once

#include "backends/src/cpu/compiler/packet.hpp"

namespace lambent::backends::cpu {

/// A buffer as the code of one packet sees it.
struct Base {
    llvm::Value* address = nullptr;
    llvm::MDNode* alias_tag = nullptr;  ///< Accesses with different tags never overlap.
    llvm::Value* tally = nullptr;       ///< The thread's own, if the buffer has one.
    llvm::Value* tally_bytes = nullptr; ///< An i64: how much of the buffer that stands for.
};

/// The address of each lane: `base + step * indices[lane]`, or `base + step * lane` if there are no indices.
struct Addresses {
    llvm::Value* base = nullptr;
    std::int64_t step = 0;
    llvm::Value* indices = nullptr;
    jit::Value loaded = jit::no_value; ///< A load that has a Emitter::source, if the indices are just what it gave.

    bool is_single() const { return indices == nullptr && step == 0; }
    bool is_run_of(std::int64_t bytes) const { return indices == nullptr && step == bytes; }
};

/// Where the lanes of one memory operation go. It is the base of the emitters of loads, stores and atomics.
class Access {
public:
    Access(Emitter& packet, jit::Value value, const Base& base);

    /// Emits `perform` for the best form of the addresses that is known, or for two with a test between them.
    llvm::Value* locate(llvm::function_ref<llvm::Value*(const Addresses&)> perform);

protected:
    /// No other thread can see it, and it has a vector's length to spare at both ends.
    bool is_scratch() const { return buffer_.space == jit::Space::shared || buffer_.space == jit::Space::local; }

    /// Its code should be short rather than fast.
    bool is_rare() const { return packet_.path->is_rare || packet_.plan.failing[value_]; }

    template <class Instruction>
    Instruction* tagged(Instruction* access) const {
        access->setMetadata(llvm::LLVMContext::MD_tbaa, base_.alias_tag);
        return access;
    }

    llvm::Value* advance(llvm::Value* address, std::int64_t bytes);
    llvm::Value* advance(llvm::Value* address, llvm::Value* count, std::int64_t step);

    /// A vector of pointers.
    llvm::Value* pointers(const Addresses& at);
    /// The same addresses, but an inactive lane has an active one's, so that all may be read with no branch.
    Addresses made_readable(Addresses at);

    /// Work on one lane. Its operands come from scalars, which all lanes share, and vectors.
    using Operands = llvm::ArrayRef<llvm::Value*>;
    using LaneWork = llvm::function_ref<llvm::Value*(llvm::Value* address, Operands operands)>;
    /// A loop over the active lanes. If `result` is a type, it gives the vector of what `work` gave.
    llvm::Value* in_loop(const Addresses& at, Operands operands, llvm::Type* result, LaneWork work);
    /// Likewise for every lane, active or not, in straight code.
    llvm::Value* unrolled(const Addresses& at, Operands operands, llvm::Type* result, LaneWork work);
    /// Calls `work` with each lane in turn and its address.
    void for_every_lane(const Addresses& at, llvm::function_ref<void(int lane, llvm::Value* address)> work);

    Emitter& packet_;
    llvm::IRBuilder<>& code_;
    jit::Value value_;
    const jit::Instruction& instruction_;
    const Base& base_;
    const jit::Buffer& buffer_;
    jit::Type type_;
    llvm::Align alignment_;
    int width_;

private:
    std::pair<std::int64_t, std::int64_t> interleaving() const;
    Addresses strided(llvm::Value* first_index, std::int64_t stride);
    Addresses scattered(llvm::Value* indices);
    jit::Value find_loaded_index() const;
};

} // namespace lambent::backends::cpu
