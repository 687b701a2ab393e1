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
        ran,      ///< Math::fast, or an index that overflows, leaves the results open; or no slope could be compared.
        refused,  ///< An OpenCL device would not take the program's lock.
        has_no_derivative, ///< Lambent says so, of some part of it.
    };

    std::optional<Failure> failure{};
    Extent extent = Extent::compared;
    bool has_gradient_inside = false; ///< `gradient` in its kernel was compared too.
    std::string refusal{};            ///< Why it has no derivative.
};

/// Compares `check` with plain numbers, and each of the devices with `check`: with the constants compiled in, then
/// changed so that they become parameters, and then changed back. Of a program that strays, it compares the reports
/// too.
Verdict judge(const Program& program, std::span<const std::string> devices);

/// What `judge` does with a smooth program: it compares `jvp`, `gradient` and a GradientTape with dual numbers, on
/// `check` and on each of the devices. Throws Failure, Invalid or Refused.
Verdict judge_derivatives(const Program& program, std::span<const std::string> devices);

} // namespace fuzz
