#include "algorithms/src/fourier/butterfly.hpp"

#include <numbers>

namespace lambent::algorithms::fourier {
namespace {

/// A product that the next sum fuses with.
Operand times(Operand a, Operand b) { return temporary({apply(Op::multiply, a, b)})[0]; }
Operand negated(Operand a) { return held(compute(Op::negate, a.type, a), a.type); }

Point operator+(const Point& a, const Point& b) { return {apply(Op::add, a.re, b.re), apply(Op::add, a.im, b.im)}; }
Point operator-(const Point& a, const Point& b) {
    return {apply(Op::subtract, a.re, b.re), apply(Op::subtract, a.im, b.im)};
}

/// Times -i.
Point turned(const Point& z) { return {z.im, negated(z.re)}; }

Point scaled(const Point& z, long double factor) {
    const Operand real = real_constant(z.re.type, factor);
    return {times(z.re, real), times(z.im, real)};
}

/// Times `root_of_unity(k, n)`.
Point twiddled(const Point& z, int64_t k, int64_t n) {
    if (k % n == 0) return z;
    if (4 * k >= n) return turned(twiddled(z, (4 * k) - n, 4 * n));
    if (8 * k == n) return (z + turned(z)) * real_constant(z.re.type, std::numbers::sqrt2_v<long double> / 2);
    const std::complex<long double> root = root_of_unity(k, n);
    return z * Point(real_constant(z.re.type, root.real()), real_constant(z.re.type, root.imag()));
}

/// Points j and n - j enter every result through their sum and their difference.
std::vector<Point> odd_butterfly(const std::vector<Point>& points) {
    const int64_t n = std::ssize(points), half = n / 2;
    std::vector<Point> sums, differences, results = points;
    for (int64_t j = 1; j <= half; ++j) {
        results[0] = results[0] + sums.emplace_back(points[j] + points[n - j]);
        differences.push_back(points[j] - points[n - j]);
    }
    for (int64_t k = 1; k <= half; ++k) {
        Point even = points[0];
        Point odd = differences[0] * real_constant(even.re.type, -root_of_unity(k, n).imag());
        for (int64_t j = 1; j <= half; ++j) {
            const std::complex<long double> root = root_of_unity(j * k, n);
            even = even + scaled(sums[j - 1], root.real());
            if (j > 1) odd = odd + scaled(differences[j - 1], -root.imag());
        }
        results[k] = even + turned(odd);
        results[n - k] = even - turned(odd);
    }
    return results;
}

} // namespace

Point operator*(const Point& a, const Point& b) {
    const Operand crossed = apply(Op::multiply, a.im, b.im), mixed = apply(Op::multiply, a.im, b.re);
    return {apply(Op::subtract, times(a.re, b.re), crossed), apply(Op::add, times(a.re, b.im), mixed)};
}

Point operator*(const Point& a, Operand real) {
    return {apply(Op::multiply, a.re, real), apply(Op::multiply, a.im, real)};
}

Point conjugate(const Point& z) { return {z.re, negated(z.im)}; }

ElementType point_type(Scalar part) {
    ElementType type = struct_of({part, part});
    type.alignment = type.size;
    return type;
}

Operand real_constant(Scalar type, long double value) {
    return {type.type == Type::f32 ? std::bit_cast<std::uint32_t>(static_cast<float>(value))
                                   : std::bit_cast<std::uint64_t>(static_cast<double>(value)),
            type};
}

std::complex<long double> root_of_unity(int64_t k, int64_t n) {
    const int64_t quarters = 4 * (k % n) / n, rest = 4 * (k % n) % n;
    const bool is_steep = 2 * rest > n;
    const long double angle = std::numbers::pi_v<long double> / 2 *
                              static_cast<long double>(is_steep ? n - rest : rest) / static_cast<long double>(n);
    std::complex<long double> root(is_steep ? std::sin(angle) : std::cos(angle),
                                   is_steep ? -std::cos(angle) : -std::sin(angle));
    for (int64_t turn = 0; turn < quarters; ++turn) root = {root.imag(), -root.real()};
    return root;
}

std::vector<Point> butterfly(const std::vector<Point>& points) {
    const int64_t n = std::ssize(points);
    if (n == 1) return points;
    if (n == 2) return {points[0] + points[1], points[0] - points[1]};
    int64_t first = n % 4 == 0 && n > 4 ? 4 : 2;
    while (n % first != 0) ++first;
    if (first == n) return odd_butterfly(points);

    const int64_t second = n / first;
    std::vector<std::vector<Point>> rows(first);
    for (int64_t j = 0; j < second; ++j) {
        std::vector<Point> column;
        for (int64_t k = j; k < n; k += second) column.push_back(points[k]);
        column = butterfly(column);
        for (int64_t k = 0; k < first; ++k) rows[k].push_back(twiddled(column[k], j * k, n));
    }
    std::vector<Point> results = points;
    for (int64_t k = 0; k < first; ++k) {
        const std::vector<Point> row = butterfly(rows[k]);
        for (int64_t j = 0; j < second; ++j) results[k + (first * j)] = row[j];
    }
    return results;
}

} // namespace lambent::algorithms::fourier
