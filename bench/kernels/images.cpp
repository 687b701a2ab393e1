// Images and signals.

#include "bench/kernels/portable.hpp"

#include <fmt/core.h>

namespace bench {
namespace {

using namespace lambent;
using std::uint8_t;

/// Lambent's version has an item for each channel of each pixel.
void white_balance(Problem& problem) {
    const int n = problem.pick(32, 1024, 2048, 4096);
    const auto out = problem.make_output<float>(n * n * 3).reshape(n, n, 3);
    const auto in = random_input<uint8_t>(problem, n * n * 3, 0, 256).array.reshape(n, n, 3);
    const auto gains = random_input(problem, 3, 0.003, 0.005).array;
    problem.what.size = fmt::format("{0} x {0} x 3 bytes", n);
    problem.launch = [=](const Grid&, LaunchOptions options) {
        launch({n, n, 3}, [&](Index y, Index x, Index c) { out(y, x, c) = sqrt(in(y, x, c) * gains[c]); }, options);
    };
    make_portable<float>(problem, "white_balance", {n, n}, {n}, {1e-6});
}

void convolution(Problem& problem) {
    const int n = problem.pick(32, 1200, 2400, 4800), taps = 7;
    const auto out = problem.make_output<float>(n * n).reshape(n, n);
    const auto in = random_matrix(problem, n + taps - 1, n + taps - 1), weights = random_matrix(problem, taps, taps);
    problem.what.size = fmt::format("{0} x {0} floats, {1} x {1} taps", n, taps);
    problem.launch = [=](const Grid&, LaunchOptions options) {
        const auto kernel = [&](Index y, Index x) {
            Var<float> total;
            for (auto j : range(taps)) {
                for (auto i : range(taps)) total += weights(j, i) * in(y + j, x + i);
            }
            out(y, x) = total;
        };
        launch({n, n}, kernel, options);
    };
    make_portable<float>(problem, "convolution", {n, n}, {n, taps}, {1e-5});
}

void sobel(Problem& problem) {
    const int n = problem.pick(32, 3000, 4000, 7000);
    const auto out = problem.make_output<uint8_t>(n * n).reshape(n, n);
    const auto in = random_input<uint8_t>(problem, (n + 2) * (n + 2), 0, 256).array.reshape(n + 2, n + 2);
    problem.what.size = fmt::format("{0} x {0} bytes", n);
    problem.launch = [=](const Grid&, LaunchOptions options) {
        const auto kernel = [&](Index y, Index x) {
            const auto p = [&](int j, int i) { return in(y + j, x + i); };
            auto across = p(0, 2) + 2 * p(1, 2) + p(2, 2) - p(0, 0) - 2 * p(1, 0) - p(2, 0);
            auto down = p(2, 0) + 2 * p(2, 1) + p(2, 2) - p(0, 0) - 2 * p(0, 1) - p(0, 2);
            out(y, x) = min((abs(across) + abs(down)) / 4, 254);
        };
        launch({n, n}, kernel, options);
    };
    make_portable<uint8_t>(problem, "sobel", {n, n}, {n}, {});
}

Var<float> middle_of(Var<float> a, Var<float> b, Var<float> c) { return max(min(a, b), min(max(a, b), c)); }

void median(Problem& problem) {
    const int n = problem.pick(32, 2000, 3000, 5000);
    const auto out = problem.make_output<float>(n * n).reshape(n, n);
    const auto in = random_matrix(problem, n, n);
    problem.what.size = fmt::format("{0} x {0} floats", n);
    problem.launch = [=](const Grid&, LaunchOptions options) {
        const auto kernel = [&](Index y, Index x) {
            Var<float> low[3], middle[3], high[3];
            for (int j = 0; j < 3; ++j) {
                auto row = clamp(y + j - 1, 0, n - 1);
                auto a = in(row, max(x - 1, 0)), b = in(row, x), c = in(row, min(x + 1, n - 1));
                low[j] = min(min(a, b), c);
                middle[j] = middle_of(a, b, c);
                high[j] = max(max(a, b), c);
            }
            out(y, x) = middle_of(max(max(low[0], low[1]), low[2]), middle_of(middle[0], middle[1], middle[2]),
                                  min(min(high[0], high[1]), high[2]));
        };
        launch({n, n}, kernel, options);
    };
    make_portable<float>(problem, "median", {n, n}, {n}, {});
}

void fir(Problem& problem) {
    const int n = problem.pick(512, 1 << 20, 1 << 22, 1 << 24), taps = 16;
    const auto out = problem.make_output<double>(n);
    const auto in = random_input<double>(problem, n + taps - 1, -1, 1).array;
    const auto weights = random_input<double>(problem, taps, -1, 1).array;
    problem.what.size = fmt::format("{} doubles, {} taps", n, taps);
    problem.launch = [=](const Grid&, LaunchOptions options) {
        const auto kernel = [&](Index i) {
            Var<double> total;
            for (auto k : range(taps)) total += weights[k] * in[i + k];
            out[i] = total;
        };
        launch(n, kernel, options);
    };
    make_portable<double>(problem, "fir", {1, n}, {n, taps}, {1e-14});
}

const Listed profiled(Set::open, {{"white_balance", white_balance}, {"convolution", convolution}});
const Listed aside(Set::held_out, {{"sobel", sobel}, {"median", median}, {"fir", fir}});

} // namespace
} // namespace bench
