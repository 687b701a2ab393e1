#pragma once

#include <atomic>
#include <cstdint>
#include <limits>
#include <vector>

namespace lambent::detail {

class Timeline;

/// A piece of work's position in its queue, from 1.
using Ticket = std::uint64_t;
/// Stands for whichever ticket is a queue's latest.
inline constexpr Ticket latest_ticket = std::numeric_limits<Ticket>::max();

/// The work of a queue, up to and including a ticket.
struct Point {
    Timeline* queue = nullptr;
    Ticket ticket = 0;
};

/// What memory needs to know of a queue: how far its work has come.
class Timeline {
public:
    bool has_settled(Ticket ticket) const { return ticket <= settled.load(std::memory_order_acquire); }
    /// Whether new work here comes after another queue's. The caller holds this queue's lock.
    virtual bool is_after(Point other) const = 0;
    virtual bool is_done(Ticket ticket) = 0;
    /// Only waits. What the work raised is left for whoever settles it.
    virtual void complete(Ticket ticket) noexcept = 0;

protected:
    ~Timeline() = default;

    std::atomic<Ticket> settled = 0; ///< The host has waited for this much, and seen its prints and errors.
};

/// The bytes from `begin` up to `end`.
struct ByteRange {
    std::int64_t begin = 0, end = 0;

    bool overlaps(ByteRange other) const { return begin < other.end && other.begin < end; }
    bool covers(ByteRange other) const { return begin <= other.begin && other.end <= end; }
};

/// A read or a write of part of an allocation.
struct Touch {
    ByteRange range;
    bool writes = false;

    bool conflicts_with(Touch other) const { return (writes || other.writes) && range.overlaps(other.range); }
};

/// The queued work that may still touch one block of memory. Its owner does the locking.
class Uses {
public:
    /// Work of another queue that conflicts, and that `queue` is not yet ordered after; or no queue. The caller holds
    /// the lock of `queue`.
    Point find_blocker(const Timeline& queue, const Touch& touch) const;
    void add(Point point, const Touch& touch);

    /// Whether all of it has finished.
    bool done() const;
    /// Waits for all of it, without raising its errors.
    void complete() noexcept;

private:
    struct Use {
        Point point;
        Touch touch;
    };

    std::vector<Use> uses_;
};

} // namespace lambent::detail
