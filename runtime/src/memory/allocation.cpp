#include "runtime/src/memory/allocation.hpp"

#include "runtime/src/base/host_call.hpp"
#include "runtime/src/memory/device_state.hpp"
#include "runtime/src/memory/layout.hpp"
#include "support/src/settings.hpp"

#include <lambent/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace lambent::detail {
namespace {

std::uint64_t address_for(const DeviceState& device, Allocation::Kind kind, backends::Pointer whole) {
    const auto bits = reinterpret_cast<std::uintptr_t>(whole.memory);
    if (kind == Allocation::Kind::pinned || device.driver->has_addresses()) return bits;
    // Each handle gets a terabyte of made-up addresses. Should two get the same, they only seem to overlap.
    return ((bits >> 4) % (1U << 22) << 40) + static_cast<std::uint64_t>(whole.offset);
}

void count_live(std::int64_t bytes) {
    const std::int64_t live = counters.live_bytes.fetch_add(bytes, std::memory_order_relaxed) + bytes;
    std::int64_t peak = counters.peak_bytes.load(std::memory_order_relaxed);
    while (peak < live && !counters.peak_bytes.compare_exchange_weak(peak, live, std::memory_order_relaxed)) {
    }
}

/// The memory that `pinned` has handed out, by its address.
struct PinnedTable {
    std::mutex mutex;
    std::map<std::uintptr_t, std::weak_ptr<Allocation>> allocations;
};

PinnedTable& pinned_table() {
    static PinnedTable table;
    return table;
}

} // namespace

Allocation::Allocation(DeviceState& on_device, Kind of_kind, Block with_block, std::int64_t with_bytes)
    : device(on_device), kind(of_kind), bytes(with_bytes),
      whole(is_wrapper() && bytes != 0 ? device.driver->within_whole(with_block.memory)
                                       : backends::Pointer{with_block.memory}),
      address(address_for(device, kind, whole)), is_from_graph(current_recording != nullptr),
      block_(std::move(with_block)) {
    if (kind == Kind::array) count_live(bytes);
}

Allocation::~Allocation() {
    if (devices_are_abandoned()) return;
    if (is_listed) unlist_alias(*this, block_.uses);
    switch (kind) {
    case Kind::array:
        count_live(-bytes);
        device.memory.give_back(std::move(block_));
        break;
    case Kind::pinned: device.pinned.give_back(std::move(block_)); break;
    case Kind::owned:
    case Kind::borrowed: break;
    }
}

bool Allocation::is_on_host() const { return kind == Kind::pinned || device.driver->is_host_memory(); }

Point Allocation::claim(Point point, const Touch& touch, const Layout& elements) {
    return is_listed ? claim_with_aliases(*this, point, touch, elements) : claim_alone(point, touch, elements);
}

Point Allocation::claim_alone(Point point, const Touch& touch, const Layout& elements) {
    const std::scoped_lock lock(mutex_);
    require_unmapped(touch);
    if (const Point blocker = block_.uses.find_blocker(*point.queue, touch); blocker.queue != nullptr) return blocker;
    block_.uses.add(point, touch);
    if (touch.writes) note_write(elements);
    return {};
}

void Allocation::note_write(const Layout& elements) {
    was_ever_written_ = true;
    if (watches_.empty()) return;
    std::erase_if(watches_, [&](const Watch& watch) {
        const std::shared_ptr<std::atomic<bool>> was_written = watch.was_written.lock();
        if (was_written && share_bytes(watch.elements, elements)) *was_written = true;
        return !was_written || *was_written;
    });
}

void Allocation::require_unmapped(const Touch& touch) const {
    for (const Mapping& mapping : mappings_) {
        if (!mapping.touch.conflicts_with(touch)) continue;
        throw LaunchError(fmt::format("cannot {} an array that the host is {} through {}; let that mapping end first",
                                      touch.writes ? "write" : "read", mapping.touch.writes ? "writing" : "reading",
                                      describe(HostCall{"mapped()", mapping.location})));
    }
}

void Allocation::add_mapping(const Mapping& mapping) {
    const std::scoped_lock lock(mutex_);
    require_unmapped(mapping.touch);
    mappings_.push_back(mapping);
}

void Allocation::remove_mapping(const void* identity) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(mappings_, [&](const Mapping& mapping) { return mapping.identity == identity; });
}

bool Allocation::was_ever_written() const {
    const std::scoped_lock lock(mutex_);
    return was_ever_written_;
}

