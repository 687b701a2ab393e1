#pragma once

// Dual numbers. As in numbers.hpp, no rule here comes from the compiler.

#include "numbers.hpp"

#include <limits>

namespace fuzz {

inline constexpr Change unknown_change{0, std::numeric_limits<double>::quiet_NaN()};

/// How fast an element of an input moves: from 1/2 to 1 either way, and with no pattern.
double direction(std::size_t storage, std::size_t element);

/// As `apply`, with the change of the result.
Number apply_dual(Operation operation, Number a, Number b = {}, Number c = {});

/// Shows how much of a program's results is owed to the last bits that each device may choose.
class Rounding {
public:
    /// `nudge` is 0, 1 or -1.
    explicit Rounding(int nudge) : nudge_(nudge) {}

    /// Takes a result that a device may round otherwise. If it is a `double`, this moves it that way by up to 128 ulps.
    Number loosen(Number result);

    /// Whether it has met no such `double`.
    bool is_exact() const { return is_exact_; }

private:
    int nudge_;
    bool is_exact_ = true;
};

} // namespace fuzz
