// A fluid in a periodic box, pushed along x: the D3Q19 lattice Boltzmann method with a body force.

#include "example.hpp"

using namespace lambent;
using Velocity = Vec<int, 3>;

constexpr Velocity velocities[19] = {{0, 0, 0},  {1, 0, 0},   {-1, 0, 0},  {0, 1, 0},   {0, -1, 0},
                                     {0, 0, 1},  {0, 0, -1},  {1, 1, 0},   {-1, -1, 0}, {1, -1, 0},
                                     {-1, 1, 0}, {1, 0, 1},   {-1, 0, -1}, {1, 0, -1},  {-1, 0, 1},
                                     {0, 1, 1},  {0, -1, -1}, {0, 1, -1},  {0, -1, 1}};
constexpr double weight(int q) { return q == 0 ? 1.0 / 3 : q < 7 ? 1.0 / 18 : 1.0 / 36; }

constexpr double relaxation = 1.2, gravity = 1e-5;

/// A lattice holds, for each of the 19 velocities, how much fluid moves with it in each cell.
void advance(Array<double, 4> next, Array<const double, 4> now) {
    const int n = now.shape(1);
    const auto wrap = [&](Index at) { return select(at < 0, at + n, select(at >= n, at - n, at)); };
    launch({n, n, n}, [&](Index z, Index y, Index x) {
        // These loops run on the host, so the kernel holds 19 copies of each body, and `f` stays in registers.
        Var<double> f[19], density;
        Var<Vec<double, 3>> momentum;
        for (int q = 0; q < 19; ++q) {
            const Velocity e = velocities[q];
            f[q] = now(q, wrap(z - e.z), wrap(y - e.y), wrap(x - e.x));
            density += f[q];
            momentum += e * f[q];
        }
        auto u = momentum / density;
        for (int q = 0; q < 19; ++q) {
            const Velocity e = velocities[q];
            auto along = dot(e, u), share = weight(q) * density;
            auto equilibrium = share * (1 + 3 * along + 4.5 * along * along - 1.5 * dot(u, u));
            next(q, z, y, x) = f[q] + relaxation * (equilibrium - f[q]) + 3 * e.x * gravity * share;
        }
    });
}

struct Totals {
    long double mass = 0, momentum = 0;
};

Totals totals_of(const std::vector<double>& lattice) {
    Totals totals;
    for (std::size_t i = 0; i < lattice.size(); ++i) {
        totals.mass += lattice[i];
        const Velocity e = velocities[i * 19 / lattice.size()];
        totals.momentum += lattice[i] * e.x;
    }
    return totals;
}

int main(int argc, char** argv) {
    const int n = example::start(argc, argv, "Simulates a fluid.", {"Cells along a side, and steps", 64, 2, 480});
    const int cells = n * n * n, steps = n;

    // Fluid at rest, disturbed at random.
    std::mt19937 random;
    std::uniform_real_distribution<double> disturbance(0.95, 1.05);
    std::vector<double> initial(19 * cells);
    for (int i = 0; i < 19 * cells; ++i) initial[i] = weight(i / cells) * disturbance(random);

    Array<double, 4> now({19, n, n, n}, initial), next(now.shape());
    for (int step = 0; step < steps; ++step) {
        example::progress("stepping", step, steps);
        advance(next, now);
        std::swap(now, next);
        if (step % 8 == 0) now.device().wait(); // Launches only queue work, and progress should follow the device.
    }

    const Totals before = totals_of(initial), after = totals_of(now.to_vector());
    const long double gain = (after.momentum - before.momentum) / steps;
    std::printf("mass %.9Lf, then %.9Lf; momentum gains %.9Lf a step\n", before.mass, after.mass, gain);
    example::check(std::abs(after.mass / before.mass - 1) < 1e-12, "mass is conserved");
    example::check(std::abs(gain / (before.mass * gravity) - 1) < 1e-9, "momentum grows by mass times gravity");
}