std::shared_ptr<const std::atomic<bool>> Allocation::watch(const Layout& elements) {
    auto was_written = std::make_shared<std::atomic<bool>>(false);
    const std::scoped_lock lock(mutex_);
    // Only when the list would grow, so that many live watches do not make each new one slow.
    if (watches_.size() == watches_.capacity()) {
        std::erase_if(watches_, [](const Watch& watch) { return watch.was_written.expired(); });
        watches_.reserve(2 * watches_.size());
    }
    watches_.push_back({elements, was_written});
    return was_written;
}

Strided allocate_bytes(DeviceState& device, Allocation::Kind kind, std::int64_t bytes, HostCall call) {
    const bool is_pinned = kind == Allocation::Kind::pinned;
    Block block = (is_pinned ? device.pinned : device.memory).take(bytes);
    if (block.memory == nullptr) {
        throw OutOfMemory(fmt::format("{} needs {} {} {}, but {}", describe(call), support::describe_size(bytes),
                                      is_pinned ? "of pinned host memory for" : "on", device.name,
                                      device.driver->limit_met(bytes, is_pinned)));
    }
    return {std::make_shared<Allocation>(device, kind, std::move(block), bytes), byte_layout(0, bytes)};
}

std::shared_ptr<void> allocate_pinned(Device device, std::int64_t count, std::size_t element_bytes, Location location) {
    const HostCall call{"pinned()", location};
    require_host(call);
    const std::int64_t bytes = byte_count(row_major({&count, 1}, element_bytes, call));
    const auto allocation = allocate_bytes(state_of(device), Allocation::Kind::pinned, bytes, call).allocation;
    std::memset(allocation->memory(), 0, bytes);

    const auto unlist = [address = allocation->address](void* /*unused*/) {
        if (devices_are_abandoned()) return;
        const std::scoped_lock lock(pinned_table().mutex);
        // The block is back in the pool by now, and may have been listed again.
        const auto found = pinned_table().allocations.find(address);
        if (found != pinned_table().allocations.end() && found->second.expired())
            pinned_table().allocations.erase(found);
    };
    allocation->owner = std::shared_ptr<void>(nullptr, unlist);
    const std::scoped_lock lock(pinned_table().mutex);
    pinned_table().allocations[allocation->address] = allocation;
    return {allocation, allocation->memory()};
}

Strided find_pinned(const void* first, std::int64_t bytes) {
    const auto address = reinterpret_cast<std::uintptr_t>(first);
    std::shared_ptr<Allocation> allocation; // If this turns out to be the last owner, it ends after the lock.
    const std::scoped_lock lock(pinned_table().mutex);
    const auto next = pinned_table().allocations.upper_bound(address);
    if (next == pinned_table().allocations.begin()) return {};
    allocation = std::prev(next)->second.lock();
    if (!allocation) return {};
    const auto offset = static_cast<std::int64_t>(address - allocation->address);
    if (offset + bytes > allocation->bytes) return {};
    return {allocation, byte_layout(offset, bytes)};
}

std::byte* host_address(const Strided& array) {
    return static_cast<std::byte*>(array.allocation->memory()) + array.layout.offset;
}

DeviceState& device_of(const Allocation& allocation) { return allocation.device; }

Device device_of(const Strided& array) {
    return array.allocation ? Device(array.allocation->device) : Device::preferred();
}

backends::Pointer pointer_of(const Strided& array) {
    if (!array.allocation) return {};
    return {array.allocation->memory(), array.layout.offset};
}

std::uint64_t address_of(const Strided& array) {
    return array.allocation ? array.allocation->address + static_cast<std::uint64_t>(array.layout.offset) : 0;
}

bool may_overlap(const Strided& a, const Strided& b) {
    if (element_count(a.layout) == 0 || element_count(b.layout) == 0) return false;
    const Allocation& first = *a.allocation;
    const Allocation& second = *b.allocation;
    if (&first.device != &second.device && !(first.is_on_host() && second.is_on_host())) return false;
    const auto distance = static_cast<std::int64_t>(second.address - first.address);
    const ByteRange other = range_of(b.layout);
    return range_of(a.layout).overlaps({other.begin + distance, other.end + distance});
}

std::shared_ptr<const std::atomic<bool>> watch_for_writes(const Strided& array) {
    require_own_process();
    return array.allocation ? array.allocation->watch(array.layout) : std::make_shared<std::atomic<bool>>(false);
}

} // namespace lambent::detail
