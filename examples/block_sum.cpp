// A sum by hand: a tree in shared memory, finished by one warp with shuffles. Lambent's own `sum` and `block_sum` do
// this for you.

#include "example.hpp"

using namespace lambent;

/// One sum for each block, whose threads take four values each.
Array<int> partial_sums(Array<const int> values, int threads) {
    const int blocks = (values.size() + 4 * threads - 1) / (4 * threads);
    Array<int> sums(blocks);
    launch(Grid{.blocks = {blocks}, .threads = {threads}}, [&] {
        auto totals = shared<int>(threads);
        auto t = thread_idx().x;
        Var<int> total;
        for (int k = 0; k < 4; ++k) {
            auto i = (4 * block_idx().x + k) * threads + t;
            total += select(i < values.size(), values[i], 0);
        }
        totals[t] = total;
        sync_threads();

        for (int half = threads / 2; half >= 32; half /= 2) {
            $if (t < half) {
                totals[t] += totals[t + half];
            }
            sync_threads();
        }
        $if (t < 32) {
            total = totals[t];
            for (int offset = 16; offset > 0; offset /= 2) total += shuffle_down(total, offset);
            $if (t == 0) {
                sums[block_idx().x] = total;
            }
        }
    });
    return sums;
}

int main(int argc, char** argv) {
    const int n = example::start(argc, argv, "Sums ints by blocks.", {"Values", 10'000'019, 2});

    std::minstd_rand random;
    std::vector<int> values(n);
    int expected = 0;
    for (int& value : values) expected += value = static_cast<int>(random() % 201) - 100;

    const int most_threads = min(1024, Device::preferred().info().max_block_threads);
    for (int threads = 64; threads <= most_threads; threads *= 2) {
        Array<int> sums(values);
        int launches = 0;
        for (; sums.size() > 1; ++launches) sums = partial_sums(sums, threads);
        std::printf("%4d threads, %d launches, ", threads, launches);
        example::check(sums.read(0) == expected, "the sum is the host's");
    }
}
