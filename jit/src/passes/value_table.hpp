#pragma once

#include "jit/src/builder.hpp"
#include "jit/src/evaluate.hpp"

#include <unordered_set>

namespace lambent::jit {

/// Appends effect-free instructions in their simplest form. It folds constants, applies the identities in
/// identities.cpp, and gives back an equal instruction instead where one is visible.
class ValueTable {
public:
    explicit ValueTable(Builder& builder);

    const Kernel& kernel() const { return builder_->kernel(); }

    /// The value of an instruction whose operands are already in the builder's kernel.
    Value fold(Instruction instruction);
    Value fold(Op op, Type type, std::initializer_list<Value> operands, bool no_overflow = false);
    Value constant(Type type, std::uint64_t bits);

    /// What is folded between these two calls is not visible after them.
    void begin_arm() { arm_starts_.push_back(in_scope_.size()); }
    void end_arm();

private:
    /// Hashes and compares values by the instructions that make them.
    struct ByInstruction {
        const Kernel* kernel;
        std::size_t operator()(Value value) const;
        bool operator()(Value a, Value b) const;
    };

    Value evaluate(const Instruction& instruction);
    Value share(const Instruction& instruction);

    Builder* builder_;
    StandardFloatMode float_mode_;
    std::unordered_set<Value, ByInstruction, ByInstruction> visible_;
    std::vector<Value> in_scope_;
    std::vector<std::size_t> arm_starts_;
    std::uint32_t site_ = 0;
};

/// A simpler value with the same bits as `instruction`, or no_value. A constant operand of a commutative operation is
/// on the right.
Value apply_identities(ValueTable& table, const Instruction& instruction);

} // namespace lambent::jit
