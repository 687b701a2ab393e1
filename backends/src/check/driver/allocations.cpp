#include "backends/src/check/driver/allocations.hpp"

#include <algorithm>

namespace lambent::backends::check {

WrittenBytes::WrittenBytes(std::int64_t size, bool written) : chunks_((size + chunk_bytes - 1) / chunk_bytes) {
    for (Chunk& chunk : chunks_) chunk.uniform = written;
}

bool WrittenBytes::all(std::int64_t offset, std::int64_t bytes) const {
    for (std::int64_t byte = offset; byte < offset + bytes;) {
        const Chunk& chunk = chunks_[byte / chunk_bytes];
        if (!(chunk.mixed ? (*chunk.mixed)[byte % chunk_bytes] : chunk.uniform)) return false;
        byte += chunk.mixed ? 1 : chunk_bytes - (byte % chunk_bytes);
    }
    return true;
}

void WrittenBytes::set(std::int64_t offset, std::int64_t bytes, bool written) {
    while (bytes > 0) {
        Chunk& chunk = chunks_[offset / chunk_bytes];
        const std::int64_t first = offset % chunk_bytes;
        const std::int64_t count = std::min(bytes, chunk_bytes - first);
        if (count == chunk_bytes) {
            chunk = {nullptr, written};
        } else if (chunk.mixed || chunk.uniform != written) {
            if (!chunk.mixed) {
                chunk.mixed = std::make_unique<std::bitset<chunk_bytes>>();
                if (chunk.uniform) chunk.mixed->set();
            }
            for (std::int64_t byte = first; byte < first + count; ++byte) (*chunk.mixed)[byte] = written;
        }
        offset += count;
        bytes -= count;
    }
}

void WrittenBytes::copy(std::int64_t offset, const WrittenBytes& from, std::int64_t from_offset, std::int64_t bytes) {
    const auto written_at = [&](std::int64_t byte) { return from.all(from_offset + byte, 1); };
    for (std::int64_t begin = 0, end = 0; begin < bytes; begin = end) {
        const bool written = written_at(begin);
        while (end < bytes && written_at(end) == written) {
            const std::int64_t byte = from_offset + end;
            end += from.chunks_[byte / chunk_bytes].mixed ? 1 : chunk_bytes - (byte % chunk_bytes);
        }
        set(offset + begin, std::min(end, bytes) - begin, written);
    }
}

void Allocations::add(void* memory, std::int64_t bytes) {
    Allocation allocation{static_cast<std::byte*>(memory), bytes, WrittenBytes(bytes, true)};
    const std::scoped_lock lock(mutex_);
    allocations_.emplace(memory, std::move(allocation));
}

void Allocations::remove(void* memory) {
    const std::scoped_lock lock(mutex_);
    allocations_.erase(memory);
}

Allocation* Allocations::find(const void* address) {
    const std::scoped_lock lock(mutex_);
    const auto after = allocations_.upper_bound(address);
    if (after == allocations_.begin()) return nullptr;
    Allocation& allocation = std::prev(after)->second;
    return std::less<const void*>()(address, allocation.first + allocation.bytes) ? &allocation : nullptr;
}

void Allocations::mark(const std::byte* at, std::int64_t bytes, bool written) {
    const auto turn = take_turn();
    if (Allocation* allocation = find(at)) allocation->written.set(at - allocation->first, bytes, written);
}

void Allocations::copy_marks(const std::byte* to, const std::byte* from, std::int64_t bytes) {
    const Allocation* source = find(from);
    if (source == nullptr) return mark(to, bytes, true);
    const auto turn = take_turn();
    if (Allocation* target = find(to)) {
        target->written.copy(to - target->first, source->written, from - source->first, bytes);
    }
}

} // namespace lambent::backends::check
