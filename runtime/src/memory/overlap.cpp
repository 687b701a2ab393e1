// A byte is in both views if it is some distance above the lowest byte of one and some distance below the highest of
// the other. Those distances are sums of strides, and together they must span from the one byte to the other.

#include "runtime/src/memory/layout.hpp"

#include <boost/container/static_vector.hpp>

#include <algorithm>
#include <numeric>
#include <ranges>

namespace lambent::detail {
namespace {

/// From 0 to `most` times `bytes`.
struct Stride {
    std::int64_t bytes, most;
    std::int64_t reach_after = 0;   ///< The most that the smaller strides can add.
    std::int64_t divisor_after = 0; ///< What all of those but single bytes are multiples of.
};

class Search {
public:
    Search(const Layout& a, const Layout& b) : slack_(a.element_bytes + b.element_bytes - 2) {
        add_axes(a);
        add_axes(b);
        std::ranges::sort(strides_, std::greater(), &Stride::bytes);
        std::int64_t reach = slack_;
        std::int64_t divisor = 0;
        for (Stride& stride : strides_ | std::views::reverse) {
            stride.reach_after = reach;
            stride.divisor_after = divisor;
            reach += stride.bytes * stride.most;
            divisor = std::gcd(divisor, stride.bytes);
        }
    }

    /// Whether the strides from `first` on, and the bytes within two elements, can add up to `distance`.
    bool spans(std::int64_t distance, std::size_t first = 0) {
        if (first == strides_.size()) return distance <= slack_;
        const Stride& stride = strides_[first];
        if (distance % std::gcd(stride.bytes, stride.divisor_after) > slack_) return false;
        for (std::int64_t count = std::min(stride.most, distance / stride.bytes); count >= 0; --count) {
            const std::int64_t rest = distance - (count * stride.bytes);
            if (rest > stride.reach_after) break;
            if (--patience_ < 0 || spans(rest, first + 1)) return true;
        }
        return false;
    }

private:
    void add_axes(const Layout& layout) {
        for (int axis = 0; axis < layout.rank; ++axis) {
            const std::int64_t most = layout.shape[axis] - 1;
            if (most == 0 || layout.strides[axis] == 0) continue;
            const std::int64_t bytes = std::abs(layout.strides[axis]) * layout.element_bytes;
            const auto same = std::ranges::find(strides_, bytes, &Stride::bytes);
            if (same == strides_.end())
                strides_.push_back({bytes, most});
            else
                same->most += most;
        }
    }

    boost::container::static_vector<Stride, std::size_t{2} * max_rank> strides_;
    std::int64_t slack_;
    int patience_ = 1 << 16;
};

} // namespace

bool overlaps_itself(const Layout& layout) {
    std::array<std::pair<std::int64_t, std::int64_t>, max_rank> axes{};
    for (int axis = 0; axis < layout.rank; ++axis) axes[axis] = {std::abs(layout.strides[axis]), layout.shape[axis]};
    std::ranges::sort(axes);
    std::int64_t reach = 0;
    for (const auto& [stride, extent] : axes) {
        if (extent > 1 && stride <= reach) return true;
        reach += stride * std::max<std::int64_t>(extent - 1, 0);
    }
    return false;
}

bool is_part_of(const Layout& part, const Layout& whole) {
    const ByteRange range = range_of(whole);
    if (part == whole) return true;
    if (part.element_bytes != whole.element_bytes || !range.covers(range_of(part)) || overlaps_itself(whole))
        return false;
    if (range.end - range.begin == byte_count(whole)) return true;

    // From the longest stride to the shortest, each takes what it can of an element's distance from the lowest.
    std::array<std::pair<std::int64_t, std::int64_t>, max_rank> axes{};
    for (int axis = 0; axis < whole.rank; ++axis) {
        if (whole.shape[axis] > 1)
            axes[axis] = {std::abs(whole.strides[axis]) * whole.element_bytes, whole.shape[axis]};
    }
    std::ranges::sort(axes, std::greater());
    const std::int64_t first = range_of(part).begin - range.begin;
    std::array<std::int64_t, max_rank + 1> rests{first};
    for (int axis = 0; axis < part.rank; ++axis)
        rests[axis + 1] = first + (part.shape[axis] > 1 ? std::abs(part.strides[axis]) * part.element_bytes : 0);
    for (const auto& [stride, extent] : axes) {
        if (stride == 0) break;
        std::int64_t lowest = rests[0] / stride, highest = lowest;
        for (int axis = 0; axis < part.rank; ++axis) {
            const std::int64_t reach = ((rests[axis + 1] / stride) - (rests[0] / stride)) * (part.shape[axis] - 1);
            (reach < 0 ? lowest : highest) += reach;
        }
        if (lowest < 0 || highest >= extent) return false;
        for (std::int64_t& rest : rests) rest %= stride;
    }
    return std::ranges::count(rests, 0) == std::ssize(rests);
}

bool share_bytes(const Layout& a, const Layout& b) {
    const ByteRange first = range_of(a);
    const ByteRange second = range_of(b);
    if (first.begin == first.end || second.begin == second.end || !first.overlaps(second)) return false;
    return Search(a, b).spans(second.end - 1 - first.begin);
}

} // namespace lambent::detail
