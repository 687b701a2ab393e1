#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

namespace lambent::backends::check {

/// Which bytes of a block of memory hold something that was written. Long uniform runs take almost no room.
class WrittenBytes {
public:
    WrittenBytes(std::int64_t size, bool written);

    bool all(std::int64_t offset, std::int64_t bytes) const;
    void set(std::int64_t offset, std::int64_t bytes, bool written);
    void copy(std::int64_t offset, const WrittenBytes& from, std::int64_t from_offset, std::int64_t bytes);

private:
    static constexpr std::int64_t chunk_bytes = 4096;

    struct Chunk {
        std::unique_ptr<std::bitset<chunk_bytes>> mixed; ///< Null while every byte is as `uniform` says.
        bool uniform = false;
    };

    std::vector<Chunk> chunks_;
};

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
