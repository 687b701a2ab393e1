// Lennard-Jones atoms in a periodic box. Sorting them by cell puts each cell's atoms side by side, and a binary search
// finds where it starts, so an atom looks only at the 27 cells round it.

#include "example.hpp"

using namespace lambent;
using Vector = Vec<double, 3>;

struct Atom {
    Vector position, velocity;
};
LAMBENT_STRUCT(Atom, position, velocity);

constexpr double cutoff = 2.5, spacing = 1.1, dt = 0.002;

auto potential(auto square) {
    auto sixth = 1 / (square * square * square);
    return 4 * sixth * (sixth - 1);
}

/// Sorts the atoms, gives each its force, and returns the potential energy.
double interact(const Array<Atom>& atoms, const Array<Vector>& forces, double box) {
    const int side = static_cast<int>(box / cutoff);
    const auto cell_of = [&](const Var<Vector>& position) { return min(cast<int>(position * (side / box)), side - 1); };
    const auto number_of = [&](const Var<Vec<int, 3>>& cell) { return (cell.z * side + cell.y) * side + cell.x; };
    const Array<int> cells = transform([&](auto atom) { return number_of(cell_of(atom.position)); }, atoms);
    sort_by_key(cells, atoms);
    const auto starts = lower_bound(cells, iota<int>(side * side * side + 1));

    return launch_sum(atoms.size(), [&](Index i) {
        auto position = atoms[i].position;
        Var<Vector> force;
        Var<double> energy;
        for (auto near : range(27)) {
            auto cell =
                number_of((cell_of(position) + Var<Vec<int, 3>>{near % 3, near / 3 % 3, near / 9} + (side - 1)) % side);
            for (auto j : range(starts[cell], starts[cell + 1])) {
                auto apart = position - atoms[j].position;
                apart -= box * rint(apart * (1 / box));
                auto square = dot(apart, apart);
                $if (j != i && square < cutoff * cutoff) {
                    auto sixth = 1 / (square * square * square);
                    force += apart * (24 * sixth * (2 * sixth - 1) / square);
                    energy += (potential(square) - potential(cutoff * cutoff)) / 2;
                }
            }
        }
        forces[i] = force;
        return energy;
    });
}

int main(int argc, char** argv) {
    const int n =
        example::start(argc, argv, "Melts a crystal of Lennard-Jones atoms.", {"Atoms along a side", 24, 7, 400});
    const double box = n * spacing;
    const Array<Atom> atoms = generate(n * n * n, [&](Index k) {
        Random random(1, k);
        Var<Atom> atom{(Var<Vector>{k % n, k / n % n, k / n / n} + 0.5) * spacing};
        for (int axis = 0; axis < 3; ++axis) atom.velocity[axis] = random.normal<double>();
        return atom;
    });
    const Array<Vector> forces(atoms.size());

    // Half a kick, which gives the kinetic energy after it.
    const auto kick = [&] {
        return launch_sum(atoms.size(), [&](Index i) {
            atoms[i].velocity += dt / 2 * forces[i];
            return dot(atoms[i].velocity, atoms[i].velocity) / 2;
        });
    };
    const double first_kinetic = sum(transform([](auto atom) { return dot(atom.velocity, atom.velocity) / 2; }, atoms));
    const double first = interact(atoms, forces, box) + first_kinetic;

    const int steps = n * n / 4;
    double potential_energy = 0, kinetic = 0;
    for (int step = 0; step < steps; ++step) {
        example::progress("moving", step, steps);
        kick();
        launch(atoms.size(), [&](Index i) {
            auto moved = atoms[i].position + dt * atoms[i].velocity;
            atoms[i].position = moved - box * floor(moved / box);
        });
        potential_energy = interact(atoms, forces, box);
        kinetic = kick();
    }
    const double drift = potential_energy + kinetic - first;
    std::printf("in %d steps the kinetic energy changed by %.4g, and the total by %.2g\n", steps,
                kinetic - first_kinetic, drift);
    example::check(std::abs(drift) < 0.01 * std::abs(kinetic - first_kinetic), "the energy is conserved");
}
