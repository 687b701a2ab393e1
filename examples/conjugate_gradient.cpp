// Poisson's equation on a square, by conjugate gradients on a sparse matrix. Every number of an iteration stays on the
// device, so a Graph can replay it, and the host looks at the residual only now and then.

#include "example.hpp"

#include <lambent/sparse.hpp>

using namespace lambent;

/// The five-point Laplacian, with zeros round the edge.
SparseMatrix<double> laplacian(int n) {
    const std::vector<Vec<int, 2>> steps{{0, 0}, {0, 1}, {0, -1}, {1, 0}, {-1, 0}};
    std::vector<int> rows, columns;
    std::vector<double> values;
    for (int cell = 0; cell < n * n; ++cell) {
        for (const auto step : steps) {
            const int y = cell / n + step.y, x = cell % n + step.x;
            if (y < 0 || y == n || x < 0 || x == n) continue;
            rows.push_back(cell);
            columns.push_back(y * n + x);
            values.push_back(step == steps[0] ? 4 : -1);
        }
    }
    return SparseMatrix<double>::from_triplets(n * n, n * n, Array(rows), Array(columns), Array(values));
}

int main(int argc, char** argv) {
    const int n = example::start(argc, argv, "Solves Poisson's equation.", {"Cells along a side", 256, 2, 1 << 13});
    const SparseMatrix<double> matrix = laplacian(n);

    // Differences are exact for a product of parabolas, so this is the solution of the discrete problem too.
    const double h = 1.0 / (n + 1);
    const auto parabola = [&](Index k) { return (k + 1) * h * (1 - (k + 1) * h); };
    const Array<double> exact = generate(n * n, [&](Index k) { return parabola(k / n) * parabola(k % n); });
    const Array<double> residual =
        generate(n * n, [&](Index k) { return 2 * h * h * (parabola(k / n) + parabola(k % n)); });

    const Array<double> solution(n * n), direction = residual.clone(), product(n * n);
    const Array<double> square(1), next_square(1), curvature(1);
    sum_into(square, residual * residual);
    const double first_square = square.read(0);
    // Once the residual is zero, nothing more changes.
    const auto ratio = [](auto a, auto b) { return select(b == 0, 0.0, a / b); };

    const Graph iteration([&] {
        matmul_into(product, matrix, direction);
        sum_into(curvature, direction * product);
        launch_sum_into(next_square, n * n, [&](Index k) {
            auto step = ratio(square[0], curvature[0]);
            solution[k] += step * direction[k];
            residual[k] -= step * product[k];
            return residual[k] * residual[k];
        });
        direction.assign(residual + ratio(next_square, square) * direction);
        square.assign(next_square);
    });

    int iterations = 0;
    for (; square.read(0) > 1e-22 * first_square && iterations < 10 * n; iterations += 10) {
        example::progress("solving", iterations, 2 * n);
        for (int k = 0; k < 10; ++k) iteration.replay();
    }
    const double error = reduce_max(abs(solution - exact));
    std::printf("after %d iterations the largest error is %.2g\n", iterations, error);
    example::check(error < 1e-9, "the solution is the exact one");
}
