#pragma once

#include <lambent/detail/strided.hpp>
#include <lambent/math_mode.hpp>

#include <string_view>

namespace lambent {

/// Counts along x, y and z. Those left out are 1.
struct Dim3 {
    // As an aggregate it would take both numbers of `Grid{8, 256}`, and leave each block one thread.
    constexpr Dim3() = default;
    template <std::convertible_to<detail::Size> Count>
    constexpr Dim3(Count along_x) : x(along_x) {}
    constexpr Dim3(detail::Size along_x, detail::Size along_y, detail::Size along_z = 1)
        : x(along_x), y(along_y), z(along_z) {}

    detail::Size x = 1, y = 1, z = 1;
};

/// Blocks of threads, as in CUDA; x is fastest. `Grid{8, 256}` is 8 blocks of 256.
struct Grid {
    Dim3 blocks{};
    Dim3 threads{};
};

/// How a kernel is named and compiled.
struct LaunchOptions {
    std::string_view name{}; ///< For messages, profiles and the cache's listings.
    Math math = Math::standard;
    /// An access outside its axis is skipped, and the next wait throws KernelError. If the item needed its value, as of
    /// a read or an atomic operation, the item ends there. Without it, such an access may do anything.
    bool bounds_check = true;
};

} // namespace lambent
