#include "runtime/src/memory/uses.hpp"

#include <algorithm>

namespace lambent::detail {
namespace {

/// With this many ranges of one queue in the list, they are merged. That can only order more work than is needed.
constexpr int most_ranges = 16;

} // namespace

Point Uses::find_blocker(const Timeline& queue, const Touch& touch) const {
    for (const Use& use : uses_) {
        if (use.point.queue != &queue && use.touch.conflicts_with(touch) && !queue.is_after(use.point)) {
            return use.point;
        }
    }
    return {};
}

void Uses::add(Point point, const Touch& touch) {
    // A loop of launches makes the same use again and again.
    for (Use& use : uses_) {
        const bool is_same = use.touch.range.begin == touch.range.begin && use.touch.range.end == touch.range.end;
        if (!is_same || use.touch.writes != touch.writes || use.point.queue != point.queue) continue;
        use.point.ticket = point.ticket;
        return;
    }

    // Whatever has to wait for an earlier use that this one covers will wait for this one, which is later.
    std::erase_if(uses_, [&](const Use& use) {
        const bool covered = touch.range.covers(use.touch.range) && (touch.writes || !use.touch.writes);
        return (covered && use.point.queue == point.queue) || use.point.queue->has_settled(use.point.ticket);
    });
    const auto is_alike = [&](const Use& use) {
        return use.point.queue == point.queue && use.touch.writes == touch.writes;
    };
    ByteRange range = touch.range;
    if (std::ssize(uses_) >= most_ranges && std::ranges::count_if(uses_, is_alike) >= most_ranges) {
        for (const Use& use : uses_) {
            if (!is_alike(use)) continue;
            range.begin = std::min(range.begin, use.touch.range.begin);
            range.end = std::max(range.end, use.touch.range.end);
        }
        std::erase_if(uses_, is_alike);
    }
    if (uses_.capacity() == 0) uses_.reserve(4);
    uses_.push_back({point, {range, touch.writes}});
}

bool Uses::done() const {
    return std::ranges::all_of(uses_, [](const Use& use) { return use.point.queue->is_done(use.point.ticket); });
}

void Uses::complete() noexcept {
    for (const Use& use : uses_) use.point.queue->complete(use.point.ticket);
    uses_.clear();
}

} // namespace lambent::detail
