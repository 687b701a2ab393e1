#pragma once

#include "tests/support/support.hpp"

#include <lambent/gradient.hpp>

#include <algorithm>
#include <complex>

namespace lambent::test {

using std::vector;
using Real = Var<double>;
using Inputs = vector<detail::TapeInput>;

template <class T = double>
Array<T> array_of(std::initializer_list<std::type_identity_t<T>> values) {
    return Array<T>(vector<T>(values));
}

/// Seeded numbers from -1 to 1.
Array<double> noise(std::int64_t count, std::uint64_t seed = 1);

/// The largest difference, as a share of the largest of `expected`. It is NaN if any element is.
double distance(const vector<double>& got, const vector<double>& expected);

/// Sets `loss` to a sum in which each value has its own weight, and a square.
void score_into(const Array<double>& loss, const Array<double>& values);

/// Checks the gradient of the score of what `body` gives.
void check_score(const Inputs& inputs, const std::function<Array<double>()>& body, const std::string& where);

/// The same for an array or an expression of any shape, whose elements hold only `double`s.
template <class F>
void check_differences(const Inputs& inputs, F body, const char* file = __builtin_FILE(),
                       int number = __builtin_LINE()) {
    const auto flattened = [&] { return Array(body()).clone().reshape(-1).template as<double>(); };
    check_score(inputs, flattened, line(0, file, number));
}

} // namespace lambent::test
