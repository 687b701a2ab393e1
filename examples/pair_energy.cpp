// The energy of listed pairs of atoms, in double. It is a named Kernel that takes a struct of settings, so it is
// traced and compiled once, whatever the settings are.

#include "example.hpp"

using namespace lambent;

struct Atom {
    Vec<double, 3> position;
    double charge;
};
LAMBENT_STRUCT(Atom, position, charge);

struct Settings {
    int pairs;
    bool coulomb, van_der_waals, gaussian;
    double repulsion, attraction, height, width, cutoff;
};
LAMBENT_STRUCT(Settings, pairs, coulomb, van_der_waals, gaussian, repulsion, attraction, height, width, cutoff);

using Pair = Vec<int, 2>;

void block_energies(View<double> sums, View<const Atom> atoms, View<const Pair> pairs, Var<Settings> settings) {
    Var<double> energy;
    $if (global_idx().x < settings.pairs) {
        auto pair = pairs[global_idx().x];
        auto a = atoms[pair.x], b = atoms[pair.y];
        auto square = dot(a.position - b.position, a.position - b.position);
        auto distance = sqrt(square);
        $if (settings.coulomb) {
            energy += a.charge * b.charge / distance;
        }
        $if (settings.van_der_waals) {
            auto sixth = 1 / (square * square * square);
            energy += sixth * (settings.repulsion * sixth - settings.attraction);
        }
        $if (settings.gaussian && distance < settings.cutoff) {
            energy += settings.height * exp(-square / (settings.width * settings.width));
        }
    }
    energy = block_sum(energy);
    $if (thread_idx().x == 0) {
        sums[block_idx().x] = energy;
    }
}

double energy_on_host(const Atom& a, const Atom& b, const Settings& settings) {
    const Vec<double, 3> d = a.position - b.position;
    const double r = std::hypot(d.x, d.y, d.z);
    double energy = 0;
    if (settings.coulomb) energy += a.charge * b.charge / r;
    if (settings.van_der_waals) energy += settings.repulsion / std::pow(r, 12) - settings.attraction / std::pow(r, 6);
    if (settings.gaussian && r < settings.cutoff)
        energy += settings.height * std::exp(-std::pow(r / settings.width, 2));
    return energy;
}

int main(int argc, char** argv) {
    const int n = example::start(argc, argv, "Sums the energies of pairs of atoms.", {"Pairs", 2'000'003});

    // Atoms near the points of a 16 x 16 x 16 lattice, each paired with some of those that follow it.
    std::mt19937 random;
    std::uniform_real_distribution<double> jitter(-0.1, 0.1);
    std::vector<Atom> atoms(4096);
    for (int i = 0; i < 4096; ++i) {
        const Vec<int, 3> site{i % 16, i / 16 % 16, i / 256};
        atoms[i] = {site + Vec<double, 3>{jitter(random), jitter(random), jitter(random)}, 0.2 + 4 * jitter(random)};
    }
    std::vector<Pair> pairs(n);
    for (int k = 0; k < n; ++k) pairs[k] = {k % 4096, static_cast<int>((k + 1 + random() % 300) % 4096)};

    const Kernel kernel(block_energies);
    const Array<Atom> device_atoms(atoms);
    const Array<Pair> device_pairs(pairs);
    const Array<double> sums((n + 127) / 128);
    for (const bool charged : {true, false}) {
        const Settings settings{n, charged, true, true, 4.0, 1.5, 2.0, 2.5, charged ? 6.0 : 4.5};
        kernel(Grid{.blocks = {sums.size()}, .threads = {128}}, sums, device_atoms, device_pairs, settings);

        long double total = 0, expected = 0;
        for (const double part : sums.to_vector()) total += part;
        for (const Pair pair : pairs) expected += energy_on_host(atoms[pair.x], atoms[pair.y], settings);
        std::printf("%s charges, the energy is %.12Lg\n", charged ? "with" : "without", total);
        example::check(std::abs(total / expected - 1) < 1e-12, "within a relative 1e-12 of the host");
    }
}
