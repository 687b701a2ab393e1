#pragma once

// The elements of a capture's arrays, on the host.

#include "runtime/src/capture/capture.hpp"
#include "tools/src/leeway.hpp"

#include <optional>

namespace lambent::tools {

/// An array's elements in row-major order. An axis along which it only repeats has length 1.
struct Elements {
    Elements(const capture::View& array, const char* first);

    std::vector<std::int64_t> shape;
    std::string bytes;
};

/// The one type of number that fills the array's elements, if there is one.
std::optional<detail::Scalar> number_type(const capture::View& array);

/// "f32[480, 640]", "3 x f32[100]" or "12B[100]"
std::string describe(const capture::View& array);

/// How one array differs between two devices.
struct Difference {
    std::vector<std::int64_t> index{};     ///< Of the first element that differs beyond the leeway, or else at all.
    std::int64_t byte = 0;                 ///< Within it.
    std::string first{}, second{};         ///< The numbers there.
    std::int64_t differing = 0, wrong = 0; ///< Elements that differ at all, and beyond the leeway.
    double largest = 0;                    ///< Among finite reals, as a share of the largest of them.
};

/// With a leeway of rounding, reals may differ by `tolerance`, or by the usual one for their type. Two NaNs are equal.
Difference compare(const capture::View& array, const Elements& first, const Elements& second, Leeway::Level leeway,
                   std::optional<double> tolerance);

} // namespace lambent::tools
