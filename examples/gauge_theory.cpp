// Z2 lattice gauge theory: a link of +1 or -1 on each edge of a periodic four-dimensional lattice, updated by heat
// bath.

#include "example.hpp"

using namespace lambent;
using Link = std::int8_t;

constexpr double coupling = 0.4;
constexpr int seed = 2718, sweeps = 10;

/// The sum, over the six squares that hold the link from site `x` in direction `mu`, of the product of the other three
/// links. `x` is a local array, so the run-time directions can index it. It ends as it began.
Var<int> staples(View<const Link, 5> links, View<int> x, Var<int> mu) {
    const auto link = [&](Var<int> direction) { return links(x[0], x[1], x[2], x[3], direction); };
    const Var<int> n = links.shape(0);
    const auto move = [&](Var<int> direction, int step) { x[direction] = (x[direction] + n + step) % n; };
    Var<int> total;
    for (auto nu : range(4)) {
        $if (nu == mu) {
            $continue;
        }
        // Walk round the square behind the link, and on round the one ahead of it.
        Var<int> ahead = link(nu);
        move(nu, -1);
        Var<int> behind = link(nu) * link(mu);
        move(mu, 1);
        behind *= link(nu);
        move(nu, 1);
        ahead *= link(nu);
        move(mu, -1);
        move(nu, 1);
        ahead *= link(mu);
        move(nu, -1);
        total += ahead + behind;
    }
    return total;
}

int staples_on_host(const std::vector<Link>& links, int n, int site, int mu) {
    const int strides[] = {n * n * n, n * n, n, 1};
    const auto moved = [&](int from, int direction, int step) {
        const int at = from / strides[direction] % n;
        return from + ((at + n + step) % n - at) * strides[direction];
    };
    int total = 0;
    for (int nu = 0; nu < 4; ++nu) {
        if (nu == mu) continue;
        const int back = moved(site, nu, -1);
        total += links[4 * site + nu] * links[4 * moved(site, nu, 1) + mu] * links[4 * moved(site, mu, 1) + nu];
        total += links[4 * back + nu] * links[4 * back + mu] * links[4 * moved(back, mu, 1) + nu];
    }
    return total;
}

int main(int argc, char** argv) {
    const int n = example::start(argc, argv, "Samples a lattice gauge theory.", {"Sites along a side", 10, 2, 100, 2});
    const int sites = n * n * n * n;

    // The chance that a link becomes +1, for staples from -6 to 6.
    std::array<float, 13> chances{};
    for (int total = -6; total <= 6; ++total) chances[total + 6] = 1 / (1 + std::exp(-2 * coupling * total));

    std::vector<Link> expected(4 * sites, 1);
    Array<Link, 5> links({n, n, n, n, 4}, expected);
    Array<int> actions(sweeps);
    std::vector<int> expected_actions(sweeps);

    for (int sweep = 0; sweep < sweeps; ++sweep) {
        example::progress("sweeping", sweep, sweeps);
        // Links of one direction and one colour of a chessboard share no square, so they can change together.
        for (int turn = 0; turn < 8; ++turn) {
            const int mu = turn / 2, colour = turn % 2;
            launch({n, n, n, n}, [&](Index a, Index b, Index c, Index d) {
                $if ((a + b + c + d) % 2 != colour) {
                    $exit;
                }
                auto x = local<int>(4);
                x[0] = a, x[1] = b, x[2] = c, x[3] = d;
                auto total = staples(links, x, mu);
                Random random(seed, ((a * n + b) * n + c) * n + d, 4 * sweep + mu);
                auto link = select(random.uniform() < constant(chances)[total + 6], 1, -1);
                links(a, b, c, d, mu) = link;
                atomic_add(actions[sweep], link * total);
            });

            for (int site = 0; site < sites; ++site) {
                if ((site + site / n + site / n / n + site / n / n / n) % 2 != colour) continue;
                const int total = staples_on_host(expected, n, site, mu);
                const Link link = HostRandom(seed, site, 4 * sweep + mu).uniform() < chances[total + 6] ? 1 : -1;
                expected[4 * site + mu] = link;
                expected_actions[sweep] += link * total;
            }
        }
        std::printf("sweep %2d: the mean plaquette is %.4f\n", sweep + 1, actions.read(sweep) / (24.0 * sites));
    }
    example::check(links.to_vector() == expected, "every link is the host's");
    example::check(actions.to_vector() == expected_actions, "every sweep's total is the host's");
}
