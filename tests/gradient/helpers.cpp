// `jvp`, `gradient`, `detach` and `with_gradient` on helpers inside a kernel.

#include "tests/gradient/support.hpp"

#include <lambent/geometry.hpp>

using namespace lambent;
using namespace lambent::test;

namespace {

struct Spring {
    double length = 9;
    int turns = 7;
    Vec<float, 2> end;
};
LAMBENT_STRUCT(Spring, length, turns, end);

using Function = std::function<Real(const Real&)>;

const vector<double> places{0.3, 0.7, 1.1, 1.6, 2.2, 2.9, 3.4};

vector<double> values_of(const Function& f, const vector<double>& at = places) {
    const Array<double> x(at);
    launch(x.size(), [&](Index i) { x[i] = f(x[i]); });
    return x.to_vector();
}

Function by_gradient(const Function& f) { return gradient(f); }

Function by_jvp(const Function& f) {
    return [=](const Real& x) { return jvp(f, x, 1.0).slope; };
}

/// Checks both modes against these slopes at `places`.
void check_slopes(const Function& f, const vector<double>& expected, double tolerance = 1e-13) {
    CHECK_LT(distance(values_of(by_gradient(f)), expected), tolerance);
    CHECK_LT(distance(values_of(by_jvp(f)), expected), tolerance);
}

void check_slopes(const Function& f, double (*slope)(double)) {
    vector<double> expected = places;
    for (double& x : expected) x = slope(x);
    check_slopes(f, expected);
}

void check_against_differences(const Function& f) {
    constexpr double step = 1e-6;
    check_slopes(f, values_of([&](const Real& x) { return (f(x + step) - f(x - step)) / (2 * step); }), 1e-7);
}

} // namespace

TEST_CASE("jvp gives the value, and the slope of each real in a result") {
    using Complex = std::complex<double>;
    using Square = Mat<double, 2, 2>;
    const Array<Complex> z = array_of<Complex>({{1, 2}, {3, -1}});
    const Array<Square> m = array_of<Square>({{{1, 2}, {3, 4}}, {{0, 1}, {0, 0}}});
    const Array<Spring> springs(2);
    launch(1, [&](Index) {
        const auto [square, change] = jvp([](const auto& w) { return w * w; }, z[0], z[1]);
        z[0] = square;
        z[1] = change;
        m[1] = jvp([](const auto& a) { return a * a; }, m[0], m[1]).slope;
        const auto wind = [](const Real& x) {
            return Var<Spring>{x * x, 5, Var<Vec<float, 2>>{cast<float>(3 * x), 1.0F}};
        };
        const auto [spring, slope] = jvp(wind, m[0](1, 1), 0.5);
        springs[0] = spring;
        springs[1] = slope;
    });
    CHECK((z.to_vector() == vector<Complex>{{-3, 4}, {10, 10}}));
    CHECK(m.slice({1, 2}).as<double>().to_vector() == vector<double>{3, 5, 0, 3});
    const Spring spring = springs.read(0), slope = springs.read(1);
    CHECK((spring.length == 16 && spring.turns == 5 && spring.end == Vec<float, 2>{12, 1}));
    CHECK((slope.length == 4 && slope.turns == 0 && slope.end == Vec<float, 2>{1.5, 0}));
}

TEST_CASE("gradient has the type of the first argument, and the others are constants") {
    const Array<Spring> springs = array_of<Spring>({{2, 3, {4, 5}}});
    const Array<Mat<double, 2, 2>> m = array_of<Mat<double, 2, 2>>({{{1, 2}, {3, 4}}});
    const auto energy = [](Var<Spring> s, const Real& k, int power) {
        s.length *= s.turns;
        return (k * pow(s.length, power)) + (s.end.x * s.end.y);
    };
    launch(1, [&](Index i) {
        springs[i] = gradient(energy)(springs[i], springs[i].length, 2);
        m[i] = gradient([](const auto& a) { return determinant(a); })(m[i]);
    });
    const Spring slope = springs.read(0);
    CHECK((slope.length == 72 && slope.turns == 0 && slope.end == Vec<float, 2>{5, 4}));
    CHECK(m.as<double>().to_vector() == vector<double>{4, -3, -2, 1});
}

