#pragma once

#include <cstdint>
#include <memory>

namespace lambent::backends::check {

/// A map from keys to times, in which a missing key has time 0. Copies share their nodes, and a join skips what its
/// two sides share, so a chain of n threads that each learn from the last costs n log n and not n².
class VectorClock {
public:
    std::uint32_t operator[](std::uint64_t key) const;
    bool empty() const { return !root_; }

    /// Makes the key's time at least `time`.
    void raise(std::uint64_t key, std::uint32_t time);

    /// Takes the later time for every key.
    void join(const VectorClock& other) { root_ = merge(root_, other.root_); }

private:
    struct Node;
    using Tree = std::shared_ptr<const Node>;

    static Tree merge(const Tree& a, const Tree& b);

    Tree root_;
};

} // namespace lambent::backends::check
