#pragma once

#include "backends/src/cpu/vectors.hpp"

namespace lambent::backends::cpu {

/// A processor to compile for.
struct Target {
    Vectors vectors = Vectors::portable;
    bool has_vector_math = false; ///< glibc's libmvec with all of its functions, or SLEEF.
    std::string triple{};
    std::string processor{}; ///< It only tunes the code.
    std::string features{};

    /// The target that `text()` gave; "host", for all that this machine has; or this machine held to "avx512", "avx2",
    /// "sse2", "neon" or "portable". Throws Error on anything else.
    static Target parse(std::string_view text);

    std::string text() const;

    int vector_bytes() const { return register_bytes(vectors); }
    int vector_registers() const { return register_count(vectors); }
    bool has_mask_registers() const { return vectors == Vectors::avx512; }
    bool has_masked_access(int bytes) const { return has_mask_registers() || (vectors == Vectors::avx2 && bytes >= 4); }
    /// Whether a gather instruction beats a load for each lane.
    bool has_fast_gather() const;
};

} // namespace lambent::backends::cpu
