#include "support/src/axes.hpp"

#include <fmt/core.h>

namespace lambent::support {

std::optional<std::string> axes_problem(std::span<const std::int64_t> axes, int rank, std::string_view whose) {
    unsigned seen = 0;
    for (const std::int64_t axis : axes) {
        if (axis < -rank || axis >= rank)
            return fmt::format("needs an axis from {} to {}{}, but got {}", -rank, rank - 1, whose, axis);
        const std::int64_t own = (axis + rank) % rank;
        if ((seen >> own & 1U) != 0) return fmt::format("needs each axis once, but got axis {} twice", own);
        seen |= 1U << own;
    }
    return std::nullopt;
}

} // namespace lambent::support
