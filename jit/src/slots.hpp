#pragma once

#include "jit/src/ir.hpp"

namespace lambent::jit {

/// For each slot of a well-formed kernel, its phi and its feeds.
class Slots {
public:
    explicit Slots(const Kernel& kernel);

    /// no_value for a slot that is not in use.
    Value phi(std::uint64_t slot) const { return phis_[slot]; }

    /// The `begin_loop` or `end` that the slot's phi follows.
    Value point(std::uint64_t slot) const { return points_[slot]; }

    /// In the order of the code, so for a loop's phi the entry comes first.
    std::span<const Value> feeds(std::uint64_t slot) const {
        return std::span(feeds_).subspan(starts_[slot], starts_[slot + 1] - starts_[slot]);
    }

private:
    std::vector<Value> phis_, points_, feeds_;
    std::vector<std::uint32_t> starts_;
};

} // namespace lambent::jit
