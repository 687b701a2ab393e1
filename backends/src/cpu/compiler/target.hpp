#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace lambent::backends::cpu {

/// The vector instructions that shape the code. `portable` assumes only what LLVM can lower for any processor.
enum class Vectors : std::uint8_t { portable, sse2, avx2, avx512 };

/// A processor to compile for.
struct Target {
    Vectors vectors = Vectors::portable;
    bool has_vector_math = false; ///< glibc's libmvec, with all of its functions.
    std::string triple{};
    std::string processor{}; ///< On x86 it only tunes the code.
    std::string features{};

    /// This machine, held to the instructions that LAMBENT_CPU_TARGET names if it is set. Throws DeviceError if that
    /// is no known name, or more than the machine has.
    static Target of_host();

    /// The target that `text()` gave, or this machine's with "avx512", "avx2" or "sse2". Throws Error on anything else.
    static Target parse(std::string_view text);

    std::string text() const;
    std::string_view vectors_name() const;

    int vector_bytes() const { return vectors == Vectors::avx512 ? 64 : vectors == Vectors::avx2 ? 32 : 16; }
    int vector_registers() const { return vectors == Vectors::avx2 || vectors == Vectors::sse2 ? 16 : 32; }
    bool has_mask_registers() const { return vectors == Vectors::avx512; }
    bool has_masked_access(int bytes) const { return has_mask_registers() || (vectors == Vectors::avx2 && bytes >= 4); }
    /// Whether a gather instruction beats a load for each lane.
    bool has_fast_gather() const;
};

/// The address of a function of libmvec, or null.
void* find_vector_function(const std::string& name);

} // namespace lambent::backends::cpu
