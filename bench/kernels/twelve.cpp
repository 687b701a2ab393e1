// The data and the checks of the kernels in kernels.cpp, each of whose peers has a source of its own.

#include "bench/kernels/problem.hpp"

#include "bench/kernels/kernels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numbers>
#include <numeric>

namespace bench {
namespace {

using kernels::Float4;
using kernels::Options;
using lambent::Grid;
using std::int64_t;

constexpr int sample_count = 512;

/// Checks that every element was written, and that a sample, with both ends, is within `tolerance` of `exact(i)`.
template <class T = float>
void expect(Problem& problem, double tolerance, std::function<double(int64_t)> exact, int misses_allowed = 0) {
    problem.check = [=, sample = std::map<int64_t, double>()](Problem::Bytes bytes) mutable {
        const auto got = elements_of<T>(bytes);
        const auto is_filler = [](T value) { return std::is_integral_v<T> ? value < 0 : std::isnan(value); };
        if (const auto hole = std::ranges::find_if(got, is_filler); hole != got.end()) {
            throw std::runtime_error(fmt::format("element {} is {}", hole - got.begin(), *hole));
        }
        const int64_t last = std::ssize(got) - 1;
        if (sample.empty()) {
            sample = {{0, exact(0)}, {last, exact(last)}};
            for (int k = 0; k < sample_count; ++k) {
                const auto i = static_cast<int64_t>(noise(0, k) * last);
                sample[i] = exact(i);
            }
        }
        int misses = 0;
        for (const auto& [i, wanted] : sample) {
            if (std::abs(got[i] - wanted) > tolerance && ++misses > misses_allowed) {
                throw std::runtime_error(fmt::format("element {} is {}, and should be {}", i, got[i], wanted));
            }
        }
    };
}

/// These peers have no test for the edge.
std::vector<Shape> shapes_that_divide(int x, int y = 1, int z = 1) {
    std::vector<Shape> shapes = shapes_over(x, y, z);
    std::erase_if(shapes,
                  [&](const Shape& shape) { return x % shape.grid.threads.x != 0 || y % shape.grid.threads.y != 0; });
    return shapes;
}

/// For a kernel whose threads each read `per_thread` elements.
std::vector<Shape> shapes_of_chunks(int count) {
    std::vector<Shape> shapes;
    for (const int threads : {32, 128, 256, 1024}) {
        shapes.push_back({{{count / (threads * kernels::per_thread)}, {threads}}, threads});
    }
    return shapes;
}

void triad(Problem& problem) {
    const int n = problem.pick(1 << 10, 1 << 25, 1 << 26, 1 << 27);
    const float scale = 1.5f;
    const auto a = problem.make_output<float>(n);
    const auto b = random_input(problem, n, -1, 1), c = random_input(problem, n, -1, 1);
    problem.what = {"triad", fmt::format("{} floats", n), 12.0 * n};
    problem.numbers = {scale, n};
    problem.shapes = shapes_that_divide(n);
    problem.launch = [=](const Grid&, Options options) { kernels::triad(a, b.array, c.array, scale, options); };
    expect(problem, 1e-6, [=](int64_t i) { return b.host[i] + double{scale} * c.host[i]; });
}

void dot(Problem& problem) {
    const int n = problem.pick(1 << 16, 1 << 25, 1 << 26, 1 << 27);
    const auto partial = problem.make_output<float>(n / (32 * kernels::per_thread));
    const auto x = random_input(problem, n, -1, 1), y = random_input(problem, n, -1, 1);
    problem.what = {"dot", fmt::format("{} floats", n), 8.0 * n};
    problem.numbers = {n};
    problem.shapes = shapes_of_chunks(n);
    problem.needs_blocks = true;
    problem.filler = 0;
    problem.launch = [=](const Grid& grid, Options options) { kernels::dot(grid, partial, x.array, y.array, options); };
    const auto product = [](double p, double q) { return p * q; };
    const double wanted =
        std::transform_reduce(x.host.begin(), x.host.end(), y.host.begin(), 0.0, std::plus(), product);
    problem.check = [=](Problem::Bytes bytes) {
        const auto parts = elements_of<float>(bytes);
        const double got = std::accumulate(parts.begin(), parts.end(), 0.0);
        if (std::abs(got - wanted) < 1e-4 * std::sqrt(n)) return;
        throw std::runtime_error(fmt::format("the sum is {}, and should be {}", got, wanted));
    };
}

void black_scholes(Problem& problem) {
    const int n = problem.pick(1 << 10, 1 << 22, 1 << 24, 1 << 26);
    const float rate = 0.02f, volatility = 0.3f;
    const auto prices = problem.make_output<float>(2 * n).reshape(2, n);
    const auto spot = random_input(problem, n, 5, 30), strike = random_input(problem, n, 1, 100);
    const auto years = random_input(problem, n, 0.25, 10);
    problem.what = {"black_scholes", fmt::format("{} options", n), 20.0 * n};
    problem.numbers = {rate, volatility, n};
    problem.shapes = shapes_that_divide(n);
    problem.gains_from_fast_math = true;
    problem.launch = [=](const Grid&, Options options) {
        kernels::black_scholes(prices, spot.array, strike.array, years.array, rate, volatility, options);
    };
    expect(problem, 1e-4, [=](int64_t i) {
        const double s = spot.host[i % n], t = years.host[i % n], deviation = volatility * std::sqrt(t);
        const double discounted = strike.host[i % n] * std::exp(-rate * t);
        const double d1 = std::log(s / discounted) / deviation + deviation / 2;
        const auto below = [](double d) { return std::erfc(-d / std::numbers::sqrt2) / 2; };
        const double call = s * below(d1) - discounted * below(d1 - deviation);
        return i < n ? call : call - s + discounted;
    });
}

void mandelbrot(Problem& problem) {
    const int n = problem.pick(32, 1024, 2048, 8192), limit = 400;
    const float left = -2, top = -1.25f, pitch = 2.5f / n;
    const auto steps = problem.make_output<int>(n * n).reshape(n, n);
    problem.what = {"mandelbrot", fmt::format("{0} x {0}, {1} steps", n, limit)};
    problem.numbers = {left, top, pitch, limit, n};
    problem.shapes = shapes_that_divide(n, n);
    problem.launch = [=](const Grid&, Options options) {
        kernels::mandelbrot(steps, left, top, pitch, limit, options);
    };
    const auto exact = [=](int64_t i) {
        const int64_t row = i / n, column = i % n;
        const double cx = left + double{pitch} * column, cy = top + double{pitch} * row;
        int step = 0;
        for (double x = 0, y = 0; step < limit && x * x + y * y <= 4; ++step) {
            y = 2 * std::exchange(x, x * x - y * y + cx) * y + cy;
        }
        return step;
    };
    // Near the set's edge, rounding decides when a point escapes.
    expect<int>(problem, 0, exact, sample_count / 50);
}

void nbody(Problem& problem) {
    const int n = problem.pick(128, 1 << 13, 1 << 14, 1 << 17);
    const float softening = 0.01f;
    const auto pull = problem.make_output<Float4>(n);
    const auto bodies = problem.make_input<Float4>(n, [=](int64_t i) {
        const auto part = [=](int axis) { return static_cast<float>(noise(axis + 1, i)); };
        return Float4{part(0), part(1), part(2), part(3) / n};
    });
    problem.what = {"nbody", fmt::format("{} bodies", n)};
    problem.numbers = {softening, n};
    problem.shapes = shapes_that_divide(n);
    problem.gains_from_fast_math = true;
    problem.launch = [=](const Grid&, Options options) { kernels::nbody(pull, bodies.array, softening, options); };
    expect(problem, 1e-4, [=](int64_t i) {
        double total = 0;
        if (i % 4 == 3) return total;
        const Float4 own = bodies.host[i / 4];
        for (const Float4& other : bodies.host) {
            const double d[] = {other.x - own.x, other.y - own.y, other.z - own.z};
            const double square = softening + d[0] * d[0] + d[1] * d[1] + d[2] * d[2];
            total += d[i % 4] * other.w / (square * std::sqrt(square));
        }
        return total;
    });
}

void stencil3d(Problem& problem) {
    const int inner = problem.pick(16, 256, 384, 512), n = inner + 2;
    const float centre = 0.4f, side = 0.1f;
    const auto out = problem.make_output<float>(n * n * n).reshape(n, n, n);
    const auto in = random_input(problem, n * n * n, 0, 1);
    problem.what = {"stencil3d", fmt::format("{0} x {0} x {0} floats", n), 8.0 * inner * inner * inner};
    problem.numbers = {centre, side, n};
    problem.shapes = shapes_that_divide(inner, inner, inner);
    problem.filler = 0;
    problem.launch = [=, volume = in.array.reshape(n, n, n)](const Grid&, Options options) {
        kernels::stencil3d(out, volume, centre, side, options);
    };
    expect(problem, 1e-6, [=](int64_t i) {
        double total = double{centre} * in.host[i];
        for (const int stride : {1, n, n * n}) {
            if (const int64_t at = i / stride % n; at == 0 || at == n - 1) return 0.0;
        }
        for (const int stride : {1, n, n * n}) total += side * (double{in.host[i - stride]} + in.host[i + stride]);
        return total;
    });
}

void transpose(Problem& problem) {
    const int n = problem.pick(64, 4800, 8000, 8192);
    const auto out = problem.make_output<float>(n * n).reshape(n, n);
    const auto in = random_input(problem, n * n, 0, 1);
    problem.what = {"transpose", fmt::format("{0} x {0} floats", n), 8.0 * n * n};
    problem.numbers = {n};
    for (const int rows : {2, 4, 8, 16}) problem.shapes.push_back({{{n / 32, n / 32}, {32, rows}}, rows});
    problem.needs_blocks = true;
    problem.launch = [=, matrix = in.array.reshape(n, n)](const Grid& grid, Options options) {
        kernels::transpose(grid, out, matrix, options);
    };
    expect(problem, 0, [=](int64_t i) { return in.host[i % n * n + i / n]; });
}

void tiled_matmul(Problem& problem) {
    const int n = problem.pick(64, 768, 1536, 4096);
    const auto c = problem.make_output<float>(n * n).reshape(n, n);
    const auto a = random_input(problem, n * n, -1, 1), b = random_input(problem, n * n, -1, 1);
    problem.what = {"tiled_matmul", fmt::format("N = {}", n), 0, 2.0 * n * n * n};
    problem.numbers = {n};
    for (const int tile : {16, 32}) problem.shapes.push_back({{{n / tile, n / tile}, {tile, tile}}, tile});
    problem.needs_blocks = true;
    problem.launch = [=, left = a.array.reshape(n, n), right = b.array.reshape(n, n)](
                         const Grid& grid, Options options) { kernels::tiled_matmul(grid, c, left, right, options); };
    expect(problem, 1e-3, [=](int64_t i) {
        double total = 0;
        for (int k = 0; k < n; ++k) total += double{a.host[i / n * n + k]} * b.host[k * n + i % n];
        return total;
    });
}

void histogram(Problem& problem) {
    const int n = problem.pick(1 << 16, 1 << 25, 1 << 27, 1 << 28);
    const auto counts = problem.make_output<std::uint32_t>(256);
    const auto data = random_input<std::uint8_t>(problem, n, 0, 256);
    problem.what = {"histogram", fmt::format("{} bytes", n), 1.0 * n};
    problem.numbers = {n};
    problem.shapes = shapes_of_chunks(n);
    problem.needs_blocks = true;
    problem.filler = 0;
    problem.launch = [=](const Grid& grid, Options options) { kernels::histogram(grid, counts, data.array, options); };
    std::vector<std::uint32_t> wanted(256);
    for (const std::uint8_t value : data.host) ++wanted[value];
    problem.check = [=](Problem::Bytes bytes) {
        if (!std::ranges::equal(elements_of<std::uint32_t>(bytes), wanted)) throw std::runtime_error("wrong counts");
    };
}

void softmax(Problem& problem) {
    const int rows = problem.pick(8, 1 << 13, 1 << 15, 64000), columns = 1024;
    const auto out = problem.make_output<float>(rows * columns).reshape(rows, columns);
    const auto in = random_input(problem, rows * columns, -4, 4);
    problem.what = {"softmax", fmt::format("{} x {} floats", rows, columns), 8.0 * rows * columns};
    problem.numbers = {rows, columns};
    for (const int warps : {1, 2, 4, 8}) problem.shapes.push_back({{{1, rows / warps}, {32, warps}}, warps});
    problem.needs_blocks = true;
    problem.gains_from_fast_math = true;
    problem.launch = [=, matrix = in.array.reshape(rows, columns)](const Grid& grid, Options options) {
        kernels::softmax(grid, out, matrix, options);
    };
    expect(problem, 1e-7, [=](int64_t i) {
        double total = 0;
        for (const double value : in.host.subspan(i - i % columns, columns)) total += std::exp(value - in.host[i]);
        return 1 / total;
    });
}

void backprojection(Problem& problem) {
    const int n = problem.pick(32, 512, 1024, 2048), angles = problem.pick(8, 180, 360, 720);
    const int detectors = n * 3 / 2; // They cover the image's diagonal, so no ray misses them.
    const auto image = problem.make_output<float>(n * n).reshape(n, n);
    const auto sinogram = random_input(problem, angles * detectors, 0, 1);
    const double step = std::numbers::pi / angles;
    const auto cosines = problem.make_input<float>(angles, [=](int64_t k) { return std::cos(step * k); });
    const auto sines = problem.make_input<float>(angles, [=](int64_t k) { return std::sin(step * k); });
    problem.what = {"backprojection", fmt::format("{0} x {0}, {1} angles", n, angles)};
    problem.numbers = {n, angles, detectors};
    problem.shapes = shapes_that_divide(n, n);
    problem.launch = [=, rays = sinogram.array.reshape(angles, detectors)](const Grid&, Options options) {
        kernels::backprojection(image, rays, cosines.array, sines.array, options);
    };
    expect(problem, 3e-5 * angles, [=](int64_t i) {
        const int64_t row = i / n, column = i % n;
        double total = 0;
        for (int k = 0; k < angles; ++k) {
            const double place =
                0.5 * detectors + (column - 0.5 * n) * cosines.host[k] + (row - 0.5 * n) * sines.host[k];
            const auto ray = sinogram.host.subspan(k * detectors + static_cast<int>(place));
            total += std::lerp(ray[0], ray[1], place - std::floor(place));
        }
        return total;
    });
}

void lattice_boltzmann(Problem& problem) {
    const int n = problem.pick(16, 96, 128, 128), cells = n * n * n;
    const double omega = 1.2, force = 1e-5;
    const auto next = problem.make_output<double>(19 * cells).reshape(19, n, n, n);
    const auto now = problem.make_input<double>(19 * cells, [=](int64_t i) {
        return kernels::lattice_weight(static_cast<int>(i) / cells) * (0.9 + 0.2 * noise(1, i));
    });
    problem.what = {"lattice_boltzmann", fmt::format("{0} x {0} x {0} cells", n), 16.0 * 19 * cells};
    problem.numbers = {omega, force, n};
    problem.shapes = shapes_that_divide(n, n, n);
    problem.launch = [=, lattice = now.array.reshape(19, n, n, n)](const Grid&, Options options) {
        kernels::lattice_boltzmann(next, lattice, omega, force, options);
    };
    expect<double>(problem, 1e-14, [=](int64_t i) {
        const int64_t at[] = {i / n / n % n, i / n % n, i % n};
        double f[19], density = 0, momentum[3] = {};
        for (int q = 0; q < 19; ++q) {
            int64_t from = q;
            for (int axis = 0; axis < 3; ++axis) from = from * n + (at[axis] - kernels::velocities[q][axis] + n) % n;
            density += f[q] = now.host[from];
            for (int axis = 0; axis < 3; ++axis) momentum[axis] += kernels::velocities[q][axis] * f[q];
        }
        const int q = static_cast<int>(i / cells);
        const auto& e = kernels::velocities[q];
        const double along = std::inner_product(e, e + 3, momentum, 0.0) / density;
        const double square = std::inner_product(momentum, momentum + 3, momentum, 0.0) / (density * density);
        const double share = kernels::lattice_weight(q) * density;
        const double equilibrium = share * (1 + 3 * along + 4.5 * along * along - 1.5 * square);
        return std::lerp(f[q], equilibrium, omega) + 3 * e[2] * force * share;
    });
}

const Listed twelve(Set::twelve, {{"triad", triad},
                                  {"dot", dot},
                                  {"black_scholes", black_scholes},
                                  {"mandelbrot", mandelbrot},
                                  {"nbody", nbody},
                                  {"stencil3d", stencil3d},
                                  {"transpose", transpose},
                                  {"tiled_matmul", tiled_matmul},
                                  {"histogram", histogram},
                                  {"softmax", softmax},
                                  {"backprojection", backprojection},
                                  {"lattice_boltzmann", lattice_boltzmann}});

} // namespace
} // namespace bench
