#include "bench/peers/plain_loops.hpp"

#include <algorithm>
#include <cmath>

namespace bench::plain {

void square(Out out, In in) {
    for (std::size_t i = 0; i < in.size(); ++i) out[i] = static_cast<float>(std::pow(in[i], 2));
}

void scale_channels(Out out, In in, In gains) {
    for (std::size_t i = 0; i < in.size(); i += 3) {
        for (int c = 0; c < 3; ++c) out[i + c] = in[i + c] * gains[c];
    }
}

void move_points(Out out, In points, In shift) {
    for (std::size_t i = 0; i < points.size(); i += 3) {
        for (int axis = 0; axis < 3; ++axis) out[i + axis] = points[i + axis] + shift[axis];
    }
}

void turn_points(Out out, In points, In matrix) {
    for (std::size_t i = 0; i < points.size(); i += 3) {
        const float x = points[i], y = points[i + 1], z = points[i + 2];
        for (int axis = 0; axis < 3; ++axis)
            out[i + axis] = x * matrix[axis] + y * matrix[3 + axis] + z * matrix[6 + axis];
    }
}

float dot(In a, In b) {
    float total = 0;
    for (std::size_t i = 0; i < a.size(); ++i) total += a[i] * b[i];
    return total;
}

void scatter(Out cells, std::span<const int> places, In terms) {
    for (std::size_t i = 0; i < places.size(); ++i) cells[places[i]] += terms[i];
}

void gradient_step(const Sparse& matrix, Gradient& vectors) {
    auto& [p, r, q, x, next_r, next_p] = vectors;
    const std::size_t n = p.size();
    for (std::size_t row = 0; row < n; ++row) {
        float total = 0;
        for (int k = matrix.starts[row]; k < matrix.starts[row + 1]; ++k)
            total += matrix.values[k] * p[matrix.columns[k]];
        q[row] = total;
    }
    const float before = dot(r, r), alpha = before / dot(p, q);
    for (std::size_t i = 0; i < n; ++i) x[i] += alpha * p[i];
    for (std::size_t i = 0; i < n; ++i) next_r[i] = r[i] - alpha * q[i];
    const float beta = dot(next_r, next_r) / before;
    for (std::size_t i = 0; i < n; ++i) next_p[i] = next_r[i] + beta * p[i];
}

void v_cycle(std::span<Level> levels) {
    Level& fine = levels.front();
    const int side = fine.side;
    const auto around = [side](In v, int at) { return v[at - side] + v[at + side] + v[at - 1] + v[at + 1]; };
    const auto each_cell = [](int n, const auto& work) {
        for (int y = 1; y < n - 1; ++y) {
            for (int x = 1; x < n - 1; ++x) work(y, x, (y * n) + x);
        }
    };
    const auto smooth = [&](Out to, In from) {
        each_cell(side,
                  [&, f = In(fine.f)](int, int, int at) { to[at] = 0.2F * (from[at] + around(from, at) + f[at]); });
    };
    std::ranges::fill(fine.u, 0.0F);
    smooth(fine.spare, fine.u);
    smooth(fine.u, fine.spare);
    if (levels.size() == 1) return;
    Level& coarse = levels[1];
    each_cell(coarse.side, [&](int y, int x, int to) {
        const int at = (2 * y * side) + (2 * x);
        coarse.f[to] = 4 * (fine.f[at] + around(fine.u, at) - 4 * fine.u[at]);
    });
    v_cycle(levels.subspan(1));
    each_cell(side, [&](int y, int x, int at) { fine.u[at] += coarse.u[(y / 2 * coarse.side) + (x / 2)]; });
    smooth(fine.spare, fine.u);
    smooth(fine.u, fine.spare);
}

} // namespace bench::plain
