#pragma once

// A body's parameter may have another type than its argument. The values that it cannot hold are refused.

#include "dsl/src/tape.hpp"

namespace lambent::dsl {

/// Adds to Tape::conversions, unless every value fits.
void note_conversion(Tape& tape, StepId argument, Scalar to);

/// Throws LaunchError, which starts with `who`, if a number or the last index along an axis does not fit its
/// parameter. An integer must be exact, and a real may be rounded but may not overflow.
void check_conversions(const Tape& tape, std::span<const std::uint64_t> numbers, std::span<const std::int64_t> extent,
                       const std::string& who);

} // namespace lambent::dsl
