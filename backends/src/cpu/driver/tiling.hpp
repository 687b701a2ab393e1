#pragma once

#include "backends/src/cpu/entry.hpp"

namespace lambent::backends::cpu {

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
