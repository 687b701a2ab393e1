#pragma once

// One run of a program on a device, and the comparison of its arrays with another's.

#include "judge.hpp"

namespace fuzz {

/// An OpenCL device may refuse a lock, and any device more shared memory than it has.
struct Refused {};

/// Lambent will not differentiate some part of the program.
struct NoDerivative {
    std::string message;
};

/// Throws Failure, Refused or NoDerivative.
Outcome run_or_fail(const std::string& device, const Program& program);

/// What may differ between two runs, besides the bits of a NaN.
enum class Leeway : std::uint8_t { none, functions, rounding, fast_math };

/// Throws a Failure at the first difference.
void compare(const Program& program, const Contents& actual, const Contents& expected, Leeway leeway,
             const Failure& failure);

} // namespace fuzz
