#include "tests/algorithms/support.hpp"

namespace lambent::test {
namespace {

using Longs = std::vector<int64_t>;

TEST_CASE("sums equal the standard library's" * doctest::test_suite("brief")) {
    in_each_form([](const Tuning& tuning) {
        for (const int64_t size : sizes_around(tuning.reduce)) {
            CAPTURE(size);
            const std::vector<int> values = numbers<int>(size, INT32_MIN, INT32_MAX);
            const int64_t expected = std::accumulate(values.begin(), values.end(), int64_t{0});
            CHECK_EQ(sum(Array(values)), expected);
            if (size < 5000) CHECK_EQ(sum(strided(values)), expected);
        }
    });
}

TEST_CASE("so do sums that need no conversion") {
    in_each_form([](const Tuning& tuning) {
        for (const int64_t size : sizes_around(tuning.reduce_plain.value_or(tuning.reduce))) {
            CAPTURE(size);
            const std::vector<int> values = numbers<int>(size, -20, 20); // exact in any order
            const Array floats(std::vector<float>(values.begin(), values.end()));
            CHECK_EQ(sum(floats), static_cast<float>(std::accumulate(values.begin(), values.end(), 0)));
        }
    });
}

TEST_CASE("an operator that does not commute keeps its order") {
    in_each_form([](const Tuning& tuning) {
        for (const int64_t size : sizes_around({tuning.reduce.threads, 4, 1, 4})) {
            CAPTURE(size);
            const std::vector<Affine> maps = affine_maps(size);
            const Affine first{3, 4};
            CHECK(same_bits(reduce(Array(maps), first, compose),
                            std::accumulate(maps.begin(), maps.end(), first, compose)));
        }
    });
}

TEST_CASE("extremes show a NaN unless they are told to skip it, and a tie goes to the first" *
          doctest::test_suite("brief")) {
    in_each_form([](const Tuning&) {
        for (const int64_t size : {2, 33, 2503}) {
            CAPTURE(size);
            std::vector<float> values = numbers<float>(size, -90, -10);
            for (int64_t k = 0; k < size; k += 7) values[k] = NAN;
            const Array<float> a(values);
            std::vector<float> high = values, low = values;
            for (int64_t k = 0; k < size; k += 7) low[k] = -(high[k] = INFINITY);
            CHECK_EQ(nanmin(a), *std::ranges::min_element(high));
            CHECK_EQ(nanargmax(a), std::ranges::max_element(low) - low.begin());
            CHECK(std::isnan(reduce_max(a.slice({1}))) == (size > 7));
            CHECK_EQ(argmin(a.slice({1})), size > 7 ? 6 : 0);
        }
    });
}

TEST_CASE("one NaN shows wherever it lies") {
    in_each_form([](const Tuning&) {
        for (const int64_t lost : {0, 31, 1290, 2502}) {
            CAPTURE(lost);
            const Array<double> a = iota<double>(2503);
            a.slice({lost, lost + 1}).fill(NAN);
            CHECK(std::isnan(reduce_min(a)));
            CHECK_EQ(argmax(a), lost);
        }
    });
}

TEST_CASE("extremes along an axis have NumPy's results with NaN") {
    const Array<float, 2> m({3, 3}, std::vector<float>{1, NAN, 3, 4, 6, 5, NAN, -INFINITY, NAN});
    const auto marked = [](const Array<float>& a) { return select(isnan(a), 99.0F, a); };
    CHECK_ELEMENTS(marked(reduce_max(m, 1)), std::vector<float>{99, 6, 99});
    CHECK_ELEMENTS(marked(reduce_min(m, 1)), std::vector<float>{99, 4, 99});
    CHECK_ELEMENTS(argmax(m, 1), Longs{1, 1, 0});
    CHECK_ELEMENTS(argmin(m, 0), Longs{2, 0, 2});
    CHECK_ELEMENTS(nanmax(m, 1), std::vector<float>{3, 6, -INFINITY});
    CHECK_ELEMENTS(nanmin(m, 0), std::vector<float>{1, -INFINITY, 3});
    CHECK_ELEMENTS(nanargmax(m, 0), Longs{1, 1, 1});
    CHECK_ELEMENTS(nanargmin(m, -1), Longs{0, 0, 1});
    CHECK(std::isnan(static_cast<float>(reduce_max(cast<Half>(m)))));
    const Vec<float, 3> by_component = reduce_max(m.slice({0, 2}).as<Vec<float, 3>>());
    CHECK((by_component.x == 4 && std::isnan(by_component.y) && by_component.z == 5));
}

TEST_CASE("extremes of one element, of integers and of nothing but NaN") {
    const Array<float> lost(std::vector<float>(40, NAN));
    CHECK(std::isnan(reduce_min(lost)));
    CHECK(std::isnan(nanmax(lost)));
    CHECK_EQ(argmax(lost), 0);
    CHECK_THROWS_WITH_AS(nanargmin(lost), doctest::Contains("nanargmin() needs an element that is not NaN"),
                         KernelError);
    const Array<std::uint8_t> bytes(std::vector<std::uint8_t>{7, 200, 3, 200, 3});
    CHECK_EQ(reduce_max(bytes), 200);
    CHECK_EQ(reduce_max(bytes.slice({0, 1})), 7);
    CHECK_EQ(argmin(bytes), 2);
    CHECK_EQ(nanargmax(bytes), 1);
    CHECK_FALSE(reduce_min(bytes > 3));
    CHECK_EQ(sum(bytes > 3), 3);
}

TEST_CASE("an empty sum is 0, and an empty extreme is an error") {
    const Array<float> nothing(0);
    const Array<int, 2> no_rows({0, 3});
    CHECK(same_bits(sum(nothing), 0.0F));
    CHECK_EQ(sum(Array<int>()), 0);
    CHECK_EQ(reduce(nothing, 5, std::multiplies()), 5);
    CHECK_ELEMENTS(sum(no_rows, 0), Longs(3));
    CHECK_EQ(reduce_max(no_rows, 1).size(), 0);

    const std::string message = " needs at least one element to choose from, but got none";
    const Array<int> kept(std::vector<int>{1, 2, 3});
    CHECK_EQ(refusal([&] { reduce_min(nothing); }), "reduce_min()" + message);
    CHECK_EQ(refusal([&] { argmax(nothing); }), "argmax()" + message);
    CHECK_EQ(refusal([&] { reduce_max_into(kept, no_rows, 0); }), "reduce_max_into()" + message);
    CHECK_EQ(refusal([&] { sum(no_rows, 2); }), "sum() needs an axis from -2 to 1 for the shape (0, 3), but got 2");
    CHECK_EQ(refusal([&] { sum_into(kept, no_rows); }), "sum_into() needs a destination of shape (1), but got (3)");
    CHECK_ELEMENTS(kept, std::vector<int>{1, 2, 3});
}

TEST_CASE("reductions along each axis") {
    in_each_form([](const Tuning&) {
        for (const Shape<3>& shape :
             {Shape<3>(3, 5, 7), Shape<3>(2, 300, 9), Shape<3>(131, 1, 3), Shape<3>(2, 3, 523)}) {
            const std::vector<int> values = numbers<int>(shape[0] * shape[1] * shape[2], -99, 99);
            const Array<int, 3> a(shape, values);
            for (int axis = 0; axis < 3; ++axis) {
                INFO(shape[0], " x ", shape[1], " x ", shape[2], " along ", axis);
                const int64_t length = shape[axis];
                const int64_t step = axis == 2 ? 1 : axis == 1 ? shape[2] : shape[1] * shape[2];
                Longs totals(values.size() / length), lowest(totals.size());
                for (int64_t k = 0; k < std::ssize(values); ++k) {
                    const int64_t along = k / step % length, rest = (k / step / length * step) + (k % step);
                    totals[rest] += values[k];
                    if (values[k] < values[k - ((along - lowest[rest]) * step)]) lowest[rest] = along;
                }
                CHECK_ELEMENTS(sum(a, axis), totals);
                if (axis == 1) CHECK_ELEMENTS(argmin(a, axis - 3), lowest);
            }
        }
    });
}

TEST_CASE("reductions along several axes") {
    in_each_form([](const Tuning&) {
        for (const Shape<3>& shape : {Shape<3>(3, 5, 7), Shape<3>(3, 9, 140), Shape<3>(150, 1, 2)}) {
            INFO(shape[0], " x ", shape[1], " x ", shape[2]);
            const Array<int, 3> t(shape, numbers<int>(shape[0] * shape[1] * shape[2], -99, 99));
            CHECK_ELEMENTS(sum(t, {0, 1}), sum(sum(t, 1), 0).to_vector());
            CHECK_ELEMENTS(sum(t, {-1, 0}), sum(sum(t, 2), 0).to_vector());
        }
    });
    const Array<int, 3> t = iota<int, 3>({2, 3, 4});
    static_assert(std::is_same_v<decltype(sum(t, {1})), Array<int64_t, 2>>);
    CHECK_ELEMENTS(sum(t, {0, 1, 2}), Longs{276});
    CHECK_ELEMENTS(reduce_min(t, {1, 2}), std::vector<int>{0, 12});
    CHECK_ELEMENTS(argmax(t, {2, 0}), Longs{7, 7, 7});
    CHECK_ELEMENTS(reduce(t, 0, [](auto, auto later) { return later; }, {2, 0}), std::vector<int>{15, 19, 23});
    const Array<int64_t> out(4);
    sum_into(out, t, {0, 1});
    CHECK_ELEMENTS(out, Longs{60, 66, 72, 78});
    CHECK_EQ(refusal([&] { sum(t, {1, -2}); }), "sum() needs each axis once, but got axis 1 twice");
    CHECK_EQ(refusal([&] { sum(t, {0, 3}); }), "sum() needs an axis from -3 to 2 for the shape (2, 3, 4), but got 3");
}

TEST_CASE("a view whose axes do not merge is reduced in row-major order") {
    in_each_form([](const Tuning&) {
        for (const int rows : {5, 140}) {
            const Array<Affine, 2> turned = Array<Affine, 2>({rows, 9}, affine_maps(rows * 9)).transposed();
            const std::vector<Affine> maps = turned.to_vector();
            const Affine first{3, 4};
            CHECK(same_bits(reduce(turned, first, compose), std::accumulate(maps.begin(), maps.end(), first, compose)));
            CHECK(same_bits(reduce(turned, first, compose, 1).read(8),
                            std::accumulate(maps.end() - rows, maps.end(), first, compose)));
        }
    });
}

TEST_CASE("a reduction may write over its source") {
    const Array<int64_t, 2> m = iota<int64_t, 2>({3, 3});
    sum_into(m.row(2), m, 1);
    CHECK_ELEMENTS(m, Longs{0, 1, 2, 3, 4, 5, 3, 12, 21});
}

TEST_CASE("a sum of an expression is fused, pairwise and repeatable") {
    const int64_t size = Device::preferred().name() == "check" ? 50'000 : 30'000'000;
    const auto tenths = cast<float>(iota<int>(size) >= 0) * 0.1F;
    CHECK_LT(std::abs((sum(tenths) / (0.1F * static_cast<double>(size))) - 1), 5e-7);

    const Array<float> noise = random_normal<float>(size / 50, 1);
    const auto at_start = stats().launches;
    const float first = sum(noise);
    const auto after_plain = stats().launches;
    CHECK_GT(sum(noise * noise + 1), 0);
    CHECK_EQ(stats().launches - after_plain, after_plain - at_start);
    for (int run = 0; run < 3; ++run) CHECK(same_bits(sum(noise), first));
}

TEST_CASE("narrow numbers are summed in a wider type, and Vecs by component") {
    CHECK_EQ(sum(cast<Half>(iota<int>(5000) % 2)), 2500.0F);
    const Array<double> exact(1);
    sum_into(exact, Array<float>(std::vector{0x1p30F, 1.0F}));
    CHECK_EQ(exact.read(0), 0x1p30 + 1);
    const Array<Vec<std::uint8_t, 3>> pixels(std::vector<Vec<std::uint8_t, 3>>(300, {255, 1, 0}));
    CHECK(same_bits(sum(pixels), Vec<std::uint64_t, 3>{76'500, 300, 0}));
}

TEST_CASE("a histogram counts integers and skips the rest" * doctest::test_suite("brief")) {
    in_each_form([](const Tuning& tuning) {
        for (const int64_t size : sizes_around(tuning.histogram)) {
            for (const int bins : {10, 20'000}) {
                if (bins > 10 && size != 101) continue;
                INFO(size, " in ", bins);
                const std::vector<int> values = numbers<int>(size, -2, bins + 2);
                Longs expected(bins);
                for (const int value : values) {
                    if (value >= 0 && value < bins) ++expected[value];
                }
                CHECK_ELEMENTS(histogram(Array(values), bins), expected);
            }
        }
    });
}

TEST_CASE("a histogram of real numbers has NumPy's edges") {
    // The edges are 0.1 * k, of which the third and the sixth lie above 0.3 and 0.6.
    const Array<double> values(
        std::vector<double>{0, 0.1, 0.3, 0.6, 0.5, 1, std::nextafter(1.0, 2.0), -1e-300, NAN, INFINITY, -INFINITY});
    const Array<unsigned> counts(std::vector<unsigned>(10, 9));
    histogram_into(counts, values, 0, 1);
    CHECK_ELEMENTS(counts, std::vector<unsigned>{1, 1, 1, 0, 0, 2, 0, 0, 0, 1});
    CHECK_EQ(refusal([&] { histogram(values, 0, 0, 1); }), "histogram() needs at least one bin, but got 0");
    CHECK_EQ(refusal([&] { histogram(values, 4, 2, 1); }),
             "histogram() needs finite bounds that span an interval from low up to high, but got 2 and 1");
}

/// Runs `test` as the device is, and as if it had neither `double` nor atomics of 64 bits.
void with_and_without_wide_types(const std::function<void()>& test) {
    test();
    Tuning narrow = algorithms::tuning_for(Device::preferred());
    narrow.doubles = narrow.wide_atomics = false;
    const algorithms::TuningScope scope(narrow);
    INFO("without wide types");
    test();
}

TEST_CASE("the edges of a histogram have the type of its elements, and equal bounds widen" *
          doctest::test_suite("brief")) {
    with_and_without_wide_types([] {
        CHECK_ELEMENTS(histogram(Array(std::vector{0.1F, 0.2F, 0.3F}), 2, 0.1, 0.3), Longs{1, 2});
        CHECK_ELEMENTS(histogram(Array(std::vector{0.4F, 0.5F, 1.0F, 1.0F, 1.5F}), 4, 1, 1), Longs{1, 0, 2, 1});

        // Each edge, and the float just below it.
        const int bins = 10'000;
        std::vector<float> values{NAN, INFINITY};
        for (int k = 0; k <= bins; ++k) {
            const auto edge = static_cast<float>(k == bins ? 2.9 : -0.7 + (k * ((2.9 + 0.7) / bins)));
            values.insert(values.end(), {edge, std::nextafter(edge, -INFINITY)});
        }
        Longs expected(bins, 2);
        expected.back() = 3;
        CHECK_ELEMENTS(histogram(Array(values), bins, -0.7, 2.9), expected);
        const Array<Half> halves = Array(std::vector{0.1F, 0.2F, 0.3F}) + 0;
        CHECK_ELEMENTS(histogram(halves, 2, 0.1, 0.3), Longs{1, 2});
        CHECK_ELEMENTS(histogram(halves * Half(4e5F), 1, 0, 1e5), Longs{0}); // infinities, like the rounded bound
    });
}

// It takes seconds of a CPU.
TEST_CASE("a count without 64-bit atomics carries past 32 bits" * doctest::skip()) {
    const int64_t size = (int64_t{1} << 32) + 5;
    with_and_without_wide_types([&] { CHECK_ELEMENTS(histogram(iota<int64_t>(size) >= 2, 2), Longs{2, size - 2}); });
}

TEST_CASE("the tiles on cpu have the width of the vectors that it compiles for") {
    const std::string& driver = Device("cpu").info().driver;
    const int lanes = driver.ends_with("avx512") ? 16 : driver.ends_with("avx2") ? 8 : 4;
    CHECK_EQ(algorithms::tuning_for(Device("cpu")).product.lanes, lanes);
    CHECK_EQ(algorithms::tuning_for(Device("cpu")).scan.threads, lanes);
}

/// The product of row-major matrices.
template <class T>
std::vector<T> product(const T* a, const T* b, int rows, int inner, int columns) {
    std::vector<T> c(rows * columns);
    for (int k = 0; k < rows * columns; ++k) {
        for (int j = 0; j < inner; ++j) c[k] += a[(k / columns * inner) + j] * b[(j * columns) + (k % columns)];
    }
    return c;
}

template <class T>
void check_product(int rows, int inner, int columns) {
    INFO(rows, " x ", inner, " x ", columns);
    const std::vector<T> a = numbers<T>(rows * inner, 1, 9), b = numbers<T>(inner * columns, -9, 9, 2);
    CHECK_ELEMENTS(matmul(Array<T, 2>({rows, inner}, a), Array<T, 2>({inner, columns}, b)),
                   product(a.data(), b.data(), rows, inner, columns));
}

TEST_CASE("matmul of any size" * doctest::test_suite("brief")) {
    in_each_form([](const Tuning& tuning) {
        check_product<float>(37, 53, 41);
        check_product<float>(0, 3, 4);
        check_product<float>(3, 0, 4);
        check_product<float>(1, 9, 40);
        if (Device::preferred().name() != "check") check_product<float>(67, 523, 65);

        Tuning large = tuning;
        large.small_product = large.product;
        const algorithms::TuningScope scope(large);
        check_product<float>(large.product.rows + 1, 17, large.product.columns + 3);
    });
}

TEST_CASE("matmul of thin and tiny matrices") {
    in_each_form([](const Tuning&) {
        for (const auto [rows, inner, columns] : std::vector<std::array<int, 3>>{{1, 1, 1},
                                                                                 {700, 3, 3},
                                                                                 {3, 3, 700},
                                                                                 {41, 70, 5},
                                                                                 {1, 131, 301},
                                                                                 {17, 67, 263},
                                                                                 {263, 41, 17},
                                                                                 {5, 600, 2}})
            check_product<float>(rows, inner, columns);
        check_product<double>(2, 37, 290);
    });
}

TEST_CASE("matmul of a batch of small matrices") {
    in_each_form([](const Tuning&) {
        for (const int n : {2, 9, 32}) {
            const std::vector<float> a = numbers<float>(5 * n * n, 1, 9), b = numbers<float>(5 * n * n, -9, 9, 2);
            const auto c = matmul(Array<float, 3>({5, n, n}, a), Array<float, 3>({5, n, n}, b));
            for (int k = 0; k < 5; ++k) CHECK_ELEMENTS(c.row(k), product(&a[k * n * n], &b[k * n * n], n, n, n));
        }
    });
}

TEST_CASE("sums of many short rows, whose number has no even parts") {
    const int rows = 259, columns = 131;
    const std::vector<int> values = numbers<int>(rows * columns, -99, 99);
    Longs expected(rows);
    for (int k = 0; k < rows * columns; ++k) expected[k / columns] += values[k];
    CHECK_ELEMENTS(sum(Array<int, 2>({rows, columns}, values), 1), expected);
}

TEST_CASE("a sum along the long axis of a few columns") {
    in_each_form([](const Tuning&) {
        for (const int columns : {2, 3, 7}) {
            const int rows = Device::preferred().name() == "check" ? 1201 : 100'003;
            const std::vector<int> values = numbers<int>(rows * columns, -99, 99);
            Longs expected(columns);
            for (int k = 0; k < rows * columns; ++k) expected[k % columns] += values[k];
            CHECK_ELEMENTS(sum(Array<int, 2>({rows, columns}, values), 0), expected);
        }
    });
}

TEST_CASE("matmul fuses its products") {
    in_each_form([](const Tuning&) {
        // Each element is -1 + x * x, whose last term a rounded product would lose.
        const float x = 1 + 0x1p-12F;
        const Array<float, 2> a = select(iota<int, 2>({64, 2}) % 2 == 0, -1.0F, x);
        CHECK_ELEMENTS(matmul(a, abs(a.transposed())), std::vector<float>(64 * 64, 0x1p-11F + 0x1p-24F));
    });
}

TEST_CASE("matmul of other types") {
    in_each_form([](const Tuning&) {
        check_product<double>(35, 19, 47);
        check_product<int64_t>(3, 130, 2);
    });
    const Array<std::int8_t, 2> bytes({40, 40}, std::vector<std::int8_t>(1600, -100));
    CHECK_ELEMENTS(matmul(bytes, bytes), std::vector<int>(1600, 400'000));
    const auto ones = cast<Half>(iota<int>(4096) >= 0);
    CHECK_EQ(static_cast<float>(matmul(ones, ones).read(0)), 4096);
}

TEST_CASE("matmul of batches, views and vectors") {
    const int n = 35;
    const Array<float, 3> batch({2, n, n}, numbers<float>(2 * n * n, 1, 9));
    const Array<float, 2> turned = strided(numbers<float>(n * n, -9, 9)).reshape(n, n).transposed();
    const std::vector<float> a = batch.to_vector(), b = turned.to_vector();
    const std::vector<float> second = product(&a[n * n], b.data(), n, n, n);
    CHECK_ELEMENTS(matmul(batch, turned).row(1), second);
    CHECK_ELEMENTS(matmul(batch, turned.transposed().row(0)).row(1),
                   product(&a[n * n], turned.transposed().to_vector().data(), n, n, 1));
    CHECK_ELEMENTS(matmul(batch.row(0).row(0), turned), product(a.data(), b.data(), 1, n, n));
    CHECK(matmul(batch.reshape(2, 1, n, n), batch).shape() == Shape<4>(2, 2, n, n));
    CHECK_ELEMENTS(matmul(batch.reshape(2, 1, n, n), batch).row(1).row(0), product(&a[n * n], a.data(), n, n, n));
    matmul_into(turned, batch.row(1), turned);
    CHECK_ELEMENTS(turned, second);

    CHECK_EQ(
        refusal([&] { matmul(turned, turned.slice({1})); }),
        "matmul() needs as many columns on the left as rows on the right, but got the shapes (35, 35) and (34, 35)");
    CHECK_EQ(refusal([&] { matmul(batch, Array<float, 3>({3, n, 1})); }),
             "matmul() needs batches that broadcast together, but got the shapes (2, 35, 35) and (3, 35, 1)");
}

} // namespace
} // namespace lambent::test
