#pragma once

#include "jit/src/ir.hpp"

#include <initializer_list>

namespace lambent::jit {

/// Appends instructions to a kernel. It neither folds nor checks: that is for the passes and the verifier.
class Builder {
public:
    explicit Builder(Kernel& kernel) : kernel_(&kernel) {}

    Kernel& kernel() const { return *kernel_; }
    Type type_of(Value value) const { return kernel_->code[value].type; }

    /// The site that `emit` and the calls below it give to their instructions.
    void set_site(std::uint32_t site) { site_ = site; }

    Value append(const Instruction& instruction);
    Value emit(Op op, Type type = Type::none, std::initializer_list<Value> operands = {}, std::uint64_t immediate = 0);

    Value constant(Type type, std::uint64_t bits) { return emit(Op::constant, type, {}, truncate(type, bits)); }
    Value integer(Type type, std::int64_t value) { return constant(type, static_cast<std::uint64_t>(value)); }

    /// An operation whose result has the type of its first operand, or is boolean for a comparison.
    Value compute(Op op, std::initializer_list<Value> operands);
    Value select(Value condition, Value then, Value otherwise);

    /// `value` itself if it has that type already.
    Value cast(Type type, Value value) { return type_of(value) == type ? value : emit(Op::cast, type, {value}); }

    /// A load, store or atomic operation on a value of type `type`.
    Value access(Op op, Type type, const Access& where, std::initializer_list<Value> operands);

    std::uint32_t new_slot() { return kernel_->slot_count++; }
    void feed(std::uint32_t slot, Value value) { emit(Op::feed, Type::none, {value}, slot); }
    Value phi(std::uint32_t slot, Type type) { return emit(Op::phi, type, {}, slot); }

    /// What `then()` emits and gives where the condition holds, and `otherwise` elsewhere.
    template <class Then>
    Value branch(Value condition, Value otherwise, Then then) {
        const std::uint32_t slot = new_slot();
        emit(Op::begin_if, Type::none, {condition});
        feed(slot, then());
        emit(Op::begin_else);
        feed(slot, otherwise);
        emit(Op::end);
        return phi(slot, type_of(otherwise));
    }

private:
    Kernel* kernel_;
    std::uint32_t site_ = 0;
};

/// How a pass changes a kernel: it takes the old code out, and appends each instruction or what replaces it.
class Rewriter : public Builder {
public:
    explicit Rewriter(Kernel& kernel);

    const std::vector<Instruction>& old() const { return old_; }

    /// The new value that stands for an old one.
    Value mapped(Value old_value) const { return map_[old_value]; }
    void map(Value old_value, Value new_value) { map_[old_value] = new_value; }

    /// An old instruction with its operands mapped. What is emitted next takes its site.
    Instruction translate(Value old_value);

    /// Appends an old instruction unchanged, and maps it.
    Value keep(Value old_value);

private:
    std::vector<Instruction> old_;
    std::vector<Value> map_;
};

} // namespace lambent::jit
