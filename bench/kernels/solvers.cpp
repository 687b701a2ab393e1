// Sweeps and steps of solvers.

#include "bench/kernels/portable.hpp"

#include <fmt/core.h>

namespace bench {
namespace {

using namespace lambent;

/// Many right-hand sides of one tridiagonal matrix, which has been factored.
void thomas(Problem& problem) {
    const int systems = problem.pick(128, 1 << 13, 1 << 15, 1 << 17), n = problem.pick(21, 200, 200, 100);
    const double lower = -0.4;
    const auto x = problem.make_output<double>(systems * n).reshape(systems, n);
    const auto right = random_matrix<double>(problem, systems, n);
    const auto uppers = random_input<double>(problem, n, -0.5, 0).array;
    const auto pivots = random_input<double>(problem, n, 0.5, 1).array;
    problem.what.size = fmt::format("{} systems of {} doubles", systems, n);
    problem.launch = [=](const Grid&, LaunchOptions options) {
        const auto kernel = [&](Index s) {
            Var<double> last;
            for (auto j : range(n)) {
                last = (right(s, j) - lower * last) * pivots[j];
                x(s, j) = last;
            }
            for (auto j : range(n - 2, -1, -1)) {
                last = x(s, j) - uppers[j] * last;
                x(s, j) = last;
            }
        };
        launch(systems, kernel, options);
    };
    make_portable<double>(problem, "thomas", {1, systems}, {lower, systems, n}, {1e-13});
}

void hotspot_of(Problem& problem, int n) {
    const float rate = 0.1f, loss = 0.01f;
    const auto next = problem.make_output<float>(n * n).reshape(n, n);
    const auto now = random_matrix(problem, n, n), power = random_matrix(problem, n, n);
    problem.what.size = fmt::format("{0} x {0} floats", n);
    problem.launch = [=](const Grid&, LaunchOptions options) {
        const auto kernel = [&](Index y, Index x) {
            auto own = now(y, x);
            auto around =
                now(max(y - 1, 0), x) + now(min(y + 1, n - 1), x) + now(y, max(x - 1, 0)) + now(y, min(x + 1, n - 1));
            next(y, x) = own + power(y, x) + rate * (around - 4.0f * own) - loss * own;
        };
        launch({n, n}, kernel, options);
    };
    make_portable<float>(problem, "hotspot", {n, n}, {rate, loss, n}, {1e-6});
}

void hotspot(Problem& problem) { hotspot_of(problem, problem.pick(32, 3000, 4000, 5000)); }
void hotspot_small(Problem& problem) { hotspot_of(problem, problem.pick(32, 100, 100, 300)); }

/// A temperature from an energy. One cell in twenty is hot enough to need iterations.
void newton(Problem& problem) {
    const int cells = problem.pick(512, 1 << 20, 1 << 22, 1 << 24);
    const double threshold = 1;
    const auto temperatures = problem.make_output<double>(cells);
    const auto energy_of = [](std::int64_t i) { return noise(0, i) < 0.05 ? 1 + 100 * noise(1, i) : noise(1, i); };
    const auto energies = problem.make_input<double>(cells, energy_of).array;
    problem.what.size = fmt::format("{} doubles", cells);
    problem.launch = [=](const Grid&, LaunchOptions options) {
        const auto kernel = [&](Index i) {
            auto energy = energies[i], t = energy;
            $if (energy > threshold) {
                for ([[maybe_unused]] auto step : range(50)) {
                    auto change = (t + t * t * t * t - energy) / (1.0 + 4.0 * t * t * t);
                    t -= change;
                    $if (abs(change) < 1e-12 * t) {
                        $break;
                    }
                }
            }
            temperatures[i] = t;
        };
        launch(cells, kernel, options);
    };
    make_portable<double>(problem, "newton", {1, cells}, {threshold, cells}, {1e-11});
}

/// Lambent's version is a grid-stride loop, as CUDA's books teach it. The peers have one item to a thread.
void strided_axpy(Problem& problem) {
    const int n = problem.pick(512, 1 << 22, 1 << 24, 1 << 25), blocks = problem.pick(2, 1024, 1024, 4096);
    const double a = 1.5;
    const auto z = problem.make_output<double>(n);
    const auto x = random_input<double>(problem, n, -1, 1).array, y = random_input<double>(problem, n, -1, 1).array;
    problem.what.size = fmt::format("{} doubles", n);
    problem.launch = [=](const Grid&, LaunchOptions options) {
        const auto kernel = [&] {
            for (auto i : range(global_idx().x, n, grid_dim().x * block_dim().x)) z[i] = a * x[i] + y[i];
        };
        launch(Grid{{blocks}, {256}}, kernel, options);
    };
    make_portable<double>(problem, "strided_axpy", {1, n}, {a, n}, {1e-15});
}

void column_sweep(Problem& problem) {
    const int rows = problem.pick(20, 200, 200, 200), columns = problem.pick(128, 10000, 40000, 150000);
    const auto out = problem.make_output<float>(rows * columns).reshape(rows, columns);
    const auto in = random_matrix(problem, rows, columns);
    const auto weights = random_input(problem, rows * columns, 0, 2).array.reshape(rows, columns);
    problem.what.size = fmt::format("{} x {} floats", rows, columns);
    problem.launch = [=](const Grid&, LaunchOptions options) {
        const auto kernel = [&](Index column) {
            Var<float> last;
            for (auto row : range(rows)) {
                auto weight = weights(row, column);
                last = (in(row, column) + weight * last) / (1.0f + weight);
                out(row, column) = last;
            }
        };
        launch(columns, kernel, options);
    };
    make_portable<float>(problem, "column_sweep", {1, columns}, {rows, columns}, {1e-5});
}

void energy_of(Problem& problem, int cells) {
    const double gamma = 1.4, least = 0.1;
    const auto next = problem.make_output<double>(cells);
    const auto field = [&](double low, double high) { return random_input<double>(problem, cells, low, high).array; };
    const auto energies = field(0, 2), volumes = field(0.5, 1.5), changes = field(-0.1, 0.1), viscosities = field(0, 1);
    problem.what.size = fmt::format("{} doubles", cells);
    problem.launch = [=](const Grid&, LaunchOptions options) {
        const auto kernel = [&](Index i) {
            auto pressure = (gamma - 1.0) * energies[i] / volumes[i];
            Var<double> shock;
            $if (changes[i] < 0.0) {
                shock = viscosities[i] * sqrt(gamma * pressure * volumes[i]) * -changes[i];
            }
            auto energy = energies[i] - changes[i] * (pressure + shock);
            $if (energy < least) {
                energy = least;
            }
            next[i] = energy;
        };
        launch(cells, kernel, options);
    };
    make_portable<double>(problem, "energy", {1, cells}, {gamma, least, cells}, {1e-14});
}

void energy(Problem& problem) { energy_of(problem, problem.pick(512, 1 << 21, 1 << 23, 1 << 23)); }
void energy_small(Problem& problem) { energy_of(problem, problem.pick(512, 3000, 3000, 30000)); }

void floyd_warshall(Problem& problem) {
    const int n = problem.pick(32, 2000, 4000, 6000), via = n / 3;
    const auto next = problem.make_output<int>(n * n).reshape(n, n);
    const auto now = random_input<int>(problem, n * n, 1, 1000).array.reshape(n, n);
    problem.what.size = fmt::format("{} nodes", n);
    problem.launch = [=](const Grid&, LaunchOptions options) {
        const auto kernel = [&](Index from, Index to) {
            next(from, to) = min(now(from, to), now(from, via) + now(via, to));
        };
        launch({n, n}, kernel, options);
    };
    make_portable<int>(problem, "floyd_warshall", {n, n}, {via, n}, {});
}

const Listed profiled(Set::open, {{"thomas", thomas},
                                  {"hotspot", hotspot},
                                  {"hotspot_small", hotspot_small},
                                  {"newton", newton},
                                  {"strided_axpy", strided_axpy}});
const Listed aside(Set::held_out, {{"column_sweep", column_sweep},
                                   {"energy", energy},
                                   {"energy_small", energy_small},
                                   {"floyd_warshall", floyd_warshall}});

} // namespace
} // namespace bench
