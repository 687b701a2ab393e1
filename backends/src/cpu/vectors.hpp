#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace lambent::backends::cpu {

/// The vector instructions that shape the code. `portable` assumes only what LLVM can lower for any processor.
enum class Vectors : std::uint8_t { portable, neon, sse2, avx2, avx512 };

#ifdef __aarch64__
inline constexpr bool is_arm = true;
#else
inline constexpr bool is_arm = false;
#endif

constexpr bool is_of_x86(Vectors vectors) { return vectors >= Vectors::sse2; }
constexpr bool has_fused_product(Vectors vectors) { return vectors == Vectors::neon || vectors >= Vectors::avx2; }
/// Whether a processor that has the first runs code for the second.
constexpr bool includes(Vectors own, Vectors other) {
    return other <= own && (other == Vectors::portable || is_of_x86(other) == is_of_x86(own));
}

constexpr int register_bytes(Vectors vectors) {
    return vectors == Vectors::avx512 ? 64 : vectors == Vectors::avx2 ? 32 : 16;
}
constexpr int register_count(Vectors vectors) { return vectors == Vectors::avx2 || vectors == Vectors::sse2 ? 16 : 32; }

std::string_view name_of(Vectors vectors);
std::optional<Vectors> vectors_named(std::string_view name);

/// Those of this machine's architecture, from the narrowest, without `portable`.
std::span<const Vectors> native_vectors();

/// The widest that this machine has.
Vectors best_vectors();

/// Those that LAMBENT_CPU_TARGET names, or else the best. Throws DeviceError if that is no known name, or more than the
/// machine has.
Vectors chosen_vectors();

bool is_amd();

/// The address of a function of the library of vector math, or null. That is libmvec on x86-64 and SLEEF on AArch64.
void* find_vector_function(const std::string& name);

} // namespace lambent::backends::cpu
