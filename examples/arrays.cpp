// A tour of array expressions and the parallel algorithms. No kernel is written by hand.

#include "example.hpp"

#include <algorithm>
#include <numeric>

using namespace lambent;

int main(int argc, char** argv) {
    const int n = example::start(argc, argv, "Computes with whole arrays.", {"Elements", 10'000'019, 2});

    const Array<int> a = iota<int>(n);
    std::vector<int> host(n);
    std::iota(host.begin(), host.end(), 0);
    example::check(a.to_vector() == host, "a sequence");

    const Array<int> b(n);
    b.fill(7);
    example::check(b.to_vector() == std::vector<int>(n, 7), "a fill");

    a.assign(2 * a % 1'000'000);
    for (int& x : host) x = 2 * x % 1'000'000;
    example::check(a.to_vector() == host, "2a mod 10^6, in place");

    a.slice({1}) -= a.slice({0, -1});
    std::vector<int> differences(n);
    std::adjacent_difference(host.begin(), host.end(), differences.begin());
    example::check(a.to_vector() == differences, "adjacent differences, from overlapping slices");
    example::check(inclusive_scan(a).to_vector() == host, "a scan undoes them");

    const std::uint64_t seed = 2026;
    b.assign(random_integers<int>(n, 1000, seed));
    for (int i = 0; i < n; ++i) host[i] = HostRandom(seed, i).integer(1000);
    example::check(b.to_vector() == host, "random integers");

    example::check(sum(a * b) == std::inner_product(host.begin(), host.end(), differences.begin(), std::int64_t{0}),
                   "a dot product, in one pass");

    sort(b);
    std::ranges::sort(host);
    example::check(b.to_vector() == host, "a sort");

    using Colour = Vec<float, 4>;
    const Array<float> channels = random_uniform<float>(std::int64_t{4} * n, seed);
    const Colour total = sum(channels.as<Colour>());
    const std::vector<float> drawn = channels.to_vector();
    double exact[4] = {};
    for (std::size_t i = 0; i < drawn.size(); ++i) exact[i % 4] += drawn[i];
    bool is_close = true;
    for (int channel = 0; channel < 4; ++channel) is_close &= abs(total[channel] / exact[channel] - 1) < 1e-6;
    std::printf("the mean colour is (%.4f, %.4f, %.4f, %.4f)\n", total.x / n, total.y / n, total.z / n, total.w / n);
    example::check(is_close, "a sum of Vecs by channel, within 1e-6");
}
