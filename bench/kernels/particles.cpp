// Particles, and arrays of structs.

#include "bench/kernels/portable.hpp"

#include <fmt/core.h>

namespace bench {
namespace {

using namespace lambent;
using std::int64_t;

struct Point {
    double x, y, z;
};
LAMBENT_STRUCT(Point, x, y, z);

struct Particle {
    float x, y, z, vx, vy, vz, drag;
};
LAMBENT_STRUCT(Particle, x, y, z, vx, vy, vz, drag);

struct Sphere {
    float x, y, z, radius, albedo;
};
LAMBENT_STRUCT(Sphere, x, y, z, radius, albedo);

/// Atoms shaken off a periodic cubic lattice. Each lists the 26 round it, of which about two thirds are in reach.
void lennard_jones(Problem& problem) {
    const int side = problem.pick(8, 48, 80, 96), atoms = side * side * side, listed = 26;
    const double reach = 2.5;
    const auto forces = problem.make_output<Point>(atoms);
    const auto cell_of = [=](int64_t atom) { return std::array{atom % side, atom / side % side, atom / side / side}; };
    const auto position = [=](int64_t atom) {
        const auto along = [&](int axis) { return cell_of(atom)[axis] + 0.3 * noise(axis, atom); };
        return Point{along(0), along(1), along(2)};
    };
    const auto neighbour = [=](int64_t entry) {
        const auto [x, y, z] = cell_of(entry / listed);
        const int64_t way = (entry % listed + 14) % 27;
        const auto moved = [&](int64_t at, int64_t by) { return (at + by % 3 + side - 1) % side; };
        return (moved(z, way / 9) * side + moved(y, way / 3)) * side + moved(x, way);
    };
    const auto positions = problem.make_input<Point>(atoms, position).array;
    const auto neighbours = problem.make_input<int>(atoms * listed, neighbour).array.reshape(atoms, listed);
    problem.what.size = fmt::format("{} atoms", atoms);
    problem.launch = [=](const Grid&, LaunchOptions options) {
        const auto kernel = [&](Index i) {
            auto own = positions[i];
            Var<Point> force;
            for (auto k : range(listed)) {
                auto other = positions[neighbours(i, k)];
                auto dx = own.x - other.x, dy = own.y - other.y, dz = own.z - other.z;
                auto square = dx * dx + dy * dy + dz * dz;
                $if (square < reach) {
                    auto inverse = 1.0 / square, sixth = inverse * inverse * inverse;
                    auto strength = 48.0 * sixth * (sixth - 0.5) * inverse;
                    force.x += dx * strength;
                    force.y += dy * strength;
                    force.z += dz * strength;
                }
            }
            forces[i] = force;
        };
        launch(atoms, kernel, options);
    };
    make_portable<double>(problem, "lennard_jones", {1, atoms}, {reach, atoms, listed}, {1e-10});
}

void deposit(Problem& problem) {
    const int particles = problem.pick(512, 1 << 18, 1 << 20, 1 << 23), side = problem.pick(16, 256, 512, 1024);
    const float charge = 0.5f;
    const auto density = problem.make_output<float>(side * side).reshape(side, side);
    const auto xs = random_input(problem, particles, 0, side - 1.01).array;
    const auto ys = random_input(problem, particles, 0, side - 1.01).array;
    problem.what.size = fmt::format("{0} particles on {1} x {1} cells", particles, side);
    problem.launch = [=](const Grid&, LaunchOptions options) {
        const auto kernel = [&](Index i) {
            auto column = cast<int>(xs[i]), row = cast<int>(ys[i]);
            auto right = xs[i] - column, down = ys[i] - row;
            atomic_add(density(row, column), charge * (1.0f - right) * (1.0f - down));
            atomic_add(density(row, column + 1), charge * right * (1.0f - down));
            atomic_add(density(row + 1, column), charge * (1.0f - right) * down);
            atomic_add(density(row + 1, column + 1), charge * right * down);
        };
        launch(particles, kernel, options);
    };
    make_portable<float>(problem, "deposit", {1, particles}, {charge, particles, side},
                         {.tolerance = 1e-5, .accumulates = true});
}

void bounce(Problem& problem) {
    const int particles = problem.pick(512, 1 << 20, 1 << 22, 1 << 22);
    const float dt = 0.05f, gravity = 9.8f;
    const auto next = problem.make_output<Particle>(particles);
    const auto particle = [](int64_t i) {
        const auto part = [&](int member) { return static_cast<float>(noise(member, i)); };
        return Particle{part(0), part(1), part(2), part(3) - 0.5f, part(4) - 0.5f, part(5) - 0.5f, part(6)};
    };
    const auto now = problem.make_input<Particle>(particles, particle).array;
    problem.what.size = fmt::format("{} structs of 7 floats", particles);
    problem.launch = [=](const Grid&, LaunchOptions options) {
        const auto kernel = [&](Index i) {
            auto p = now[i];
            auto keep = 1.0f - p.drag * dt * sqrt(p.vx * p.vx + p.vy * p.vy + p.vz * p.vz);
            p.vx *= keep;
            p.vy *= keep;
            p.vz = p.vz * keep - gravity * dt;
            p.x += p.vx * dt;
            p.y += p.vy * dt;
            p.z += p.vz * dt;
            $if (p.z < 0.0f) {
                p.z = -p.z;
                p.vz = -p.vz;
            }
            next[i] = p;
        };
        launch(particles, kernel, options);
    };
    make_portable<float>(problem, "bounce", {1, particles}, {dt, gravity, particles}, {1e-5, 0.001});
}

/// Particles in the order of their cells, of which each holds up to eight.
void sph_density(Problem& problem) {
    const int side = problem.pick(16, 192, 384, 1024);
    std::vector<int> first_in_cell{0};
    std::vector<float> across, down;
    for (int cell = 0; cell < side * side; ++cell) {
        for (int k = static_cast<int>(9 * noise(0, cell)); k > 0; --k) {
            const int row = cell / side;
            across.push_back(static_cast<float>(cell % side + 0.999 * noise(1, across.size())));
            down.push_back(static_cast<float>(row + 0.999 * noise(2, down.size())));
        }
        first_in_cell.push_back(static_cast<int>(across.size()));
    }
    const int particles = first_in_cell.back();
    const auto density = problem.make_output<float>(particles);
    const auto starts = input_of(problem, first_in_cell);
    const auto xs = input_of(problem, across), ys = input_of(problem, down);
    problem.what.size = fmt::format("{} particles", particles);
    problem.launch = [=](const Grid&, LaunchOptions options) {
        const auto kernel = [&](Index i) {
            auto x = xs[i], y = ys[i];
            auto column = cast<int>(x), row = cast<int>(y);
            Var<float> total;
            for (auto r : range(max(row - 1, 0), min(row + 2, side))) {
                for (auto j : range(starts[r * side + max(column - 1, 0)], starts[r * side + min(column + 2, side)])) {
                    auto dx = xs[j] - x, dy = ys[j] - y, slack = 1.0f - (dx * dx + dy * dy);
                    $if (slack > 0.0f) {
                        total += slack * slack * slack;
                    }
                }
            }
            density[i] = total;
        };
        launch(particles, kernel, options);
    };
    make_portable<float>(problem, "sph_density", {1, particles}, {particles, side}, {1e-5});
}

void ray_spheres(Problem& problem) {
    const int n = problem.pick(32, 512, 1024, 4096), count = 64;
    const auto image = problem.make_output<float>(n * n).reshape(n, n);
    const auto sphere = [](int64_t k) {
        const auto part = [&](int member, double low, double high) {
            return static_cast<float>(std::lerp(low, high, noise(member, k)));
        };
        return Sphere{part(0, -3, 3), part(1, -3, 3), part(2, 5, 8), part(3, 0.2, 0.7), part(4, 0.2, 1)};
    };
    const auto spheres = problem.make_input<Sphere>(count, sphere).array;
    problem.what.size = fmt::format("{0} x {0} rays, {1} spheres", n, count);
    problem.launch = [=](const Grid&, LaunchOptions options) {
        const auto kernel = [&](Index row, Index column) {
            auto dx = cast<float>(column) / n - 0.5f, dy = cast<float>(row) / n - 0.5f;
            auto dz = sqrt(1.0f - dx * dx - dy * dy);
            Var<float> nearest = 1e30f, shade;
            for (auto k : range(count)) {
                auto s = spheres[k];
                auto along = s.x * dx + s.y * dy + s.z * dz;
                auto slack = s.radius * s.radius - (s.x * s.x + s.y * s.y + s.z * s.z - along * along);
                $if (slack > 0.0f) {
                    auto depth = sqrt(slack);
                    $if (along - depth < nearest) {
                        nearest = along - depth;
                        shade = s.albedo * depth / s.radius;
                    }
                }
            }
            image(row, column) = shade;
        };
        launch({n, n}, kernel, options);
    };
    make_portable<float>(problem, "ray_spheres", {n, n}, {count, n}, {1e-3, 0.01});
}

const Listed profiled(Set::open, {{"lennard_jones", lennard_jones}, {"deposit", deposit}, {"bounce", bounce}});
const Listed aside(Set::held_out, {{"sph_density", sph_density}, {"ray_spheres", ray_spheres}});

} // namespace
} // namespace bench
