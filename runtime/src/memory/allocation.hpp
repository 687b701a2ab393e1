#pragma once

#include "runtime/src/memory/device_state.hpp"

#include <lambent/detail/arrays.hpp>

namespace lambent::detail {

struct Allocation {
    enum class Kind : std::uint8_t {
        array,    ///< From the device's pool.
        pinned,   ///< From its pool of host memory.
        borrowed, ///< The user's, who sees to its life. Nothing waits at the end.
        owned,    ///< The user's, until `owner` is dropped or the host frees it. Its work is waited for at the end.
    };

    /// The host's access to the memory, through `mapped`.
    struct Mapping {
        Touch touch;
        Location location;
        const void* identity;
    };

    Allocation(DeviceState& on_device, Kind of_kind, Block with_block, std::int64_t with_bytes);
    ~Allocation();
    Allocation(const Allocation&) = delete;
    Allocation& operator=(const Allocation&) = delete;

    /// Notes that the work at `point` touches this, and returns no queue; or returns other work that has to come first.
    /// Throws LaunchError if a mapping forbids it.
    Point claim(Point point, const Touch& touch, const Layout& elements);
    /// The same, without regard to other allocations for these bytes.
    Point claim_alone(Point point, const Touch& touch, const Layout& elements);
    /// Gives a new wrapper the work that an earlier one left queued.
    void inherit(Uses uses) { block_.uses = std::move(uses); }

    /// Throws LaunchError if another mapping forbids it.
    void add_mapping(const Mapping& mapping);
    void remove_mapping(const void* identity);

    bool was_ever_written() const;
    /// As `watch_for_writes`.
    std::shared_ptr<const std::atomic<bool>> watch(const Layout& elements);

    void* memory() const { return block_.memory; }
    /// Whether the host can use `memory` as an address.
    bool is_on_host() const;
    bool is_wrapper() const { return kind == Kind::borrowed || kind == Kind::owned; }

    DeviceState& device;
    const Kind kind;
    const std::int64_t bytes;
    const backends::Pointer whole; ///< As for Driver::within_whole.
    const std::uint64_t address;   ///< As for `address_of`.
    const bool is_from_graph;      ///< The body of a Graph made it.
    std::shared_ptr<void> owner;
    std::atomic<bool> is_listed = false; ///< In interop/aliases.hpp.

private:
    struct Watch {
        Layout elements;
        std::weak_ptr<std::atomic<bool>> was_written;
    };

    void require_unmapped(const Touch& touch) const;
    void note_write(const Layout& elements);

    mutable std::mutex mutex_;
    Block block_;
    std::vector<Mapping> mappings_;
    std::vector<Watch> watches_;
    bool was_ever_written_ = false;
};

/// A row of bytes from a pool: Kind::array or Kind::pinned. Throws OutOfMemory.
Strided allocate_bytes(DeviceState& device, Allocation::Kind kind, std::int64_t bytes, HostCall call);

/// The pinned bytes at a host address, if `pinned` gave them; or else an array with no allocation.
Strided find_pinned(const void* first, std::int64_t bytes);

DeviceState& device_of(const Allocation& allocation);

/// An array's first element.
backends::Pointer pointer_of(const Strided& array);

/// A number for an array's first element that tells its alignment, and whether it overlaps other arrays of its device:
/// the address itself, where the device has addresses.
std::uint64_t address_of(const Strided& array);

/// The host's address for the first element of an array that is on the host.
std::byte* host_address(const Strided& array);

// Several allocations may stand for the same bytes: wrappers of the user's memory, and arrays whose memory the user was
// given. Those are listed here by where they lie, and work through one of them is claimed in all that it touches.
//
// The list's lock is taken after a queue's, and before an allocation's.

/// Adds an allocation to the list, unless it is there. The caller holds no queue's lock.
void list_alias(Allocation& allocation);

/// Takes a listed allocation off the list as it ends. A wrapper's `uses` go on ordering other wrappers until they are
/// done; those of Kind::owned are waited for here.
void unlist_alias(Allocation& allocation, Uses& uses) noexcept;

/// Allocation::claim for a listed allocation.
Point claim_with_aliases(Allocation& allocation, Point point, const Touch& touch, const Layout& elements);

} // namespace lambent::detail
