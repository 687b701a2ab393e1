#pragma once

// Complex arithmetic in a kernel, in either precision, and the short transforms that longer ones are made of.

#include "algorithms/src/value.hpp"

#include <complex>

namespace lambent::algorithms::fourier {

struct Point {
    Point(Operand real_part, Operand imaginary_part) : re(real_part), im(imaginary_part) {}
    explicit Point(const Value& parts) : re(parts[0]), im(parts[1]) {}

    Value parts() const { return {re, im}; }

    Operand re, im;
};

Point operator*(const Point& a, const Point& b);
Point operator*(const Point& a, Operand real);
Point conjugate(const Point& z);

/// The type of a complex number in memory that a transform has made for itself.
ElementType point_type(Scalar part);

/// A number that is compiled in.
Operand real_constant(Scalar type, long double value);

/// exp(-2 pi i k / n), with the symmetries of the circle exact.
std::complex<long double> root_of_unity(int64_t k, int64_t n);

/// The forward transform of a few points, written out.
std::vector<Point> butterfly(const std::vector<Point>& points);

} // namespace lambent::algorithms::fourier
