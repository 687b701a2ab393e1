#pragma once

#include "program.hpp"

#include <optional>

namespace fuzz {

struct Failure {
    std::string kind; ///< Such as "cpu differs from check". Shrinking keeps it.
    std::string details{};
};

struct Verdict {
    /// How far the devices were tested.
    enum class Extent : std::uint8_t {
        compared,
        reported, ///< Compared, with an access out of bounds.
        ran,      ///< Math::fast, or an index that overflows, leaves the results open.
        refused,  ///< An OpenCL device would not take the program's lock.
    };

    std::optional<Failure> failure{};
    Extent extent = Extent::compared;
};

/// Compares `check` with plain numbers, and each of the devices with `check`: with the constants compiled in, then
/// changed so that they become parameters, and then changed back. Of a program that strays, it compares the reports
/// too.
Verdict judge(const Program& program, std::span<const std::string> devices);

} // namespace fuzz
