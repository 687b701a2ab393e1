#include "backends/src/check/driver/written_bytes.hpp"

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

} // namespace lambent::backends::check
