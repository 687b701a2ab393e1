#pragma once

// What a program would do without Lambent, on one core. It is built with -O3 -march=native.

#include <span>
#include <vector>

namespace bench::plain {

using In = std::span<const float>;
using Out = std::span<float>;

void square(Out out, In in);
void scale_channels(Out out, In in, In gains);
void move_points(Out out, In points, In shift);
void turn_points(Out out, In points, In matrix);
float dot(In a, In b);
void scatter(Out cells, std::span<const int> places, In terms);

struct Sparse {
    std::vector<int> starts, columns;
    std::vector<float> values;
};

struct Gradient {
    std::vector<float> p, r, q, x, next_r, next_p;
};

void gradient_step(const Sparse& matrix, Gradient& vectors);

/// A square with a border of zeros.
struct Level {
    int side;
    std::vector<float> u, f, spare;
};

/// For Poisson's equation from zero, with two damped Jacobi sweeps on the way down and two on the way up.
void v_cycle(std::span<Level> levels);

} // namespace bench::plain
