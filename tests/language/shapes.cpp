// Launches and arrays whose shapes a back end treats in a way of its own.

#include "tests/support/support.hpp"

using namespace lambent;
using namespace lambent::test;

TEST_CASE("a short last axis gives each item its own indices") {
    for (const int channels : {1, 2, 3, 4, 5, 7}) {
        CAPTURE(channels);
        const int height = 13, width = 47;
        const Array<int, 3> image({height, width, channels}, ramp<int>(height * width * channels));
        const Array<int> gains(ramp<int>(channels));
        launch(image.shape(), [&](Index y, Index x, Index c) {
            $if (c == 1 && x == 5) $exit;
            image(y, x, c) += (gains[c] * 100'000) + (y * 7) + x;
        });
        std::vector<int> expected = ramp<int>(image.size());
        for (int k = 0; k < std::ssize(expected); ++k) {
            const int c = k % channels, x = k / channels % width, y = k / channels / width;
            if (c != 1 || x != 5) expected[k] += (c * 100'000) + (y * 7) + x;
        }
        CHECK(image.to_vector() == expected);
    }
}

TEST_CASE("stores with a short stride leave what lies between them") {
    const Kernel mark([](Index i, View<int> out) { out[i] = -1; });
    for (const int stride : {2, 3, 5, 3}) {
        CAPTURE(stride);
        std::vector<int> expected = ramp<int>(701 * stride);
        const Array<int> whole(expected);
        mark(701, whole.slice({1, {}, stride}));
        for (int k = 1; k < std::ssize(expected); k += stride) expected[k] = -1;
        CHECK(whole.to_vector() == expected);
    }
}

TEST_CASE("an item may walk its own row, of any length and in either direction") {
    const int rows = 70;
    for (const int length : {1, 3, 4, 37}) {
        CAPTURE(length);
        const Array<unsigned, 2> m({rows, length}, ramp<unsigned>(rows * length));
        const Array<unsigned> hashes(rows);
        launch(rows, [&](Index row) {
            for (auto k : range(m.shape(1))) hashes[row] = (hashes[row] * 31) + m(row, k);
            for (auto k : range(m.shape(1) - 2, -1, -1)) m(row, k) += m(row, k + 1);
        });
        std::vector<unsigned> expected = ramp<unsigned>(rows * length), expected_hashes(rows);
        for (int k = 0; k < rows * length; ++k) expected_hashes[k / length] = (expected_hashes[k / length] * 31) + k;
        for (int k = (rows * length) - 1; k >= 0; --k) expected[k] += (k + 1) % length != 0 ? expected[k + 1] : 0;
        CHECK(hashes.to_vector() == expected_hashes);
        CHECK(m.to_vector() == expected);
    }
}

TEST_CASE("scattered atomic sums of reals all arrive") {
    const int count = runs_on("check") ? 3000 : 200'000;
    for (const int cells : {1, 100, 100'000}) {
        CAPTURE(cells);
        const Array<float> sums(std::vector<float>(cells, -0.0F));
        launch(count, [&](Index i) { atomic_add(sums[i * 7 % sums.size()], 0.5F); });
        std::vector<float> expected(cells, -0.0F);
        for (int k = 0; k < count; ++k) expected[k * 7 % cells] += 0.5F;
        CHECK(sums.as<int>().to_vector() == Array(expected).as<int>().to_vector());
    }
}
