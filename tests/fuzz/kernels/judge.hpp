#pragma once

#include "program.hpp"

#include <optional>

namespace fuzz {

struct Failure {
    std::string kind; ///< Such as "cpu differs from check". Shrinking keeps it.
    std::string details{};
};

/// Compares `check` with plain numbers, and each of the devices with `check`: with the constants compiled in, then
/// changed so that they become parameters, and then changed back.
std::optional<Failure> judge(const Program& program, std::span<const std::string> devices);

} // namespace fuzz
