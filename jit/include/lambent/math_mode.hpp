#pragma once

#include <cstdint>

namespace lambent {

/// How closely a kernel's floating-point arithmetic follows the source.
enum class Math : std::uint8_t {
    standard, ///< A sum fuses with a product in the same expression. The same bits on every device.
    strict,   ///< Nothing fuses, as in host code built with `-ffp-contract=off`.
    fast,     ///< Approximations and reassociation are allowed, so devices may differ.
};

} // namespace lambent
