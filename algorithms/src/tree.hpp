#pragma once

#include "algorithms/src/host.hpp"

namespace lambent::detail {

/// An array that an expression reads, and whether it has been written since the expression was made.
struct Dependency {
    Strided array;
    std::shared_ptr<const std::atomic<bool>> was_written;
};

struct Node {
    enum class Kind : std::uint8_t { array, position, constant, map, temporary };

    Node(Kind node_kind, ElementType element, algorithms::Extents extents);
    /// Drops a long chain of operands without recursion.
    ~Node();
    Node(const Node&) = delete;
    Node& operator=(const Node&) = delete;

    Kind kind;
    const char* name = nullptr; ///< Of a map.
    ElementType type;
    algorithms::Extents shape;
    /// Why it has no shape. An operator cannot know the user's line, so this waits for a call that does.
    std::string mismatch;
    std::optional<Device> device;
    std::vector<Dependency> arrays; ///< The array itself, or those that a map's function reads on its own.
    algorithms::Value constant;
    Function function;
    std::size_t traced_steps = 0; ///< Of a user's function.
    mutable std::vector<Tree> operands;
};

/// As transform_tree, for any number of operands.
Tree traced_tree(const char* name, ElementType type, const Function& function, std::span<const Tree> operands);

/// Fails unless the operands of every node broadcast together.
const algorithms::Extents& tree_shape(const Tree& tree, HostCall call);

} // namespace lambent::detail
