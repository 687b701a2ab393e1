#pragma once

#include "backends/src/check/driver/written_bytes.hpp"

#include <cstddef>
#include <map>
#include <mutex>

namespace lambent::backends::check {

/// A block of memory whose bounds and contents are followed.
struct Allocation {
    std::byte* first;
    std::int64_t bytes;
    WrittenBytes written;
};

/// The device's global memory. Safe from any thread.
class Allocations {
public:
    void add(void* memory, std::int64_t bytes);
    void remove(void* memory);

    /// The allocation around an address, or null for memory that came from elsewhere.
    Allocation* find(const void* address);

    /// Held by whoever uses an Allocation's `written`, so the device does one thing at a time.
    [[nodiscard]] std::unique_lock<std::mutex> take_turn() { return std::unique_lock(turn_); }

    void mark(const std::byte* at, std::int64_t bytes, bool written);
    void copy_marks(const std::byte* to, const std::byte* from, std::int64_t bytes);

private:
    std::mutex mutex_, turn_;
    std::map<const void*, Allocation> allocations_;
};

} // namespace lambent::backends::check
