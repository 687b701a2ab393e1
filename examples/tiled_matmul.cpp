// The classic matrix product through 16 x 16 tiles of shared memory, for any size.

#include "example.hpp"

using namespace lambent;

constexpr int tile = 16;

Array<float, 2> multiply(Array<const float, 2> a, Array<const float, 2> b) {
    const int n = a.shape(0), tiles = (n + tile - 1) / tile;
    Array<float, 2> c({n, n});
    launch(Grid{.blocks = {tiles, tiles}, .threads = {tile, tile}}, [&] {
        auto a_tile = shared<float>(tile, tile), b_tile = shared<float>(tile, tile);
        auto x = thread_idx().x, y = thread_idx().y;
        auto row = global_idx().y, column = global_idx().x;
        Var<float> total;
        for (auto start : range(0, n, tile)) {
            // `select` loads only where its condition holds, so nothing is read beyond the edge.
            a_tile(y, x) = select(row < n && start + x < n, a(row, start + x), 0.0f);
            b_tile(y, x) = select(start + y < n && column < n, b(start + y, column), 0.0f);
            sync_threads();
            for (int k = 0; k < tile; ++k) total += a_tile(y, k) * b_tile(k, x); // A plain loop unrolls.
            sync_threads();
        }
        $if (row < n && column < n) {
            c(row, column) = total;
        }
    });
    return c;
}

int main(int argc, char** argv) {
    const int size = example::start(argc, argv, "Multiplies square matrices.", {"The largest N", 1000, 1, 16384});

    std::minstd_rand random;
    for (const int n : {(size + 99) / 100, (size + 9) / 10, size}) {
        // Small whole numbers make every sum exact, in any order.
        std::vector<float> a(n * n), b(n * n), expected(n * n);
        for (float& value : a) value = static_cast<int>(random() % 17) - 8;
        for (float& value : b) value = static_cast<int>(random() % 17) - 8;

        example::progress("multiplying");
        const std::vector<float> c = multiply(Array<float, 2>({n, n}, a), Array<float, 2>({n, n}, b)).to_vector();

        for (int i = 0; i < n; ++i) {
            example::progress("multiplying on the host", i, n);
            for (int k = 0; k < n; ++k) {
                for (int j = 0; j < n; ++j) expected[i * n + j] += a[i * n + k] * b[k * n + j];
            }
        }
        std::printf("N = %d, ", n);
        example::check(c == expected, "the product is the host's");
    }
}
