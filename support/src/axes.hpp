#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace lambent::support {

/// What is wrong with these as axes of an array, where negative ones count from the end: "needs each axis once, ...".
/// `whose` says which array's they are, as in " for the shape (2, 3)".
std::optional<std::string> axes_problem(std::span<const std::int64_t> axes, int rank, std::string_view whose = {});

} // namespace lambent::support
