#include "backends/src/check/driver/vector_clock.hpp"

#include <array>
#include <bit>

namespace lambent::backends::check {

/// A node of a binary trie without chains. Its keys agree with `key` above `bit`, which picks the child.
struct VectorClock::Node {
    std::uint64_t key = 0;
    std::uint64_t bit = 0; ///< 0 for a leaf.
    std::uint32_t time = 0;
    std::array<Tree, 2> children{};
};

std::uint32_t VectorClock::operator[](std::uint64_t key) const {
    const Node* node = root_.get();
    while (node != nullptr && node->bit != 0) node = node->children[(key & node->bit) != 0].get();
    return node != nullptr && node->key == key ? node->time : 0;
}

void VectorClock::raise(std::uint64_t key, std::uint32_t time) {
    if ((*this)[key] < time) root_ = merge(root_, std::make_shared<const Node>(Node{.key = key, .time = time}));
}

VectorClock::Tree VectorClock::merge(const Tree& a, const Tree& b) {
    if (!b || a == b) return a;
    if (!a) return b;
    if (a->bit < b->bit) return merge(b, a);

    Node node = *a;
    if (const std::uint64_t parting = std::bit_floor(a->key ^ b->key); parting > a->bit) {
        node.bit = parting;
        node.children = (a->key & parting) != 0 ? std::array{b, a} : std::array{a, b};
    } else if (a->bit == 0) {
        return a->time < b->time ? b : a;
    } else if (a->bit == b->bit) {
        node.children = {merge(a->children[0], b->children[0]), merge(a->children[1], b->children[1])};
    } else {
        Tree& child = node.children[(b->key & a->bit) != 0];
        child = merge(child, b);
    }
    if (node.children == a->children) return a;
    if (node.children == b->children) return b;
    return std::make_shared<const Node>(std::move(node));
}

} // namespace lambent::backends::check
