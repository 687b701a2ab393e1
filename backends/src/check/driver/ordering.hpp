#pragma once

#include "jit/src/ir.hpp"

#include <cstdint>
#include <memory>
#include <unordered_map>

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

/// Who made an access, when and where.
struct Stamp {
    std::int64_t thread = -1; ///< Counted over the whole launch; -1 for no access.
    std::uint32_t time = 0;   ///< Of its block's clock.
    std::uint32_t site = 0;

    bool empty() const { return thread < 0; }
};

/// Which accesses happen before which, on every schedule. Blocks run one after another; an item of an extent is a
/// block of one thread.
///
/// An access is ordered before the running thread if it is that thread's own, if a barrier of their block or warp lies
/// between them, or if a chain of messages does. A message is a fence, an atomic write, an atomic read that sees it,
/// and another fence. A barrier pools what its threads have sent and received, so one of them may speak for all.
class Ordering {
public:
    Ordering(int block_threads, bool has_fences);

    void begin_block(std::int64_t block);
    void switch_to(int thread) { thread_ = thread; }

    Stamp now(std::uint32_t site) const { return {first_ + thread_, time_, site}; }

    /// Whether the access happens before whatever the running thread does next.
    bool precedes(const Stamp& stamp) const {
        return stamp.empty() || stamp.thread == first_ + thread_ || is_synchronized(stamp);
    }

    /// 0 for one thread, 1 within a warp, 2 within a block, and otherwise 3.
    int distance(const Stamp& a, const Stamp& b) const;

    void barrier();
    void warp_barrier(int warp);
    void fence();
    void atomic(const void* address, bool reads, bool writes);

private:
    struct Messages {
        VectorClock acquired; ///< What happens before this thread.
        VectorClock seen;     ///< What its next fence will acquire.
        VectorClock released; ///< What its atomic writes pass on.
    };

    bool is_synchronized(const Stamp& stamp) const;
    void pool(int begin, int end);

    int block_threads_;
    std::int64_t first_ = 0; ///< The running block's first thread.
    int thread_ = 0;
    // Every barrier and fence advances the time, and orders the accesses whose time is less than the new one.
    std::uint32_t time_ = 0;
    std::uint32_t barrier_time_ = 0;
    std::vector<std::uint32_t> warp_barrier_time_;
    std::vector<Messages> messages_; ///< For each thread of the block; empty in a kernel without fences.
    std::unordered_map<const void*, VectorClock> mailboxes_;
};

} // namespace lambent::backends::check
