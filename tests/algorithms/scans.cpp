// Scans, and what is built on them: copy_if and the sorts.

#include "tests/algorithms/support.hpp"

#include <atomic>
#include <thread>

namespace lambent::test {
namespace {

using Ints = std::vector<int>;

TEST_CASE("scans equal the standard library's" * doctest::test_suite("brief")) {
    in_each_form([](const Tuning& tuning) {
        for (const int64_t size : sizes_around(tuning.scan)) {
            CAPTURE(size);
            const Ints values = numbers<int>(size, -1000, 1000);
            Ints expected(size);
            std::inclusive_scan(values.begin(), values.end(), expected.begin());
            CHECK_ELEMENTS(inclusive_scan(Array(values)), expected);
            std::exclusive_scan(values.begin(), values.end(), expected.begin(), 0);
            const Array<int> in_place = strided(values);
            exclusive_scan_into(in_place, in_place);
            CHECK_ELEMENTS(in_place, expected);
        }
    });
}

TEST_CASE("a scan keeps the order of an operator that does not commute") {
    in_each_form([](const Tuning& tuning) {
        for (const int64_t size : {1, 101, std::min(tuning.scan.round_size() * tuning.scan.rounds * 10, 8500) + 3}) {
            CAPTURE(size);
            const std::vector<Affine> maps = affine_maps(size);
            std::vector<Affine> expected(size);
            std::inclusive_scan(maps.begin(), maps.end(), expected.begin(), compose);
            CHECK_ELEMENTS(inclusive_scan(Array(maps), compose), expected);
            std::exclusive_scan(maps.begin(), maps.end(), expected.begin(), Affine{3, 4}, compose);
            CHECK_ELEMENTS(exclusive_scan(Array(maps), Affine{3, 4}, compose), expected);
        }
    });
}

TEST_CASE("a scan or reduction has the type that its operator returns") {
    using Bytes = std::vector<std::uint8_t>;
    const Array<std::uint8_t> bytes(Bytes{200, 100, 250});
    CHECK_ELEMENTS(inclusive_scan(bytes, std::plus{}), Ints{200, 300, 550});
    CHECK_ELEMENTS(exclusive_scan(bytes, std::uint8_t{1}, std::plus{}), Ints{1, 201, 301});
    CHECK_ELEMENTS(inclusive_scan(bytes > 0, std::plus{}), Ints{1, 2, 3});
    CHECK_EQ(reduce(bytes, std::uint8_t{0}, std::plus{}), 550);
    CHECK_ELEMENTS(reduce(bytes.reshape(1, 3), std::uint8_t{1}, std::multiplies{}, 1), Ints{5'000'000});
    const Array<Vec<std::uint8_t, 2>> pairs(std::vector<Vec<std::uint8_t, 2>>(2, {200, 1}));
    CHECK_ELEMENTS(inclusive_scan(pairs, std::plus{}).as<int>(), Ints{200, 1, 400, 2});
    CHECK(same_bits(reduce(pairs, Vec<std::uint8_t, 2>{}, std::plus{}), Vec<int, 2>{400, 2}));

    // An operator with a narrower result still sees the elements whole.
    const auto saturating = [](auto a, auto b) { return cast<std::uint8_t>(min(a + b, 255)); };
    CHECK_EQ(reduce(Array(Ints{1, 256}), 0, saturating), 255);
}

TEST_CASE("min and max are operators as they are") {
    const Array<std::uint8_t> bytes(std::vector<std::uint8_t>{7, 200, 3}), out(3);
    CHECK_ELEMENTS(inclusive_scan(bytes, max), std::vector<std::uint8_t>{7, 200, 200});
    CHECK_ELEMENTS(exclusive_scan(bytes, 100, min), Ints{100, 7, 7});
    CHECK_EQ(reduce(bytes, 0.5, max), 200);
    CHECK_ELEMENTS(reduce(bytes.reshape(3, 1), 5, min, 1), Ints{5, 5, 3});
    inclusive_scan_into(out, bytes, min);
    exclusive_scan_into(out, out, 4, max);
    reduce_into(out.slice({2, 3}), bytes, 0, max);
    CHECK_ELEMENTS(out, std::vector<std::uint8_t>{4, 7, 200});
}

TEST_CASE("a scan of real numbers is accurate and repeatable") {
    const int64_t size = Device::preferred().name() == "check" ? 20'000 : 3'000'000;
    const Array<float> values = random_uniform<float>(size, 1);
    const std::vector<float> first = inclusive_scan(values).to_vector();
    for (int run = 0; run < 2; ++run) CHECK_ELEMENTS(inclusive_scan(values), first);
    double exact = 0, worst = 0;
    auto result = first.begin();
    for (const float value : values.to_vector()) worst = std::max(worst, std::abs((*result++ / (exact += value)) - 1));
    CHECK_LT(worst, 2e-6);
}

TEST_CASE("a scan takes any shape in row-major order, and may overlap its source") {
    const Array<int, 2> m = iota<int, 2>({2, 3});
    CHECK_ELEMENTS(inclusive_scan(m.transposed() + 1), Ints{1, 5, 7, 12, 15, 21});
    const Array<int> a = m.reshape(6);
    inclusive_scan_into(a.slice({1}), a.slice({0, -1}));
    CHECK_ELEMENTS(a, Ints{0, 0, 1, 3, 6, 10});
    CHECK_EQ(refusal([&] { inclusive_scan_into(a, iota<int>(7)); }),
             "inclusive_scan_into() needs a destination of shape (7), but got (6)");

    const Array<int64_t> wide(2);
    inclusive_scan_into(wide, Array<int>(Ints{INT32_MAX, INT32_MAX}));
    CHECK_EQ(wide.read(1), 2LL * INT32_MAX);
}

TEST_CASE("copy_if equals the standard library's" * doctest::test_suite("brief")) {
    in_each_form([](const Tuning& tuning) {
        for (const int64_t size : sizes_around(tuning.scan)) {
            CAPTURE(size);
            const auto is_kept = [](auto x) { return x % 3 == 0; };
            const Ints values = numbers<int>(size, -1000, 1000);
            Ints expected;
            std::ranges::copy_if(values, std::back_inserter(expected), is_kept);
            CHECK_ELEMENTS(copy_if(Array(values), is_kept), expected);
        }
    });
}

TEST_CASE("copy_if_into writes what fits, and counts all") {
    const Array<int> a = iota<int>(9), out(Ints{-1, -1, -1}), count(1);
    copy_if_into(out, count, a, a > 6);
    CHECK_ELEMENTS(out, Ints{7, 8, -1});
    copy_if_into(out, count, a, a > 3);
    CHECK_ELEMENTS(out, Ints{4, 5, 6});
    CHECK_EQ(count.read(0), 5);
    copy_if_into(a, count, a, a > 6);
    CHECK_ELEMENTS(a, Ints{7, 8, 2, 3, 4, 5, 6, 7, 8});
    CHECK_EQ(copy_if(a, a > 100).size(), 0);
    CHECK_EQ(refusal([&] { copy_if(a, out > 0); }),
             "copy_if() needs conditions that broadcast to the shape (9), but got (3)");
}

/// The positions of the keys in stable order, with NaN last.
std::vector<int> order_of(const std::vector<long double>& keys) {
    Ints order(keys.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, [&](int a, int b) {
        if (std::isnan(keys[a]) != std::isnan(keys[b])) return std::isnan(keys[b]);
        return keys[a] < keys[b] || (!(keys[b] < keys[a]) && a < b);
    });
    return order;
}

template <class T>
std::vector<T> gathered(const std::vector<T>& values, const Ints& order) {
    std::vector<T> result;
    for (const int position : order) result.push_back(values[position]);
    return result;
}

TEST_CASE("sort equals the standard library's" * doctest::test_suite("brief")) {
    in_each_form([](const Tuning& tuning) {
        for (const int64_t size : sizes_around(tuning.sort)) {
            CAPTURE(size);
            std::vector<std::int16_t> values = numbers<std::int16_t>(size, INT16_MIN, INT16_MAX);
            const Array<std::int16_t> keys(values);
            sort(keys);
            std::ranges::sort(values);
            CHECK_ELEMENTS(keys, values);
        }
    });
}

TEST_CASE("sort_by_key is stable, on views and with values of any size") {
    in_each_form([](const Tuning& tuning) {
        const int64_t size = std::min(tuning.sort.round_size() * tuning.sort.rounds, 2000) + 103;
        const std::vector<std::int8_t> repeated = numbers<std::int8_t>(size, -3, 3);
        const Ints order = order_of({repeated.begin(), repeated.end()});
        const Array<std::int8_t> keys = strided(repeated);
        const Array<int> positions = iota<int>(size);
        sort_by_key(keys, positions);
        CHECK_ELEMENTS(keys, gathered(repeated, order));
        CHECK_ELEMENTS(positions, order);

        const Array<Affine> maps = strided(affine_maps(size));
        keys.copy_from(repeated);
        sort_by_key(keys, maps);
        CHECK_ELEMENTS(maps, gathered(affine_maps(size), order));
    });
    const Array<int> a(4);
    CHECK_EQ(refusal([&] { sort_by_key(a, a.slice({1})); }),
             "sort_by_key() needs a value for each of its 4 keys, but got 3");
}

TEST_CASE("flipped bits sort integers in descending order") {
    const Array<int> order = iota<int>(4);
    sort_by_key(Array(~Array(std::vector<unsigned>{0, 7, UINT32_MAX, 7})), order);
    CHECK_ELEMENTS(order, Ints{2, 1, 3, 0});
}

TEST_CASE("keys and values may be columns of one array") {
    const Array<int, 2> table({3, 2}, Ints{9, 1, -5, 2, 7, 3});
    sort_by_key(table.transposed().row(0), table.transposed().row(1));
    CHECK_ELEMENTS(table, Ints{-5, 2, 7, 3, 9, 1});
}

TEST_CASE("a sort stays inside its arrays while another thread changes the keys") {
    const Device check("check");
    const Array<std::uint8_t> keys(3000, check);
    std::atomic<int> strays = 0;
    const auto repeat = [&](const std::function<void(int)>& work) {
        for (int run = 0; run < 20; ++run) {
            try {
                work(run);
                check.wait();
            } catch (const KernelError& error) {
                strays += std::strstr(error.what(), "out-of-bounds") != nullptr ? 1 : 0;
            }
        }
    };
    std::thread meddler(repeat, [&](int run) { keys.assign(iota<int>(keys.size()) * (run % 2)); });
    repeat([&](int) { sort(keys); });
    meddler.join();
    CHECK_EQ(strays.load(), 0);
}

// It takes 10 GB, so it runs only with --no-skip.
TEST_CASE("there may be more elements than an int counts" * doctest::skip()) {
    const int64_t repeats = 9'000'000, size = 251 * repeats;
    const auto position = iota<int64_t>(size);
    const Array<std::uint8_t> bytes = position % 251;
    CHECK_EQ(sum(bytes), repeats * 250 * 251 / 2);
    CHECK_EQ(argmax(select(position > size - 9, bytes, 0)), size - 1);
    CHECK_ELEMENTS(histogram(bytes, 251), std::vector<int64_t>(251, repeats));
    CHECK_EQ(copy_if(bytes, bytes != 7).size(), size - repeats);

    const Array<std::uint8_t> lap(size);
    inclusive_scan_into(lap, bytes == 0);
    CHECK_EQ(sum(lap != (position / 251 + 1) % 256), 0);
    sort(bytes);
    CHECK_EQ(sum(bytes != position / repeats), 0);
}

/// Random bits, among which are the extremes, both zeros, and NaNs of both signs.
template <class T>
void check_keys() {
    using Bits = detail::BitsOf<T>;
    HostRandom random(5, sizeof(T));
    const Bits top = Bits{1} << ((8 * sizeof(T)) - 1);
    const Bits special[] = {0, top, Bits(top - 1), Bits(~Bits{0}),
                            std::bit_cast<Bits>(T(std::is_integral_v<T> ? 1 : INFINITY))};
    std::vector<T> values;
    std::vector<long double> exact;
    for (int k = 0; k < 401; ++k) {
        const std::uint64_t high = random.bits();
        const Bits bits = k % 3 == 0 ? special[high % 5] : static_cast<Bits>((high << 32) | random.bits());
        values.push_back(std::bit_cast<T>(bits));
        exact.push_back(+values.back());
    }
    const Array<T> keys(values);
    sort(keys);
    CHECK_ELEMENTS(keys, gathered(values, order_of(exact)));
}

TEST_CASE("every type of key sorts, with equal zeros and with NaN last") {
    in_each_form([](const Tuning&) {
        check_keys<float>();
        check_keys<int64_t>();
    });
    check_keys<std::uint8_t>();
    check_keys<std::uint16_t>();
    check_keys<int>();
    check_keys<unsigned>();
    check_keys<std::uint64_t>();
    check_keys<Half>();
    check_keys<BFloat16>();
    check_keys<double>();

    const Array<bool> flags = iota<int>(5) % 2 == 0;
    sort(flags);
    CHECK_ELEMENTS(flags, std::vector<bool>{false, false, true, true, true});
}

} // namespace
} // namespace lambent::test
