// Dense work in which each item walks a row or a column.

#include "bench/kernels/portable.hpp"

#include <fmt/core.h>

namespace bench {
namespace {

using namespace lambent;

void row_products(Problem& problem) {
    const int rows = problem.pick(128, 4096, 16384, 1 << 16), columns = problem.pick(50, 1000, 1000, 500);
    const float alpha = 1.5f, beta = 1.2f;
    const auto y = problem.make_output<float>(rows);
    const auto a = random_matrix(problem, rows, columns), b = random_matrix(problem, rows, columns);
    const auto x = random_input(problem, columns, -1, 1).array;
    problem.what.size = fmt::format("{} x {} floats, twice", rows, columns);
    problem.launch = [=](const Grid&, LaunchOptions options) {
        const auto kernel = [&](Index row) {
            Var<float> first, second;
            for (auto j : range(columns)) {
                first += a(row, j) * x[j];
                second += b(row, j) * x[j];
            }
            y[row] = alpha * first + beta * second;
        };
        launch(rows, kernel, options);
    };
    make_portable<float>(problem, "row_products", {1, rows}, {alpha, beta, rows, columns}, {1e-4});
}

void kmeans(Problem& problem) {
    const int count = problem.pick(128, 1 << 16, 1 << 18, 1 << 20), clusters = 8, features = 34;
    const auto labels = problem.make_output<int>(count);
    const auto points = random_matrix(problem, count, features), centres = random_matrix(problem, clusters, features);
    problem.what.size = fmt::format("{} points of {} floats, {} clusters", count, features, clusters);
    problem.launch = [=](const Grid&, LaunchOptions options) {
        const auto kernel = [&](Index i) {
            Var<float> nearest = 1e30f;
            Var<int> label;
            for (auto c : range(clusters)) {
                Var<float> distance;
                for (auto f : range(features)) {
                    auto apart = points(i, f) - centres(c, f);
                    distance += apart * apart;
                }
                $if (distance < nearest) {
                    nearest = distance;
                    label = c;
                }
            }
            labels[i] = label;
        };
        launch(count, kernel, options);
    };
    make_portable<int>(problem, "kmeans", {1, count}, {count, clusters, features}, {0, 0.002});
}

void layer_norm(Problem& problem) {
    const int rows = problem.pick(128, 1 << 13, 1 << 15, 1 << 17), columns = problem.pick(40, 384, 384, 192);
    const auto out = problem.make_output<float>(rows * columns).reshape(rows, columns);
    const auto in = random_matrix(problem, rows, columns);
    const auto gains = random_input(problem, columns, 0.5, 1.5).array;
    problem.what.size = fmt::format("{} x {} floats", rows, columns);
    problem.launch = [=](const Grid&, LaunchOptions options) {
        const auto kernel = [&](Index row) {
            Var<float> total, squares;
            for (auto j : range(columns)) total += in(row, j);
            auto mean = total / columns;
            for (auto j : range(columns)) squares += (in(row, j) - mean) * (in(row, j) - mean);
            auto scale = 1.0f / sqrt(squares / columns + 1e-5f);
            for (auto j : range(columns)) out(row, j) = (in(row, j) - mean) * scale * gains[j];
        };
        launch(rows, kernel, options);
    };
    make_portable<float>(problem, "layer_norm", {1, rows}, {rows, columns}, {1e-5});
}

void gemm(Problem& problem) {
    const int n = problem.pick(32, 352, 704, 1504);
    const auto c = problem.make_output<double>(n * n).reshape(n, n);
    const auto a = random_matrix<double>(problem, n, n), b = random_matrix<double>(problem, n, n);
    problem.what.size = fmt::format("N = {}, doubles", n);
    problem.launch = [=](const Grid&, LaunchOptions options) {
        const auto kernel = [&](Index row, Index column) {
            Var<double> total;
            for (auto k : range(n)) total += a(row, k) * b(k, column);
            c(row, column) = total;
        };
        launch({n, n}, kernel, options);
    };
    make_portable<double>(problem, "gemm", {n, n}, {n}, {1e-12});
}

void syrk(Problem& problem) {
    const int n = problem.pick(32, 320, 640, 1024), depth = problem.pick(20, 200, 400, 600);
    const auto c = problem.make_output<float>(n * n).reshape(n, n);
    const auto a = random_matrix(problem, n, depth);
    problem.what.size = fmt::format("{} x {} floats", n, depth);
    problem.launch = [=](const Grid&, LaunchOptions options) {
        const auto kernel = [&](Index row, Index column) {
            Var<float> total;
            for (auto k : range(depth)) total += a(row, k) * a(column, k);
            c(row, column) = total;
        };
        launch({n, n}, kernel, options);
    };
    make_portable<float>(problem, "syrk", {n, n}, {n, depth}, {1e-4});
}

void row_hashes(Problem& problem) {
    const int rows = problem.pick(128, 1 << 16, 1 << 18, 1 << 19), length = 120;
    const auto hashes = problem.make_output<std::uint32_t>(rows);
    const auto text = random_input<std::uint8_t>(problem, rows * length, 0, 256).array.reshape(rows, length);
    problem.what.size = fmt::format("{} rows of {} bytes", rows, length);
    problem.launch = [=](const Grid&, LaunchOptions options) {
        const auto kernel = [&](Index row) {
            Var<std::uint32_t> hash = 2166136261U;
            for (auto j : range(length)) hash = (hash ^ text(row, j)) * 16777619U;
            hashes[row] = hash;
        };
        launch(rows, kernel, options);
    };
    make_portable<int>(problem, "row_hashes", {1, rows}, {rows, length}, {});
}

const Listed profiled(Set::open,
                      {{"row_products", row_products}, {"kmeans", kmeans}, {"layer_norm", layer_norm}, {"gemm", gemm}});
const Listed aside(Set::held_out, {{"syrk", syrk}, {"row_hashes", row_hashes}});

} // namespace
} // namespace bench
