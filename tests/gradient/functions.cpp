// The derivative of each function, by `jvp` and by `gradient`, against differences of the same function on the host.

#include "tests/gradient/support.hpp"

#include <lambent/geometry.hpp>

using namespace lambent;
using namespace lambent::test;

namespace {

using Point = Vec<double, 3>;

struct Function {
    const char* text;
    Point at;
    double (*on_host)(const Point&);
    Real (*traced)(const Var<Point>&);
};

/// An expression of `p`, and where to take its gradient.
#define AT(expression, ...)                                                                                            \
    Function {                                                                                                         \
        #expression, Point{__VA_ARGS__}, [](const Point& p) -> double { return expression; },                          \
            [](const Var<Point>& p) -> Real { return expression; }                                                     \
    }
#define UNARY(name, at) AT(name(p.x), at, 0, 0)

vector<double> differences(const Function& f) {
    constexpr double step = 1e-6;
    vector<double> slopes;
    for (int axis = 0; axis < 3; ++axis) {
        Point above = f.at, below = f.at;
        above[axis] += step;
        below[axis] -= step;
        slopes.push_back((f.on_host(above) - f.on_host(below)) / (2 * step));
    }
    return slopes;
}

/// One kernel takes all the derivatives.
void check_slopes(const vector<Function>& functions,
                  const std::function<vector<double>(const Function&)>& expected = differences) {
    vector<Point> places(functions.size());
    std::ranges::transform(functions, places.begin(), &Function::at);
    const Array<Point> points(places);
    const Array<double, 2> backwards({places.size(), 3}), forwards({places.size(), 3});
    launch(3, [&](Index i) {
        const Var<Point> axis{cast<double>(i == 0), cast<double>(i == 1), cast<double>(i == 2)};
        for (int k = 0; k < std::ssize(functions); ++k) {
            backwards(k, i) = dot(gradient(functions[k].traced)(points[k]), axis);
            forwards(k, i) = jvp(functions[k].traced, points[k], axis).slope;
        }
    });
    for (int k = 0; k < std::ssize(functions); ++k) {
        const vector<double> slopes = expected(functions[k]);
        const vector<double> by_gradient = backwards.row(k).to_vector(), by_jvp = forwards.row(k).to_vector();
        INFO(std::string(functions[k].text), " should give ", slopes, "and gives ", by_gradient, "and ", by_jvp);
        CHECK_LT(distance(by_gradient, slopes), 1e-7);
        CHECK_LT(distance(by_jvp, slopes), 1e-7);
    }
}

template <class T>
T fraction(const T& x) {
    T whole;
    const T part = modf(x, whole);
    return part + whole / 2;
}

double mantissa(double x) {
    int exponent = 0;
    return std::frexp(x, &exponent);
}

Real mantissa(const Real& x) {
    Var<int> exponent;
    return frexp(x, exponent);
}

/// A number that depends on both parts.
template <class Z>
auto mixed(const Z& z) {
    return real(z) + (3 * imag(z));
}

using std::polar;

std::complex<double> z_of(const Point& p) { return {p.x, p.y}; }
Var<std::complex<double>> z_of(const Var<Point>& p) { return Var<std::complex<double>>(p.x, p.y); }

/// Its first pivot is in its second row.
template <class P>
auto matrix_of(const P& p) {
    std::conditional_t<std::is_same_v<P, Point>, Mat<double, 3, 3>, Var<Mat<double, 3, 3>>> m;
    for (int k = 0; k < 9; ++k) m(k / 3, k % 3) = (p[(k + (k / 3)) % 3] * (k + 1) / 4) + (k == 3 ? 5 : 0);
    return m;
}

} // namespace