TEST_CASE("derivatives pass through branches, and calls that leave early") {
    check_against_differences([](const Real& x) {
        Real y = x * x;
        $if (x < 1)
            y = sin(y);
        else $if (x < 2)
            y *= y;
        const Real z = call([&] {
            for (auto k : range(4)) {
                y = y * 0.5 + x;
                $if (y > k + 3) $return(y * x);
            }
            return cos(y);
        });
        return y * z;
    });
}

TEST_CASE("derivatives pass through loops whose lengths differ between items") {
    check_against_differences([](const Real& x) {
        Real a = x, b = 1;
        for (auto outer : range(cast<int>(3 * x) + 1)) {
            Var<int> turns;
            $while (true) {
                $if (++turns > 2 * outer) $break;
                std::swap(a, b);
                $if (turns % 3 == 0) $continue;
                a = sin(a + (b * x / 8));
            }
            b = (b + a + x) / 2;
        }
        return a * b;
    });
}

TEST_CASE("a loop may be of any length") {
    check_against_differences([](const Real& x) {
        Real y = x;
        for ([[maybe_unused]] auto round : range(cast<int>(x) * 700)) y += 0.001 * cos(y * x);
        return y;
    });
}

TEST_CASE("derivatives pass through local memory that is overwritten at traced places" * doctest::test_suite("brief")) {
    check_against_differences([](const Real& x) {
        const auto cells = local<double>(5);
        for (auto k : range(5)) cells[k] = x / (k + 1);
        for (auto k : range(cast<int>(x) + 6)) cells[k * 3 % 5] *= cos(cells[k % 5]);
        cells[cast<int>(x)] = 2;
        Real total;
        for (auto k : range(5)) total += cells[k] * cells[4 - k];
        return total;
    });
}

TEST_CASE("derivatives nest, in each order") {
    const Function power = [](const Real& x) {
        Real y = 1;
        for ([[maybe_unused]] auto round : range(3 + cast<int>(x > 2))) y *= x;
        return y;
    };
    const auto second = [](double x) { return x > 2 ? 12 * x * x : 6 * x; };
    check_slopes(by_gradient(power), second);
    check_slopes(by_jvp(power), second);
}

TEST_CASE("an inner derivative takes the outer variable as a constant") {
    for (const auto inner : {by_gradient, by_jvp}) {
        const auto f = [&](const Real& x) { return x * inner([&](const Real& y) { return x + (x * y * y); })(x); };
        check_slopes(f, [](double x) { return 6 * x * x; });
    }
}

TEST_CASE("no derivative passes through detach") {
    check_slopes([](const Real& x) { return x * detach(x * x); }, [](double x) { return x * x; });
    const auto cut = [](const Real& x) { return x + bit_cast<double>(bit_cast<std::uint64_t>(detach(x)) & ~0xffU); };
    check_slopes(cut, [](double) { return 1.0; });
}

TEST_CASE("with_gradient replaces a helper's derivative, and keeps its value") {
    const auto rounded =
        with_gradient([](const Real& x) { return floor(x); }, [](const Real& x, const Real& seed) { return seed * x; });
    CHECK(values_of(rounded, {1.5, -0.5}) == vector<double>{1, -1});
    check_slopes([&](const Real& x) { return 3 * rounded(2 * x); }, [](double x) { return 12 * x; });

    using Pair = Var<Vec<double, 2>>;
    const auto both = with_gradient([](const Real& a, const Real& b, const Real& c) { return Pair{a * b, a + c}; },
                                    [](const Real& a, const Real& b, const Real&, const Pair& seed) {
                                        return std::tuple<Real, Real>((seed.x * b) + seed.y, seed.x * a);
                                    });
    const auto f = [&](const Real& x) {
        const Pair pair = both(x, x * x, x);
        return pair.x + (10 * pair.y);
    };
    check_slopes(f, [](double x) { return (3 * x * x) + 10; });
}
