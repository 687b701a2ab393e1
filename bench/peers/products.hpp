#pragma once

// cuBLAS on the types that tensor cores take. nvcc reads this too, so it includes nothing of Lambent's.

#include "bench/peers/libraries.hpp"

#include <cstddef>

namespace bench {

/// The results have the same type, but for `int8`, whose are 32-bit integers.
enum class Numbers : std::uint8_t { half, bfloat16, int8, f64 };

/// Of row-major matrices, or with a right one that is column-major. It gives nothing if cuBLAS is not installed.
std::optional<Call<std::byte>> cublas_product(Numbers numbers, std::span<const std::byte> a,
                                              std::span<const std::byte> b, Product sizes, bool is_right_transposed);

} // namespace bench
