#include "support.hpp"

#include "algorithms/src/tuning.hpp"

namespace lambent::test {
namespace {

template <class T>
bool multiplies(std::array<int, 3> sizes, Lie left, Lie right, std::array<int, 3> extents, int threads) {
    const TiledProduct<T> product{small_numbers<T>(sizes[0], sizes[2], left),
                                  small_numbers<T>(sizes[2], sizes[1], right), extents, threads};
    launch(product.grid(), product);
    return product.is_right();
}

TEST_CASE_TEMPLATE("a product is exact at ragged edges", T, Half, BFloat16, std::int8_t, float, double) {
    CHECK(multiplies<T>({70, 45, 150}, Lie::aligned, Lie::aligned, {64, 32, 32}, 128));
}

TEST_CASE_TEMPLATE("a product is exact however its factors lie", T, Half, std::int8_t, double) {
    const std::array lies{Lie::misaligned, Lie::strided, Lie::transposed, Lie::reversed};
    // OpenCL on a CPU takes a second to compile each.
    const bool is_brief = runs_on("opencl") && !Device::preferred().info().is_gpu;
    for (std::size_t k = 0; k < lies.size() && (!is_brief || std::is_same_v<T, Half>); k += is_brief ? 2 : 1) {
        CAPTURE(k);
        CHECK(multiplies<T>({67, 35, 41}, lies.at(k), lies.at((k + 1) % lies.size()), {64, 32, 32}, 128));
    }
    CHECK(multiplies<T>({33, 20, 64}, Lie::aligned, Lie::transposed, {64, 16, 32}, 128));
}

TEST_CASE("tiles and blocks need no round sizes") {
    CHECK(multiplies<Half>({30, 23, 19}, Lie::aligned, Lie::aligned, {13, 7, 5}, 96));
    CHECK(multiplies<Half>({3, 40, 40}, Lie::aligned, Lie::aligned, {1, 40, 16}, 32));
    CHECK(multiplies<float>({9, 3, 9}, Lie::aligned, Lie::aligned, {9, 1, 1}, 5));
}

TEST_CASE("an empty inner axis gives zeros, and so does an empty factor") {
    CHECK(multiplies<Half>({20, 20, 0}, Lie::aligned, Lie::aligned, {64, 32, 32}, 128));
    const Array<Half, 2> none = small_numbers<Half>(0, 64), some = small_numbers<Half>(64, 32);
    const Array<float, 2> out({64, 32});
    launch(Grid{1, 128}, [&] {
        auto c = tile<float>(64, 32, 1);
        for (auto k : range(0, 64, 32)) mma(c, load_tile(none, {0, k}, {64, 32}), load_tile(some, {k, 0}, {32, 32}));
        store_tile(out, {0, 0}, c);
    });
    CHECK(doubles(out) == std::vector<double>(out.size(), 1));
}

TEST_CASE("the kernel of the manual, with its epilogue") {
    const int depth = runs_on("check") ? 70 : 520;
    const Array<Half, 2> a = small_numbers<Half>(128, depth), b = small_numbers<Half>(depth, 256), out({128, 256});
    launch(Grid{.blocks = {2, 1}, .threads = {256}}, [&] {
        auto y = block_idx().y * 128, x = block_idx().x * 128;
        auto c = tile<float>(128, 128);
        for (auto k : range(0, depth, 64)) mma(c, load_tile(a, {y, k}, {128, 64}), load_tile(b, {k, x}, {64, 128}));
        store_tile(out, {y, x}, cast<Half>(max(c, 0.0f)));
    });
    std::vector<double> expected = product_of(a, b);
    for (double& value : expected) value = Half(std::max(value, 0.0));
    CHECK(doubles(out) == expected);
}

TEST_CASE("floats keep all their bits, unless the launch has Math::fast") {
    const Array<float, 2> out({16, 16});
    for (const Math math : {Math::standard, Math::fast}) {
        const auto body = [&] {
            auto c = tile<float>(16, 16);
            const auto unit = cast<float>(tile_index(c, 0) == tile_index(c, 1));
            mma(c, tile<float>(16, 16, 1 + 0x1p-22f), unit);
            store_tile(out, {0, 0}, c);
        };
        launch(Grid{1, 32}, body, {.math = math});
        const float result = out.read(5, 9);
        CHECK((result == 1 + 0x1p-22f || (math == Math::fast && result == 1)));
    }
}

TEST_CASE("a product's result is the factor of another, on either side") {
    const Array<Half, 2> a = small_numbers<Half>(64, 16), b = small_numbers<Half>(16, 64);
    const Array<float, 2> left({64, 16}), right({16, 64});
    launch(Grid{1, 128}, [&] {
        auto first = tile<float>(64, 64), second = tile<float>(64, 16), third = tile<float>(16, 64);
        const auto p = load_tile(a, {0, 0}, {64, 16}), q = load_tile(b, {0, 0}, {16, 64});
        mma(first, p, q);
        mma(second, cast<Half>(first), p);
        mma(third, q, cast<Half>(first).transposed());
        store_tile(left, {0, 0}, second);
        store_tile(right, {0, 0}, third);
    });
    const std::vector<double> first = product_of(a, b);
    const Array<Half, 2> middle = Array<Half>(std::vector<Half>(first.begin(), first.end())).reshape(64, 64);
    CHECK(doubles(left) == product_of(middle, a));
    CHECK(doubles(right) == product_of(b, middle.transposed()));
}

TEST_CASE_TEMPLATE("matmul on tiles", T, Half, std::int8_t, double) {
    if (runs_on("opencl") || (runs_on("check") && !std::is_same_v<T, Half>)) {
        MESSAGE("skipped: matmul never takes tiles here");
        return;
    }
    algorithms::Tuning tuning = algorithms::tuning_for(Device::preferred());
    tuning.tensor_cores = true;
    const algorithms::TuningScope scope(tuning);
    const auto is_right = [](const Array<T, 2>& a, const Array<T, 2>& b, Lie result) {
        const auto out = small_numbers<SumOf<T>>(a.shape(0), b.shape(1), result);
        matmul_into(out, a, b);
        return doubles(out) == product_of(a, b);
    };
    CHECK(is_right(small_numbers<T>(70, 90), small_numbers<T>(90, 33), Lie::aligned));
    CHECK(is_right(small_numbers<T>(20, 31, Lie::transposed), small_numbers<T>(31, 17, Lie::transposed),
                   Lie::transposed));
    CHECK(is_right(small_numbers<T>(20, 31, Lie::misaligned), small_numbers<T>(31, 17, Lie::reversed), Lie::strided));
    if (runs_on("check")) return;
    CHECK(is_right(small_numbers<T>(9, 9000), small_numbers<T>(9000, 11), Lie::transposed));
    CHECK(is_right(small_numbers<T>(1500, 140), small_numbers<T>(140, runs_on("cuda") ? 1400 : 140), Lie::aligned));

    const Array<T, 2> rows = small_numbers<T>(6 * 10, 16).clone(), shared = small_numbers<T>(16, 16);
    const Array<SumOf<T>, 4> batch({3, 2, 10, 16});
    matmul_into(batch.permuted(1, 0, 2, 3), rows.reshape(3, 2, 10, 16).permuted(1, 0, 2, 3), shared);
    CHECK(doubles(batch) == product_of(rows, shared));

    const Array<T, 2> square = small_numbers<T>(16, 16);
    std::vector<double> expected = product_of(square, shared);
    for (double& value : expected) value = static_cast<double>(static_cast<T>(static_cast<int>(value)));
    matmul_into(square, square, shared);
    CHECK(doubles(square) == expected);
}

} // namespace
} // namespace lambent::test
