#include "bench/kernels/kernels.hpp"

namespace bench::kernels {

using namespace lambent;

void triad(const Array<float>& a, const Array<float>& b, const Array<float>& c, float scale, Options options) {
    launch(a.size(), [&](Index i) { a[i] = b[i] + scale * c[i]; }, options);
}

void dot(const Grid& grid, const Array<float>& partial, const Array<float>& x, const Array<float>& y, Options options) {
    const auto kernel = [&] {
        auto first = block_idx().x * block_dim().x * per_thread + thread_idx().x;
        Var<float> total;
        for (auto k : range(per_thread)) {
            auto i = first + k * block_dim().x;
            total += x[i] * y[i];
        }
        total = block_sum(total);
        $if (thread_idx().x == 0) {
            partial[block_idx().x] = total;
        }
    };
    launch(grid, kernel, options);
}

/// The normal distribution function, by the polynomial 26.2.17 of Abramowitz and Stegun.
static Var<float> normal_below(Var<float> d) {
    auto k = 1.0f / (1.0f + 0.2316419f * abs(d));
    auto series = k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
    auto tail = 0.39894228f * exp(-0.5f * d * d) * series;
    return select(d > 0.0f, 1.0f - tail, tail);
}

void black_scholes(const Array<float, 2>& prices, const Array<float>& spot, const Array<float>& strike,
                   const Array<float>& years, float rate, float volatility, Options options) {
    const auto kernel = [&](Index i) {
        auto s = spot[i], x = strike[i], t = years[i];
        auto deviation = volatility * sqrt(t);
        auto d1 = (log(s / x) + (rate + 0.5f * volatility * volatility) * t) / deviation;
        auto n1 = normal_below(d1), n2 = normal_below(d1 - deviation);
        auto discounted = x * exp(-rate * t);
        prices(0, i) = s * n1 - discounted * n2;
        prices(1, i) = discounted * (1.0f - n2) - s * (1.0f - n1);
    };
    launch(spot.size(), kernel, options);
}

void mandelbrot(const Array<int, 2>& steps, float left, float top, float pitch, int limit, Options options) {
    const auto kernel = [&](Index row, Index column) {
        auto cx = left + pitch * column, cy = top + pitch * row;
        Var<float> x, y;
        Var<int> step;
        $while (step < limit && x * x + y * y <= 4.0f) {
            auto next = x * x - y * y + cx;
            y = 2.0f * x * y + cy;
            x = next;
            ++step;
        }
        steps(row, column) = step;
    };
    launch({steps.shape(0), steps.shape(1)}, kernel, options);
}

void nbody(const Array<Float4>& pull, const Array<Float4>& bodies, float softening, Options options) {
    const auto kernel = [&](Index i) {
        auto own = bodies[i];
        Var<Float4> total;
        for (auto j : range(bodies.size())) {
            auto other = bodies[j];
            auto dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
            auto inverse = rsqrt(softening + dx * dx + dy * dy + dz * dz);
            auto strength = other.w * inverse * inverse * inverse;
            total.x += dx * strength;
            total.y += dy * strength;
            total.z += dz * strength;
        }
        pull[i] = total;
    };
    launch(bodies.size(), kernel, options);
}

void stencil3d(const Array<float, 3>& out, const Array<float, 3>& in, float centre, float side, Options options) {
    const auto kernel = [&](Index k, Index j, Index i) {
        auto z = k + 1, y = j + 1, x = i + 1;
        out(z, y, x) = centre * in(z, y, x) + side * (in(z, y, x - 1) + in(z, y, x + 1) + in(z, y - 1, x) +
                                                      in(z, y + 1, x) + in(z - 1, y, x) + in(z + 1, y, x));
    };
    launch({in.shape(0) - 2, in.shape(1) - 2, in.shape(2) - 2}, kernel, options);
}

void transpose(const Grid& grid, const Array<float, 2>& out, const Array<float, 2>& in, Options options) {
    const auto kernel = [&] {
        auto tile = shared<float>(32, 33);
        auto x = thread_idx().x, y = thread_idx().y;
        auto left = block_idx().x * 32, top = block_idx().y * 32;
        for (int k = 0; k < 32; k += grid.threads.y) tile(y + k, x) = in(top + y + k, left + x);
        sync_threads();
        for (int k = 0; k < 32; k += grid.threads.y) out(left + y + k, top + x) = tile(x, y + k);
    };
    launch(grid, kernel, options);
}

void tiled_matmul(const Grid& grid, const Array<float, 2>& c, const Array<float, 2>& a, const Array<float, 2>& b,
                  Options options) {
    const int n = a.shape(0), tile = grid.threads.x;
    const auto kernel = [&] {
        auto a_tile = shared<float>(tile, tile), b_tile = shared<float>(tile, tile);
        auto x = thread_idx().x, y = thread_idx().y;
        auto row = block_idx().y * tile + y, column = block_idx().x * tile + x;
        Var<float> total;
        for (auto start : range(0, n, tile)) {
            a_tile(y, x) = a(row, start + x);
            b_tile(y, x) = b(start + y, column);
            sync_threads();
            for (int k = 0; k < tile; ++k) total += a_tile(y, k) * b_tile(k, x);
            sync_threads();
        }
        c(row, column) = total;
    };
    launch(grid, kernel, options);
}

void histogram(const Grid& grid, const Array<std::uint32_t>& counts, const Array<std::uint8_t>& data, Options options) {
    const auto kernel = [&] {
        auto bins = shared<std::uint32_t>(256);
        auto t = thread_idx().x, threads = block_dim().x;
        for (auto bin : range(t, 256, threads)) bins[bin] = 0;
        sync_threads();
        auto first = block_idx().x * threads * per_thread + t;
        for (auto k : range(per_thread)) atomic_add(bins[data[first + k * threads]], 1);
        sync_threads();
        for (auto bin : range(t, 256, threads)) atomic_add(counts[bin], bins[bin]);
    };
    launch(grid, kernel, options);
}

void softmax(const Grid& grid, const Array<float, 2>& out, const Array<float, 2>& in, Options options) {
    const int columns = in.shape(1);
    const auto kernel = [&] {
        auto row = global_idx().y;
        auto lane = thread_idx().x;
        Var<float> largest = -INFINITY;
        for (auto j : range(lane, columns, 32)) largest = max(largest, in(row, j));
        for (int offset = 16; offset > 0; offset /= 2) largest = max(largest, shuffle_xor(largest, offset));
        Var<float> total;
        for (auto j : range(lane, columns, 32)) total += exp(in(row, j) - largest);
        auto scale = 1.0f / warp_sum(total);
        for (auto j : range(lane, columns, 32)) out(row, j) = exp(in(row, j) - largest) * scale;
    };
    launch(grid, kernel, options);
}

void backprojection(const Array<float, 2>& image, const Array<float, 2>& sinogram, const Array<float>& cosines,
                    const Array<float>& sines, Options options) {
    const int n = image.shape(0), angles = sinogram.shape(0), detectors = sinogram.shape(1);
    const auto kernel = [&](Index row, Index column) {
        auto x = column - 0.5f * n, y = row - 0.5f * n;
        Var<float> total;
        for (auto angle : range(angles)) {
            auto place = 0.5f * detectors + x * cosines[angle] + y * sines[angle];
            auto k = cast<int>(place);
            auto low = sinogram(angle, k);
            total += low + (place - k) * (sinogram(angle, k + 1) - low);
        }
        image(row, column) = total;
    };
    launch({n, n}, kernel, options);
}

void lattice_boltzmann(const Array<double, 4>& next, const Array<double, 4>& now, double omega, double force,
                       Options options) {
    const int n = now.shape(1);
    // Where what arrives with this velocity comes from, on a periodic axis.
    const auto source = [&](Index at, int velocity) -> Index {
        if (velocity == 0) return at;
        return velocity > 0 ? select(at == 0, n - 1, at - 1) : select(at == n - 1, 0, at + 1);
    };
    const auto kernel = [&](Index z, Index y, Index x) {
        Var<double> f[19], density, u[3];
        for (int q = 0; q < 19; ++q) {
            const auto& e = velocities[q];
            f[q] = now(q, source(z, e[0]), source(y, e[1]), source(x, e[2]));
            density += f[q];
            for (int axis = 0; axis < 3; ++axis) {
                if (e[axis] != 0) u[axis] += e[axis] * f[q];
            }
        }
        auto inverse = 1.0 / density;
        for (auto& component : u) component *= inverse;
        auto base = 1.0 - 1.5 * (u[0] * u[0] + u[1] * u[1] + u[2] * u[2]);
        for (int q = 0; q < 19; ++q) {
            const auto& e = velocities[q];
            Var<double> along;
            for (int axis = 0; axis < 3; ++axis) {
                if (e[axis] != 0) along += e[axis] * u[axis];
            }
            auto share = lattice_weight(q) * density;
            auto relaxed = f[q] + omega * (share * (base + along * (3.0 + 4.5 * along)) - f[q]);
            if (e[2] != 0) relaxed += 3.0 * e[2] * force * share;
            next(q, z, y, x) = relaxed;
        }
    };
    launch({n, n, n}, kernel, options);
}

} // namespace bench::kernels
