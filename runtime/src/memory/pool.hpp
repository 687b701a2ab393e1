#pragma once

#include "backends/src/driver.hpp"
#include "runtime/src/memory/uses.hpp"

#include <deque>
#include <map>
#include <mutex>

namespace lambent::detail {

/// Memory from a driver, with the work that may still touch it.
struct Block {
    void* memory = nullptr;
    std::int64_t bytes = 0;
    Uses uses{};
    std::int64_t wanted_bytes = 0; ///< The size that it was taken for.
};

/// Keeps the blocks that arrays have dropped, for the next array of about that size. Past a small allowance, all its
/// blocks together stay within twice the most that was ever wanted at once. Safe from any thread.
class Pool {
public:
    enum class Kind : std::uint8_t {
        device, ///< A block may come with uses, which order the new owner's work after the old one's.
        pinned, ///< The host writes to a block at once, so it comes only when its uses have finished.
    };

    Pool(backends::Driver& driver, Kind kind) : driver_(&driver), kind_(kind) {}

    /// At least this many bytes; or no memory, if the driver has too little even after a `trim`.
    Block take(std::int64_t bytes);
    void give_back(Block block) noexcept;
    /// Releases all idle blocks.
    void trim() { shrink_to(0); }

private:
    struct Idle {
        Block block;
        std::uint64_t age;
    };

    Block reuse(std::int64_t bytes);
    Block allocate(std::int64_t bytes);
    std::int64_t idle_allowance(std::int64_t wanted_bytes);
    void shrink_to(std::int64_t idle_bytes);
    void release_outgrown(std::int64_t bytes);
    /// It lets go of the lock meanwhile.
    void release_oldest(std::int64_t bytes, std::unique_lock<std::mutex>& lock);

    backends::Driver* driver_;
    Kind kind_;
    std::mutex mutex_;
    std::map<std::int64_t, std::deque<Idle>> idle_; ///< By size, and then oldest first.
    std::uint64_t next_age_ = 0;
    std::int64_t idle_bytes_ = 0, taken_bytes_ = 0;
    std::int64_t wanted_bytes_ = 0, peak_wanted_bytes_ = 0;
};

} // namespace lambent::detail
