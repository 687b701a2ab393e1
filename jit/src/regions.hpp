#pragma once

#include "jit/src/ir.hpp"

namespace lambent::jit {

/// The nesting of well-formed code. A region is named by its `begin_if`, `begin_loop` or `begin_block`.
class Regions {
public:
    explicit Regions(std::span<const Instruction> code);

    /// The innermost region around an instruction, or no_value. A `begin_else` and an `end` belong to their own region.
    Value parent(Value value) const { return parent_[value]; }

    Value end(Value region) const { return end_[region]; }

    /// The `begin_else` of an `if`, or its `end` if it has none.
    Value middle(Value region) const { return middle_[region]; }

    bool contains(Value region, Value value) const { return region < value && value <= end_[region]; }

private:
    std::vector<Value> parent_, middle_, end_;
};

constexpr bool begins_region(Op op) { return op == Op::begin_if || op == Op::begin_loop || op == Op::begin_block; }
constexpr bool is_terminator(Op op) { return op == Op::leave || op == Op::exit; }

} // namespace lambent::jit
