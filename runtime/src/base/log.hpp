#pragma once

#include <cstdint>

namespace lambent::detail {

enum class Log : std::uint8_t { off, warnings, compiles };

/// What LAMBENT_LOG asks to hear of compiles. Throws Error if it cannot be understood.
Log log_setting();

} // namespace lambent::detail
