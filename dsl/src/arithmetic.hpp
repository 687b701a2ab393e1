#pragma once

#include "dsl/src/tape.hpp"
#include "jit/src/builder.hpp"

namespace lambent::dsl {

/// A value of the IR, with the type that the language gives it.
struct Typed {
    jit::Value value = jit::no_value;
    Scalar type{};
    bool may_fuse = false; ///< It is a product that no variable holds.
};

/// The value converted as C++ would.
jit::Value convert(jit::Builder& builder, Typed from, Scalar to);

/// An operation of the language on numbers of any type, in terms of the IR's 32- and 64-bit ones. Sums fuse here.
jit::Value build_operation(jit::Builder& builder, Op op, Scalar type, std::span<const Typed> operands);

} // namespace lambent::dsl
