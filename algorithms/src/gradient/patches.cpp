#include "algorithms/src/gradient/patches.hpp"

#include "runtime/src/memory/layout.hpp"

#include <algorithm>

namespace lambent::algorithms::gradients {
namespace {

/// What divides the bytes between any two elements. It is zero for one element.
int64_t spacing(const Layout& layout) {
    int64_t bytes = 0;
    for (int axis = 0; axis < layout.rank; ++axis) {
        if (layout.shape[axis] > 1) bytes = std::gcd(bytes, layout.strides[axis] * layout.element_bytes);
    }
    return bytes;
}

/// Whether a field, counted from an array's first element, may have a byte in some element.
bool meets(const jit::Field& field, const Layout& layout) {
    const int64_t period = std::gcd(field.period, spacing(layout)), gap = field.phase % period;
    return gap < layout.element_bytes || period - gap < jit::size_of(field.type);
}

} // namespace

jit::Fields Patches::within(const Layout& layout) const {
    const ByteRange range = range_of(layout);
    jit::Fields fields;
    for (const auto& [field, ranges] : ranges_) {
        const auto after = ranges.lower_bound(range.end);
        const jit::Field own = field.shifted(-layout.offset);
        if (after != ranges.begin() && std::prev(after)->second > range.begin && meets(own, layout)) fields.insert(own);
    }
    return fields;
}

void Patches::add(const Layout& layout, const jit::Fields& fields) {
    if (element_count(layout) == 0) return;
    for (const jit::Field& field : fields) {
        auto [begin, end] = range_of(layout);
        std::map<int64_t, int64_t>& ranges = ranges_[field.shifted(layout.offset)];
        for (auto after = ranges.upper_bound(end); after != ranges.begin() && std::prev(after)->second >= begin;) {
            begin = std::min(begin, (--after)->first);
            end = std::max(end, after->second);
            after = ranges.erase(after);
        }
        ranges.emplace(begin, end);
    }
}

void Patches::remove(const Layout& layout) {
    const auto [begin, end] = range_of(layout);
    if (end - begin != byte_count(layout) || overlaps_itself(layout)) return;
    for (auto& [field, ranges] : ranges_) {
        const auto cuts_a_real = [&](int64_t place) {
            return jit::Field{field.period, place}.shifted(-field.phase).phase % jit::size_of(field.type) != 0;
        };
        if (cuts_a_real(begin) || cuts_a_real(end)) continue;
        for (auto after = ranges.lower_bound(end); after != ranges.begin() && std::prev(after)->second > begin;) {
            const auto [first, last] = *--after;
            after = ranges.erase(after);
            if (last > end) after = ranges.emplace(end, last).first;
            if (first < begin) ranges.emplace(first, begin);
        }
    }
    std::erase_if(ranges_, [](const auto& entry) { return entry.second.empty(); });
}

ElementType reals_of(ElementType type) {
    std::erase_if(type.leaves, [](const Leaf& leaf) { return !jit::is_real(leaf.type.type); });
    return type;
}

jit::Fields reals_of(const Layout& layout, const ElementType& type) {
    const int64_t period = std::max<int64_t>(spacing(layout), layout.element_bytes);
    jit::Fields fields;
    for (const Leaf& leaf : reals_of(type).leaves)
        fields.insert({period, static_cast<int64_t>(leaf.offset), leaf.type.type});
    return fields;
}

std::optional<ElementType> type_with(const jit::Fields& fields, const Layout& layout) {
    std::set<std::pair<int64_t, jit::Type>> reals;
    for (const jit::Field& field : fields) {
        const int64_t period = std::gcd(field.period, spacing(layout));
        for (int64_t offset = (field.phase % period) - period; offset < layout.element_bytes; offset += period) {
            if (offset + jit::size_of(field.type) > 0) reals.emplace(offset, field.type);
        }
    }
    ElementType type{static_cast<std::size_t>(layout.element_bytes), 1, {}};
    int64_t end = 0;
    for (const auto& [offset, real] : reals) {
        if (offset < end || offset + jit::size_of(real) > layout.element_bytes) return std::nullopt;
        end = offset + jit::size_of(real);
        type.alignment = std::max<std::size_t>(type.alignment, jit::size_of(real));
        type.leaves.push_back({static_cast<std::size_t>(offset), {real}});
    }
    return type;
}

} // namespace lambent::algorithms::gradients
