#pragma once

#include <lambent/detail/strided.hpp>
#include <lambent/math_mode.hpp>

#include <string_view>

namespace lambent {

/// Counts along x, y and z. Those left out are 1.
struct Dim3 {
    detail::Size x = 1, y = 1, z = 1;
};

/// Blocks of threads, as in CUDA; x is fastest.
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
