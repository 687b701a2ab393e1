#pragma once

// What the passes of expand.hpp build their replacements from.

#include "jit/src/builder.hpp"

namespace lambent::jit {

/// The unsigned integer type with the size of a 32- or 64-bit type.
constexpr Type bits_type(Type type) { return size_of(type) == 8 ? Type::u64 : Type::u32; }

/// `value` itself if it has that type already.
Value reinterpret(Builder& builder, Type type, Value value);

/// A value of any type, with the bits of a u32 flipped in it.
Value mix_bits(Builder& builder, Value value, Value flips);

/// `value op number`, with the number in the value's own integer type.
Value compute_with(Builder& builder, Op op, Value value, std::int64_t number);

/// A sum, difference or product of indices, which cannot overflow.
Value without_overflow(Builder& out, Op op, Value a, Value b);

/// `value * factor`, with the factor in the value's own real type.
Value scale(Builder& builder, Value value, double factor);

/// The i32 number of this thread in its block, with x fastest.
Value thread_number(Builder& builder);

/// Adds a parameter, and gives its value.
Value add_parameter(Builder& builder, const Parameter& parameter);

/// Adds a shared or local buffer of `count` values of a type, and gives the access that indexes them.
Access add_array(Kernel& kernel, Space space, Type type, std::int64_t count);

/// A thread's own variable, held in a local buffer so that a pass can assign it anywhere without adding merges.
class Variable {
public:
    /// Declares it, and sets it to zero at the builder's current place.
    Variable(Builder& builder, Type type);

    Value read() const;
    void write(Value value) const;

private:
    Type stored_type() const { return type_ == Type::boolean ? Type::i32 : type_; }

    Builder* builder_;
    Type type_;
    Access place_;
};

} // namespace lambent::jit
