#pragma once

#include "tests/algorithms/support.hpp"

#include <complex>
#include <limits>
#include <random>

namespace lambent::test {

using std::vector;

inline constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

inline bool is_referee() { return Device::preferred().name() == "check"; }

/// Seeded numbers from -1 to 1, or complex ones with such parts.
template <class T>
vector<T> noise(int64_t count, std::uint64_t seed = 1) {
    HostRandom random(seed, count);
    vector<T> values(count);
    for (T& value : values) {
        const double first = (2 * random.uniform<double>()) - 1;
        if constexpr (detail::is_complex<T>)
            value = T(first, (2 * random.uniform<double>()) - 1);
        else
            value = static_cast<T>(first);
    }
    return values;
}

/// The length of the difference, as a share of that of `expected`.
template <class A, class B>
double relative_error(const vector<A>& got, const vector<B>& expected) {
    REQUIRE_EQ(got.size(), expected.size());
    long double wrong = 0, all = 0;
    for (std::size_t k = 0; k < got.size(); ++k) {
        const std::complex<long double> exact(expected[k]);
        wrong += std::norm(std::complex<long double>(got[k]) - exact);
        all += std::norm(exact);
    }
    return wrong == 0 ? 0 : static_cast<double>(std::sqrt(wrong / all));
}

/// An array of three axes with a random shape, whose axes lie in memory in a random order and with random steps.
template <class T>
Array<T, 3> random_view(std::minstd_rand& random, int longest) {
    const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
    const int steps[] = {1, 1, 2, -1};
    const Array<T, 3> whole({1 + below(longest), 1 + below(5), 1 + below(longest)});
    const Array<T, 3> part = whole.slice({{}, {}, steps[below(4)]}, {}, {{}, {}, steps[below(4)]});
    const int first = below(3), turn = 1 + below(2);
    return part.permuted(first, (first + turn) % 3, (first + (2 * turn)) % 3);
}

/// Calls `f` with the row-major positions of each line along an axis.
template <int Rank>
void each_line(const Shape<Rank>& shape, int axis, const std::function<void(const vector<int64_t>&)>& f) {
    const int64_t inner = std::accumulate(shape.begin() + axis + 1, shape.end(), int64_t{1}, std::multiplies());
    const int64_t outer = std::accumulate(shape.begin(), shape.begin() + axis, int64_t{1}, std::multiplies());
    for (int64_t line = 0; line < outer * inner; ++line) {
        vector<int64_t> positions(shape[axis]);
        for (int64_t k = 0; k < shape[axis]; ++k)
            positions[k] = (((line / inner * shape[axis]) + k) * inner) + (line % inner);
        f(positions);
    }
}

} // namespace lambent::test
