#include "algorithms/src/tree.hpp"

#include "algorithms/src/snapshot.hpp"

#include <fmt/core.h>

#include <cstring>

namespace lambent::detail {

using namespace algorithms;

namespace {

void depend_on(Node& node, Strided array) {
    if (array.allocation && !node.device) node.device = device_of(array);
    auto was_written = watch_for_writes(array);
    node.arrays.push_back({std::move(array), std::move(was_written)});
}

std::shared_ptr<Node> make_map(const char* name, ElementType type, Function function, std::span<const Tree> operands) {
    auto node = std::make_shared<Node>(Node::Kind::map, std::move(type), Extents{});
    node->name = name;
    node->function = std::move(function);
    node->operands.assign(operands.begin(), operands.end());
    for (const Tree& operand : operands) {
        if (!node->device) node->device = operand->device;
        if (node->mismatch.empty()) node->mismatch = operand->mismatch;
        if (auto shape = broadcast_shape(node->shape, operand->shape)) {
            node->shape = std::move(*shape);
        } else if (node->mismatch.empty()) {
            node->mismatch = fmt::format("needs shapes that broadcast together, but {} got {} and {}", name,
                                         describe_shape(node->shape), describe_shape(operand->shape));
        }
    }
    return node;
}

} // namespace

Node::Node(Kind node_kind, ElementType element, Extents extents)
    : kind(node_kind), type(std::move(element)), shape(std::move(extents)) {}

Node::~Node() {
    while (!operands.empty()) {
        const Tree last = std::move(operands.back());
        operands.pop_back();
        // While this list holds them too, they outlive `last`, and are dropped by this loop.
        if (last.use_count() == 1) operands.insert(operands.end(), last->operands.begin(), last->operands.end());
    }
}

Tree array_tree(Typed array) {
    auto node = std::make_shared<Node>(Node::Kind::array, std::move(array.type), shape_of(array.array));
    depend_on(*node, std::move(array.array));
    return node;
}

Tree constant_tree(ElementType type, const void* value) {
    auto node = std::make_shared<Node>(Node::Kind::constant, std::move(type), Extents{});
    for (const Leaf& leaf : node->type.leaves) {
        Operand number{0, leaf.type, Origin::named};
        std::memcpy(&number.bits, static_cast<const std::byte*>(value) + leaf.offset, bytes_of(leaf.type));
        node->constant.push_back(number);
    }
    return node;
}

Tree position_tree(const std::int64_t* extents, int rank, const Device* device, HostCall call) {
    auto node =
        std::make_shared<Node>(Node::Kind::position, element_type<std::int64_t>(), Extents(extents, extents + rank));
    require_countable(node->shape, call);
    if (device) node->device = *device;
    return node;
}

Tree map_tree(const char* name, ElementType type, Function function, std::initializer_list<Tree> operands) {
    return make_map(name, std::move(type), std::move(function), operands);
}

Tree transform_tree(const char* name, ElementType type, const Function& function,
                    std::initializer_list<Tree> operands) {
    return traced_tree(name, std::move(type), function, operands);
}

Tree traced_tree(const char* name, ElementType type, const Function& function, std::span<const Tree> operands) {
    Value arguments;
    for (const Tree& operand : operands) arguments = joined(std::move(arguments), zeros(operand->type));
    const auto snapshot =
        std::make_shared<const Snapshot>(name, function, arguments, type.leaves.size(), Snapshot::Writes::refused);
    auto node = make_map(name, std::move(type), function_of(snapshot), operands);
    node->traced_steps = snapshot->step_count();
    for (const Strided& array : snapshot->arrays()) depend_on(*node, array);
    return node;
}

Tree temporary_tree(const Tree& tree) {
    // One that has another owner is a copy of a named expression.
    if (tree->kind != Node::Kind::map || tree.use_count() > 1) return tree;
    auto node = make_map("", tree->type, {}, {&tree, 1});
    node->kind = Node::Kind::temporary;
    return node;
}

const Extents& tree_shape(const Tree& tree, HostCall call) {
    if (!tree->mismatch.empty()) fail(call, tree->mismatch);
    require_countable(tree->shape, call);
    return tree->shape;
}

std::int64_t tree_extent(const Tree& tree, int axis, Location location) {
    const Extents& shape = tree_shape(tree, {"shape()", location});
    Layout layout{.rank = static_cast<int>(shape.size())};
    std::copy(shape.begin(), shape.end(), layout.shape.begin());
    return extent_of(layout, axis, location);
}

std::int64_t tree_size(const Tree& tree, Location location) { return product(tree_shape(tree, {"size()", location})); }

} // namespace lambent::detail
