#include "runtime/src/memory/allocation.hpp"

#include <algorithm>
#include <bit>

namespace lambent::detail {
namespace {

/// Within one size class, all that can reach a byte start shortly before it.
struct Position {
    std::uintptr_t buffer; ///< 0 for addresses, which the host and CUDA share.
    int size_class;        ///< The size is below 2 to this power.
    std::int64_t begin;

    auto operator<=>(const Position&) const = default;
};

struct Alias {
    std::int64_t bytes;
    Allocation* allocation;   ///< Null once it has ended.
    Uses left{};              ///< What it left queued then.
    std::uint64_t ending = 0; ///< Tells that ending from all others.
};

struct List {
    using Aliases = std::multimap<Position, Alias>;

    std::mutex mutex;
    Aliases aliases;
    std::uint64_t endings = 0;
    std::size_t size_to_sweep = 0;

    /// The first at a position that `fits`, or the end.
    template <class Fits>
    Aliases::iterator find(const Position& position, const Fits& fits) {
        const auto [first, last] = aliases.equal_range(position);
        const auto found = std::find_if(first, last, [&](const auto& entry) { return fits(entry.second); });
        return found == last ? aliases.end() : found;
    }

    void forget(const Position& position, std::uint64_t ending) {
        const std::scoped_lock lock(mutex);
        const auto found = find(position, [&](const Alias& alias) { return alias.ending == ending; });
        if (found != aliases.end()) aliases.erase(found);
    }
};

List& list() {
    static List all;
    return all;
}

Position position_of(const Allocation& allocation) {
    const bool is_address = allocation.is_on_host() || allocation.device.driver->has_addresses();
    const auto size_class = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(allocation.bytes)));
    if (is_address) return {0, size_class, static_cast<std::int64_t>(allocation.address)};
    return {reinterpret_cast<std::uintptr_t>(allocation.whole.memory), size_class, allocation.whole.offset};
}

/// Forgets the ended wrappers whose work is done, each time that the list has doubled.
void sweep() {
    constexpr std::size_t least_to_sweep = 64;
    std::vector<std::pair<Position, Alias>> ended;
    {
        const std::scoped_lock lock(list().mutex);
        if (list().aliases.size() < std::max(list().size_to_sweep, least_to_sweep)) return;
        for (const auto& [position, alias] : list().aliases) {
            if (alias.allocation == nullptr) ended.emplace_back(position, alias);
        }
    }
    for (const auto& [position, alias] : ended) {
        if (alias.left.done()) list().forget(position, alias.ending); // which takes the locks of queues
    }
    const std::scoped_lock lock(list().mutex);
    list().size_to_sweep = 2 * list().aliases.size();
}

} // namespace

void list_alias(Allocation& allocation) {
    if (allocation.is_listed) return;
    sweep();
    const Position position = position_of(allocation);
    const std::scoped_lock lock(list().mutex);
    if (allocation.is_listed) return;
    // A loop that wraps the same memory in each turn then leaves one entry, and not one for each turn.
    const auto ended = list().find(
        position, [&](const Alias& alias) { return alias.allocation == nullptr && alias.bytes == allocation.bytes; });
    if (allocation.is_wrapper() && ended != list().aliases.end()) {
        allocation.inherit(std::move(ended->second.left));
        ended->second = {allocation.bytes, &allocation};
    } else {
        list().aliases.emplace(position, Alias{allocation.bytes, &allocation});
    }
    allocation.is_listed = true;
}

void unlist_alias(Allocation& allocation, Uses& uses) noexcept {
    const Position position = position_of(allocation);
    std::unique_lock lock(list().mutex);
    const auto entry = list().find(position, [&](const Alias& alias) { return alias.allocation == &allocation; });
    if (!allocation.is_wrapper()) {
        list().aliases.erase(entry);
        return;
    }
    const std::uint64_t ending = ++list().endings;
    entry->second = {allocation.bytes, nullptr, uses, ending};
    lock.unlock();
    if (allocation.kind != Allocation::Kind::owned) return;
    uses.complete();
    list().forget(position, ending);
}

Point claim_with_aliases(Allocation& allocation, Point point, const Touch& touch, const Layout& elements) {
    const Position own = position_of(allocation);
    const ByteRange range{own.begin + touch.range.begin, own.begin + touch.range.end};
    const std::scoped_lock lock(list().mutex);
    List::Aliases& aliases = list().aliases;
    auto entry = aliases.lower_bound({own.buffer, 0, 0});
    while (entry != aliases.end() && entry->first.buffer == own.buffer) {
        const int size_class = entry->first.size_class;
        const auto longest = static_cast<std::int64_t>((std::uint64_t{1} << size_class) - 1);
        const auto last = aliases.lower_bound({own.buffer, size_class, range.end});
        for (entry = aliases.lower_bound({own.buffer, size_class, range.begin - longest}); entry != last; ++entry) {
            const std::int64_t begin = entry->first.begin;
            const Alias& alias = entry->second;
            if (!range.overlaps({begin, begin + alias.bytes})) continue;
            const Touch there{{range.begin - begin, range.end - begin}, touch.writes};
            Layout moved = elements;
            moved.offset += own.begin - begin;
            const Point blocker = alias.allocation != nullptr ? alias.allocation->claim_alone(point, there, moved)
                                                              : alias.left.find_blocker(*point.queue, there);
            if (blocker.queue != nullptr) return blocker;
        }
        entry = aliases.lower_bound({own.buffer, size_class + 1, 0});
    }
    return {};
}

} // namespace lambent::detail