TEST_CASE("the derivatives of arithmetic and the exact functions") {
    check_slopes({AT(p.x + p.y - p.z, 1, 2, 3),
                  AT(-p.x * p.y / p.z, 1.5, 2, 3),
                  AT(fma(p.x, p.y, p.z), 1.5, 2, 3),
                  UNARY(sqrt, 2),
                  UNARY(abs, -2),
                  UNARY(fabs, 2),
                  UNARY(floor, 1.3),
                  UNARY(ceil, 1.3),
                  UNARY(trunc, 1.3),
                  UNARY(round, 1.3),
                  UNARY(rint, 1.3),
                  UNARY(nearbyint, 1.3),
                  UNARY(logb, 5),
                  UNARY(fraction, -2.3),
                  UNARY(mantissa, -21),
                  AT(ldexp(p.x, 5) + scalbn(p.y, -2), 1.3, 3, 0),
                  AT(nextafter(p.x, p.y), 1, 2, 0),
                  AT(min(p.x, p.y) * max(p.y, p.z), 1, 2, 3),
                  AT(fmin(p.x, p.y) * fmax(p.y, p.z), 3, 2, 1),
                  AT(clamp(p.x, p.y, p.z), 0, 1, 3),
                  AT(clamp(p.x, p.y, p.z), 2, 1, 3),
                  AT(clamp(p.x, p.y, p.z), 4, 1, 3),
                  AT(fdim(p.x, p.y) + fdim(p.z, p.y), 3, 2, 1),
                  AT(copysign(p.x, p.y), 2, -1, 0),
                  AT(fmod(p.x, p.y), -7.7, 2, 0),
                  AT(remainder(p.x, p.y), 7.7, 2, 0),
                  AT(lerp(p.x, p.y, p.z), 1, 3, 1),
                  AT(lerp(p.x, p.y, p.z), -1, 3, 0.3),
                  AT(p.x * cast<int>(p.y), 2, 3.5, 0),
                  AT(p.x * (isfinite(p.x) + isnormal(p.x) + signbit(p.x) + isnan(p.x) + ilogb(p.x)), -5, 0, 0)});
}

TEST_CASE("the derivatives of the transcendental functions") {
    check_slopes({UNARY(rsqrt, 2),
                  UNARY(cbrt, -2),
                  UNARY(exp, 0.7),
                  UNARY(exp2, 0.7),
                  UNARY(expm1, 0.7),
                  UNARY(log, 0.7),
                  UNARY(log2, 0.7),
                  UNARY(log10, 0.7),
                  UNARY(log1p, 0.7),
                  UNARY(sin, 2),
                  UNARY(cos, 2),
                  UNARY(tan, 2),
                  UNARY(asin, -0.6),
                  UNARY(acos, -0.6),
                  UNARY(atan, -3),
                  UNARY(sinh, -1),
                  UNARY(cosh, -1),
                  UNARY(tanh, -1),
                  UNARY(asinh, -2),
                  UNARY(acosh, 2),
                  UNARY(atanh, -0.6),
                  UNARY(erf, 0.4),
                  UNARY(erfc, 0.4),
                  UNARY(tgamma, 3.3),
                  UNARY(tgamma, -1.4),
                  UNARY(lgamma, 0.2),
                  UNARY(lgamma, 17),
                  AT(hypot(p.x, p.y), 3, -4, 0),
                  AT(hypot(p.x, p.y, p.z), 3, -4, 2),
                  AT(atan2(p.x, p.y), 1, -2, 0),
                  AT(pow(p.x, p.y), 1.7, -2.3, 0),
                  AT(pow(p.x, 3) + pow(p.y, -2) + pow(p.z, 2.0), -1.5, 2, -3),
                  AT(sincos(p.x).first - (2 * sincos(p.x).second), 1, 0, 0)});
}

TEST_CASE("the derivatives of complex numbers, off the real axis and on it") {
    vector<Function> functions{AT(mixed(z_of(p) * conj(z_of(p) + p.z)), 1, -2, 3),
                               AT(mixed(p.z / z_of(p)), 1, -2, 3),
                               AT(abs(z_of(p)) + arg(z_of(p)) + norm(z_of(p)), 1, -2, 0),
                               AT(mixed(polar(p.x, p.y)), 2, -1, 0),
                               AT(mixed(exp(z_of(p))), 1, -2, 0),
                               AT(mixed(log(z_of(p))), 1, -2, 0),
                               AT(mixed(sqrt(z_of(p))), 1, -2, 0),
                               AT(mixed(pow(z_of(p), z_of(p) * p.z)), 1.5, -2, 0.5)};
    check_slopes(functions);
    for (Function& f : functions) f.at.y = 0;
    check_slopes(functions);
}

