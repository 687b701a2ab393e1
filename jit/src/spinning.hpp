#pragma once

#include "jit/src/regions.hpp"
#include "jit/src/slots.hpp"

namespace lambent::jit {

/// A loop whose end depends on what atomic operations in it read.
struct Spin {
    Value loop = no_value;
    std::vector<Value> reads{};  ///< Those operations, in order.
    std::vector<Value> inputs{}; ///< What else it depends on: earlier values, positions and plain loads.
    /// While no other thread writes, it may go round for ever and change nothing. That is false of a loop that counts,
    /// that moves on to another element, or that repeats only if a compare-exchange was overtaken.
    bool may_stand_still = false;
    /// Likewise, if an index that wraps round counts as no change.
    bool may_circle = false;
};

std::vector<Spin> find_spins(const Kernel& kernel, const Regions& regions);

/// Whether two memory operations, in any threads, may touch the same byte.
bool may_collide(const Kernel& kernel, const Instruction& a, const Instruction& b);

constexpr bool is_write(Op op) { return info(op).typing == Typing::memory && info(op).effect == Effect::writes; }

} // namespace lambent::jit
