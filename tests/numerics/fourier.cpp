#include "tests/numerics/support.hpp"

#include <lambent/fft.hpp>

#include <numbers>

using namespace lambent;
using namespace lambent::test;

namespace {

using Exact = std::complex<long double>;
using Single = std::complex<float>;
using Double = std::complex<double>;

/// The roots of unity of one order, for sums by the definition.
struct Circle {
    explicit Circle(int64_t n) : roots(n) {
        for (int64_t k = 0; k < n; ++k) roots[k] = std::polar(1.0L, -2 * std::numbers::pi_v<long double> * k / n);
    }

    template <class F>
    Exact frequency(int64_t k, const F& point) const {
        long double re = 0, im = 0;
        for (int64_t j = 0, turn = 0; j < std::ssize(roots); ++j, turn = (turn + k) % std::ssize(roots)) {
            const Exact z(point(j)), w = roots[turn];
            re += (z.real() * w.real()) - (z.imag() * w.imag());
            im += (z.real() * w.imag()) + (z.imag() * w.real());
        }
        return {re, im};
    }

    vector<Exact> roots;
};

template <class T, int Rank>
vector<Exact> by_definition(const vector<T>& values, const Shape<Rank>& shape, const vector<int>& axes) {
    vector<Exact> result(values.begin(), values.end());
    for (const int axis : axes) {
        const Circle circle(shape[axis]);
        const vector<Exact> before = result;
        each_line(shape, axis, [&](const vector<int64_t>& line) {
            for (int64_t k = 0; k < shape[axis]; ++k)
                result[line[k]] = circle.frequency(k, [&](int64_t j) { return before[line[j]]; });
        });
    }
    return result;
}

/// The error of one length, in units of the type's epsilon times the logarithm of the length. Of a long transform it
/// looks at 64 frequencies.
template <class T>
double scaled_error(int64_t n, int lines = 1) {
    const vector<T> values = noise<T>(lines * n);
    const vector<T> all = fft(Array<T, 2>({lines, n}, values)).row(-1).to_vector();
    const Circle circle(n);
    vector<T> got;
    vector<Exact> expected;
    for (int64_t k = 0; k < n; k += n <= 1024 ? 1 : (n / 64) | 1) {
        got.push_back(all[k]);
        expected.push_back(circle.frequency(k, [&](int64_t j) { return values[((lines - 1) * n) + j]; }));
    }
    return relative_error(got, expected) / std::numeric_limits<typename T::value_type>::epsilon() / std::log2(n + 1);
}

constexpr double most_scaled_error = 0.5;

} // namespace

TEST_CASE("a transform has NumPy's signs and scaling" * doctest::test_suite("brief")) {
    const Array<float> x(vector<float>{1, 2, 3, 4});
    CHECK(fft(x).to_vector() == vector<Single>{10, {-2, 2}, -2, {-2, -2}});
    CHECK(ifft(x).to_vector() == vector<Single>{2.5, {-0.5, -0.5}, -0.5, {-0.5, 0.5}});
    CHECK(rfft(x).to_vector() == vector<Single>{10, {-2, 2}, -2});
    CHECK(irfft(rfft(x)).to_vector() == x.to_vector());
    static_assert(std::is_same_v<decltype(fft(iota<int>(4))), Array<Double>>);
    CHECK_LT(scaled_error<Single>(120, 3), most_scaled_error);
    CHECK_LT(scaled_error<Single>(37, 3), most_scaled_error);
}

