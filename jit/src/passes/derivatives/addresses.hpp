#pragma once

// What an index is made of, before subscripts are lowered.

#include "jit/src/passes/derivatives/derivatives.hpp"

namespace lambent::jit::derivatives {

/// Gives each access a chain of subscripts of its own, directly before it, which runs through first operands as
/// lower_subscripts needs. Passes that know nothing of chains may have merged, turned or moved them.
void place_addresses(Kernel& kernel);

/// What each value is a function of.
class Ancestry {
public:
    /// One bit for each axis: of an item or a thread, and after those, of a block.
    using Coordinates = std::uint32_t;
    static constexpr int first_block_axis = max_rank;

    Ancestry(const Kernel& kernel, const Givens* givens);

    /// The same for two values that are computed alike, wherever they stand.
    std::uint32_t name(Value value) const { return values_[value].name; }
    Coordinates coordinates(Value value) const { return values_[value].coordinates; }
    /// Whether it follows from coordinates and the launch's numbers, and from what was made before `position`.
    bool is_settled_by(Value value, Value position = 0) const { return values_[value].settled <= position; }
    bool is_uniform(Value value) const { return is_settled_by(value) && coordinates(value) == 0; }
    /// The bits of an integer that is the same all through this launch.
    std::optional<std::uint64_t> bits(Value value) const { return values_[value].bits; }
    std::optional<std::int64_t> number(Value value) const;

    /// The subscripts, sums and products that lead to an access's index, from the first on.
    std::vector<Value> chain(Value access) const;

private:
    struct Facts {
        std::uint32_t name = 0;
        Coordinates coordinates = 0;
        Value settled = 0; ///< One past the last phi or load that it depends on.
        std::optional<std::uint64_t> bits{};
        bool is_chained = false;
    };

    std::optional<std::uint64_t> find_bits(const Instruction& instruction, const Givens* givens) const;

    const Kernel& kernel_;
    std::vector<Facts> values_;
};

} // namespace lambent::jit::derivatives
