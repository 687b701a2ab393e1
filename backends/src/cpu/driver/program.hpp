#pragma once

#include "backends/src/cpu/entry.hpp"

namespace lambent::backends::cpu {

/// A compiled kernel, linked into this process for as long as the object lives.
class LoadedCode {
public:
    /// Throws DeviceError if the bytes are no object file for this machine, or need a function that it lacks.
    explicit LoadedCode(std::string_view object);

    Entry entry() const { return entry_; }

private:
    std::shared_ptr<std::byte> memory_;
    Entry entry_ = nullptr;
};

/// A box cut into tiles, which threads take one at a time. They are numbered with the fastest axis first.
class Tiling {
public:
    /// Tiles of about `grain` items or blocks. Along the fastest axis they start at multiples of `step`.
    Tiling(const Box& whole, std::int64_t step, std::int64_t grain);

    std::int64_t count() const { return count_; }
    Box operator[](std::int64_t number) const;

private:
    std::array<std::int64_t, jit::max_rank> extent_, tile_{}, tiles_{};
    std::int64_t count_ = 1;
};

} // namespace lambent::backends::cpu