TEST_CASE("the derivatives of Vecs and Mats") {
    check_slopes({AT(dot(cross(p, p * p), sin(p)), 1, -2, 3), AT(length(p) + normalize(p).y, 1, -2, 3),
                  AT((transpose(matrix_of(p)) * matrix_of(p) * p).y, 1, -2, 3), AT(determinant(matrix_of(p)), 1, -2, 3),
                  AT(inverse(matrix_of(p))(0, 1), 1, -2, 3), AT(length(solve(matrix_of(p), p)), 1, -2, 3)});
}

TEST_CASE("at a kink or a tie, the derivative is that of what was chosen") {
    const auto along = [](const vector<double>& slopes) { return [=](const Function&) { return slopes; }; };
    check_slopes({UNARY(abs, 0), UNARY(abs, -0.0), AT(hypot(p.x, p.y), 0, 0, 0),
                  AT(pow(p.x, 2.0) + pow(p.y, 0.0), 0, 0, 0), AT(select(p.x > p.y, p.x, 0.0), 1, 1, 0),
                  AT(select(p.x != 0, 1 / p.x + log(p.x), 0.0), 0, 0, 0)},
                 along({0, 0, 0}));
    const double nan = std::numeric_limits<double>::quiet_NaN();
    check_slopes({AT(min(p.x, p.y), 1, 1, 0), AT(max(p.x, p.y), 1, 1, 0), AT(max(p.x, p.x), 1, 0, 0),
                  AT(max(p.y, p.x), 1, nan, 0), AT(min(p.x, p.y), 1, nan, 0), AT(clamp(p.x, p.y, p.z), 1, 1, 2),
                  AT(clamp(p.x, p.y, p.z), 2, 1, 2), AT(select(p.x >= p.y, p.x, p.y), 1, 1, 0)},
                 along({1, 0, 0}));
}

TEST_CASE("logb has no slope, even at an infinity or a NaN") {
    const Array<double> x = array_of({0, -1});
    launch(2, [&](Index i) { x[i] = jvp([](const Real& v) { return logb(1 / sqrt(v)); }, x[i], 1.0).slope; });
    CHECK(x.to_vector() == vector<double>{0, 0});
}

TEST_CASE("ldexp scales the slope of a denormal as of any number") {
    const Array<double> x = array_of({1e-320, 0, 3});
    launch(3, [&](Index i) { x[i] = jvp([](const Real& v) { return ldexp(v, 5); }, x[i], 1.0).slope; });
    CHECK(x.to_vector() == vector<double>{32, 32, 32});
}

TEST_CASE("zero over a divisor too small for a reciprocal has the slope zero") {
    const Array<double> x = array_of({1e-320}), slopes(2);
    const auto quotient = [](const Real& divisor) { return 0.0 / divisor; };
    launch(1, [&](Index) {
        slopes[0] = jvp(quotient, Real(x[0]), Real(1.0)).slope;
        slopes[1] = gradient(quotient)(Real(x[0]));
    });
    CHECK(slopes.to_vector() == vector<double>{0, 0});

    // That slope still changes with the dividend.
    const auto by_divisor = [](const Real& dividend) {
        return gradient([&](const Real& divisor) { return dividend / divisor; })(Real(2.0));
    };
    launch(1, [&](Index) {
        slopes[0] = jvp(by_divisor, Real(0.0), Real(1.0)).slope;
        slopes[1] = gradient(by_divisor)(Real(0.0));
    });
    CHECK(slopes.to_vector() == vector<double>{-0.25, -0.25});
}
