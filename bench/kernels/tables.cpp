// Look-ups in tables, and integer work.

#include "bench/kernels/portable.hpp"

#include <fmt/core.h>

namespace bench {
namespace {

using namespace lambent;
using std::int64_t;
using std::uint32_t;

void cross_sections(Problem& problem) {
    const int lookups = problem.pick(512, 1 << 17, 1 << 19, 1 << 22), points = problem.pick(50, 50000, 50000, 500000);
    const auto totals = problem.make_output<double>(lookups);
    const auto grid = problem.make_input<double>(points, [](int64_t k) { return k + 0.9 * noise(0, k); }).array;
    const auto table = random_matrix<double>(problem, points, 5);
    const auto energies = random_input<double>(problem, lookups, 1, points - 1).array;
    problem.what.size = fmt::format("{} searches of {} doubles", lookups, points);
    problem.launch = [=](const Grid&, LaunchOptions options) {
        const auto kernel = [&](Index i) {
            auto energy = energies[i];
            Var<int> low = 0, high = points - 1;
            $while (high - low > 1) {
                auto middle = (low + high) / 2;
                $if (grid[middle] > energy) {
                    high = middle;
                } else {
                    low = middle;
                }
            }
            auto share = (energy - grid[low]) / (grid[high] - grid[low]);
            Var<double> total;
            for (int k = 0; k < 5; ++k) total += table(low, k) + share * (table(high, k) - table(low, k));
            totals[i] = total;
        };
        launch(lookups, kernel, options);
    };
    make_portable<double>(problem, "cross_sections", {1, lookups}, {lookups, points}, {1e-13});
}

/// A table with linear probing that is 70% full, and has half the keys that are sought.
void hash_probe(Problem& problem) {
    const int count = problem.pick(512, 1 << 19, 1 << 21, 1 << 24), bits = problem.pick(8, 18, 18, 22);
    const auto key_of = [](int64_t k) { return static_cast<uint32_t>(noise(0, k) * 0x1p32) | 1; };
    std::vector<uint32_t> slots(std::size_t{1} << bits);
    const auto stored = static_cast<int>(0.7 * slots.size());
    for (int k = 0; k < stored; ++k) {
        uint32_t place = key_of(k) * 2654435761U >> (32 - bits);
        while (slots[place] != 0) place = (place + 1) % slots.size();
        slots[place] = key_of(k);
    }
    const auto places = problem.make_output<int>(count);
    const auto table = input_of(problem, slots);
    const auto keys =
        problem.make_input<uint32_t>(count, [=](int64_t i) { return key_of(2 * stored * noise(1, i)); }).array;
    problem.what.size = fmt::format("{} keys, 2^{} slots", count, bits);
    problem.launch = [=](const Grid&, LaunchOptions options) {
        const auto kernel = [&](Index i) {
            auto key = keys[i], place = key * 2654435761U >> (32 - bits);
            $while (table[place] != key && table[place] != 0U) {
                place = (place + 1U) & ((1U << bits) - 1U);
            }
            places[i] = select(table[place] == key, cast<int>(place), -2);
        };
        launch(count, kernel, options);
    };
    make_portable<int>(problem, "hash_probe", {1, count}, {count, bits}, {});
}

void collatz(Problem& problem) {
    const int count = problem.pick(128, 1 << 16, 1 << 18, 1 << 22);
    const auto lengths = problem.make_output<int>(count);
    problem.what.size = fmt::format("{} numbers", count);
    problem.launch = [=](const Grid&, LaunchOptions options) {
        const auto kernel = [&](Index i) {
            Var<std::uint64_t> value = i + 1;
            Var<int> steps;
            $while (value != 1) {
                value = select((value & 1) != 0, 3 * value + 1, value >> 1);
                ++steps;
            }
            lengths[i] = steps;
        };
        launch(count, kernel, options);
    };
    make_portable<int>(problem, "collatz", {1, count}, {count}, {});
}

/// An equation of state, tabulated in logarithms.
void state_table(Problem& problem) {
    const int cells = problem.pick(512, 1 << 19, 1 << 21, 1 << 23), side = 200;
    const double scale = side / std::log(1000);
    const auto pressures = problem.make_output<double>(cells);
    const auto table = random_matrix<double>(problem, side, side);
    const auto densities = random_input<double>(problem, cells, 1, 1000).array;
    const auto heats = random_input<double>(problem, cells, 1, 1000).array;
    problem.what.size = fmt::format("{} doubles", cells);
    problem.launch = [=](const Grid&, LaunchOptions options) {
        const auto kernel = [&](Index i) {
            auto u = scale * log(densities[i]), v = scale * log(heats[i]);
            auto row = min(cast<int>(u), side - 2), column = min(cast<int>(v), side - 2);
            auto down = u - row, right = v - column;
            auto top = table(row, column) * (1.0 - right) + table(row, column + 1) * right;
            auto bottom = table(row + 1, column) * (1.0 - right) + table(row + 1, column + 1) * right;
            pressures[i] = exp(top + down * (bottom - top));
        };
        launch(cells, kernel, options);
    };
    make_portable<double>(problem, "state_table", {1, cells}, {scale, cells, side}, {1e-10});
}

const Listed profiled(Set::open,
                      {{"cross_sections", cross_sections}, {"hash_probe", hash_probe}, {"collatz", collatz}});
const Listed aside(Set::held_out, {{"state_table", state_table}});

} // namespace
} // namespace bench
