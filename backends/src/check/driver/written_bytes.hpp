#pragma once

#include <bitset>
#include <cstdint>
#include <memory>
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

} // namespace lambent::backends::check
