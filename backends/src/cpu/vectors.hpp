#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace lambent::backends::cpu {

/// The vector instructions that shape the code. `portable` assumes only what LLVM can lower for any processor.
enum class Vectors : std::uint8_t { portable, sse2, avx2, avx512 };

constexpr int register_bytes(Vectors vectors) {
    return vectors == Vectors::avx512 ? 64 : vectors == Vectors::avx2 ? 32 : 16;
}
constexpr int register_count(Vectors vectors) { return vectors == Vectors::avx2 || vectors == Vectors::sse2 ? 16 : 32; }

std::string_view name_of(Vectors vectors);
std::optional<Vectors> vectors_named(std::string_view name);

/// The widest that this machine has.
Vectors best_vectors();

/// Those that LAMBENT_CPU_TARGET names, or else the best. Throws DeviceError if that is no known name, or more than the
/// machine has.
Vectors chosen_vectors();

bool is_amd();

/// The address of a function of libmvec, or null.
void* find_vector_function(const std::string& name);

} // namespace lambent::backends::cpu