TEST_CASE("each kind of length has an error within the logarithm, in each form") {
    in_each_form([](const Tuning&) {
        for (const int n : {1, 2, 7, 16, 31, 37, 60, 187, 256, 1000}) {
            CAPTURE(n);
            CHECK_LT(scaled_error<Single>(n, n < 200 ? 19 : 2), most_scaled_error);
        }
        CHECK_LT(scaled_error<Double>(211), most_scaled_error);
        CHECK_LT(scaled_error<Double>(360, 9), most_scaled_error);
    });
    if (is_referee()) return;
    CHECK_LT(scaled_error<Single>(1 << 17), most_scaled_error);
    CHECK_LT(scaled_error<Double>(10'007, 3), most_scaled_error);
}

TEST_CASE("every length to 1,024, and long ones, have an error within the logarithm" *
          doctest::test_suite("exhaustive")) {
    vector<int64_t> lengths(1024);
    std::iota(lengths.begin(), lengths.end(), 1);
    lengths.insert(lengths.end(), {4096, 65'536, 100'000, 531'441, 1 << 22, 65'537, 1'000'003});
    double worst_single = 0, worst_double = 0;
    for (const int64_t n : lengths) {
        worst_single = std::max(worst_single, scaled_error<Single>(n));
        if (n <= 128 || n >= 1000) worst_double = std::max(worst_double, scaled_error<Double>(n));
    }
    MESSAGE("float ", worst_single, ", double ", worst_double);
    CHECK_LT(std::max(worst_single, worst_double), most_scaled_error);
}

TEST_CASE("transforms along any axes of any view equal the definition") {
    std::minstd_rand random(1);
    const auto one_round = [&](const Tuning&) {
        const Array<Single, 3> x = random_view<Single>(random, is_referee() ? 20 : 45);
        const vector<Single> values = noise<Single>(x.size());
        x.copy_from(values);
        const int a = static_cast<int>(random() % 3), b = static_cast<int>((a + 1 + (random() % 2)) % 3);
        INFO(x.shape(0), " ", x.shape(1), " ", x.shape(2), ", axes ", a, " ", b);
        CHECK_LT(relative_error(fft(x, a - 3).to_vector(), by_definition(values, x.shape(), {a})), 1e-6);
        const Array<Single, 3> both = fft(x * 2, {a, b});
        CHECK_LT(relative_error((both / 2).to_vector(), by_definition(values, x.shape(), {a, b})), 1e-6);
        ifft_into(x, both, {a, b});
        CHECK_LT(relative_error((x / 2).to_vector(), values), 1e-6);

        const Array<float, 3> reals = real(x);
        const Array<Single, 3> half = rfft(reals, {a, b});
        CHECK_LT(
            relative_error(half.to_vector(), take(fft(reals, {a, b}), iota<int>((x.shape(b) / 2) + 1), b).to_vector()),
            1e-6);
        CHECK_LT(relative_error(irfft(half, x.shape(b), {a, b}).to_vector(), reals.to_vector()), 1e-6);
    };
    for (int round = 0; round < (is_referee() ? 1 : 3); ++round) in_each_form(one_round);
}

TEST_CASE("irfft pads or cuts its source, and ignores what no real signal has") {
    const Array<Double> spectrum(vector<Double>{{4, 9}, {0, -2}, {8, not_a_number}});
    CHECK(irfft(spectrum, 4).to_vector() == vector<double>{3, 0, 3, -2});
    CHECK(irfft(spectrum, 2).to_vector() == vector<double>{2, 2});
    CHECK(irfft(spectrum.slice({0, 1}), 4).to_vector() == vector<double>{1, 1, 1, 1});
}

TEST_CASE("a transform may write over its source, and its first call may be in a Graph") {
    const vector<Single> values = noise<Single>(int64_t{43} * 43);
    const Array<Single, 2> x({43, 43}, values);
    const Graph graph([&] {
        fft_into(x, x, {0, 1});
        ifft_into(x, x.transposed(), {0, 1});
    });
    CHECK_LT(relative_error(fft(x).to_vector(), by_definition(values, x.shape(), {1})), 1e-6);
    graph.replay();
    CHECK_LT(relative_error(x.transposed().to_vector(), values), 2e-6);
    const auto in_place = [&] { fft_into(x, x); };
    in_place();
    const auto traces = stats().traces;
    in_place();
    CHECK_EQ(stats().traces, traces);
}

TEST_CASE("a transform refuses bad axes and lengths") {
    const Array<float, 2> m({3, 4}), empty({0, 4});
    CHECK_EQ(refusal([&] { fft(m, 2); }), "fft() needs an axis from -2 to 1 for the shape (3, 4), but got 2");
    CHECK_EQ(refusal([&] { ifft(m, {1, -1}); }), "ifft() needs each axis once, but got axis 1 twice");
    CHECK_EQ(refusal([&] { rfft(empty, 0); }), "rfft() needs from 1 to 2^32 points along axis 0, but got 0");
    CHECK_EQ(refusal([&] { irfft(m, -2); }), "irfft() needs from 1 to 2^32 points along axis 1, but got -2");
    CHECK_EQ(refusal([&] { rfft_into(Array<Single, 2>({3, 4}), m); }),
             "rfft_into() needs a destination of shape (3, 3), but got (3, 4)");
    CHECK(rfft(empty).shape() == Shape<2>(0, 3));
}
