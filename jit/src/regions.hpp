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

    /// The `begin_else` or `end` that follows an instruction in its own arm, or else the end of the code.
    Value end_of_arm(Value value) const {
        const Value region = parent_[value];
        if (region == no_value) return static_cast<Value>(parent_.size());
        return value < middle_[region] ? middle_[region] : end_[region];
    }

    bool contains(Value region, Value value) const { return region < value && value <= end_[region]; }

private:
    std::vector<Value> parent_, middle_, end_;
};

constexpr bool begins_region(Op op) { return op == Op::begin_if || op == Op::begin_loop || op == Op::begin_block; }
constexpr bool is_terminator(Op op) { return op == Op::leave || op == Op::exit; }

/// A report of a failure starts with an atomic maximum in Lambent's own buffer.
inline bool starts_failure(const Kernel& kernel, const Instruction& instruction) {
    return instruction.op == Op::atomic_max && kernel.buffers[instruction.access.buffer].internal;
}

/// For each instruction, whether it begins or lies in an arm that is marked `rarely`, or that reports a failure.
std::vector<bool> find_rare_code(const Kernel& kernel);

/// For each slot of a well-formed kernel, its phi and its feeds.
class Slots {
public:
    explicit Slots(const Kernel& kernel);

    /// no_value for a slot that is not in use.
    Value phi(std::uint64_t slot) const { return phis_[slot]; }

    /// The `begin_loop` or `end` that the slot's phi follows.
    Value point(std::uint64_t slot) const { return points_[slot]; }

    /// The region whose beginning or end that is.
    Value region(std::uint64_t slot, const Regions& regions) const {
        return regions.end(points_[slot]) != no_value ? points_[slot] : regions.parent(points_[slot]);
    }

    /// In the order of the code, so for a loop's phi the entry comes first.
    std::span<const Value> feeds(std::uint64_t slot) const {
        return std::span(feeds_).subspan(starts_[slot], starts_[slot + 1] - starts_[slot]);
    }

private:
    std::vector<Value> phis_, points_, feeds_;
    std::vector<std::uint32_t> starts_;
};

} // namespace lambent::jit
