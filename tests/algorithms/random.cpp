#include "tests/algorithms/support.hpp"

namespace lambent::test {
namespace {

using Words = std::vector<std::uint32_t>;

/// One block of Philox 4x32-10. Each argument has its first word in the low bits.
Words philox(std::uint64_t key, std::uint64_t high, std::uint64_t low) {
    std::array<std::uint32_t, 4> x = std::bit_cast<std::array<std::uint32_t, 4>>(std::array{low, high});
    for (std::uint32_t round = 0; round < 10; ++round) {
        const std::uint64_t p = x[0] * std::uint64_t{0xd2511f53}, q = x[2] * std::uint64_t{0xcd9e8d57};
        x = {std::uint32_t((q >> 32) ^ x[1] ^ (key + (round * 0x9e3779b9ULL))), std::uint32_t(q),
             std::uint32_t((p >> 32) ^ x[3] ^ ((key >> 32) + (round * 0xbb67ae85ULL))), std::uint32_t(p)};
    }
    return {x.begin(), x.end()};
}

TEST_CASE("a stream is Philox, with the known answers of Random123" * doctest::test_suite("brief")) {
    const std::uint64_t key = 0x299f31d0'a4093822, high = 0x03707344'13198a2e;
    REQUIRE(philox(0, 0, 0) == Words{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8});
    REQUIRE(philox(~0ULL, ~0ULL, ~0ULL) == Words{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd});
    REQUIRE(philox(key, high, 0x85a308d3'243f6a88) == Words{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1});

    const Array<std::uint64_t, 2> given({3, 2}, std::vector<std::uint64_t>{0, 0, ~0ULL, ~0ULL, key, high});
    const Array<std::uint32_t, 2> words({3, 8});
    launch(3, [&](const Index& row) {
        Random random(given(row, 0), given(row, 1));
        for (int k = 0; k < 8; ++k) words(row, k) = random.bits();
    });
    Words expected, on_host;
    for (int row = 0; row < 3; ++row) {
        const std::uint64_t seed = given.read(row, 0), stream = given.read(row, 1);
        HostRandom random(seed, stream);
        for (int k = 0; k < 8; ++k) {
            expected.push_back(philox(seed, stream, k / 4)[k % 4]);
            on_host.push_back(random.bits());
        }
    }
    CHECK_ELEMENTS(words, expected);
    CHECK_EQ(first_difference(on_host, expected), none);
}

TEST_CASE("steps share no numbers, whatever the seed and the stream" * doctest::test_suite("brief")) {
    const std::vector<std::uint64_t> steps{0, 1, 2, 3, 1ULL << 32, 1ULL << 63, ~0ULL};
    const Array<std::uint64_t> given(steps);
    const int draws = 12;
    const Array<double, 4> drawn({4, 4, steps.size(), draws});
    launch({4, 4, steps.size()}, [&](const Index& seed, const Index& stream, const Index& step) {
        Random random(seed, stream, given[step]);
        for (auto k : range(draws)) drawn(seed, stream, step, k) = random.uniform<double>();
    });
    std::vector<double> on_host;
    for (int pair = 0; pair < 16; ++pair) {
        for (const std::uint64_t step : steps) {
            HostRandom random(pair / 4, pair % 4, step);
            for (int k = 0; k < draws; ++k) on_host.push_back(random.uniform<double>());
        }
    }
    CHECK_ELEMENTS(drawn, on_host);
    CHECK_EQ(on_host[0], HostRandom(0, 0).uniform<double>());
    std::ranges::sort(on_host);
    CHECK(std::ranges::adjacent_find(on_host) == on_host.end());
}

TEST_CASE("every device draws the host's numbers, in branches and loops too" * doctest::test_suite("brief")) {
    const int streams = 67, rounds = 5, kinds = 7;
    const auto draw = [](auto& random, const auto& store) {
        store(0, random.template uniform<float>());
        store(1, random.template uniform<double>());
        store(2, random.template normal<float>() + 1.0F);
        store(3, random.template normal<double>() + 1.0);
        store(4, cast<float>(random.template uniform<Half>()));
        store(5, random.integer(1000));
        store(6, random.integer(int64_t{3} << 50));
    };
    const Array<double, 3> drawn({streams, rounds, kinds});
    launch(streams, [&](const Index& stream) {
        Random random(42, stream);
        for (auto round : range(rounds)) {
            $if ((stream + round) % 3 == 0) {
                random.bits();
            }
            draw(random, [&](int kind, const auto& value) { drawn(stream, round, kind) = value; });
        }
    });
    std::vector<double> expected;
    for (int stream = 0; stream < streams; ++stream) {
        HostRandom random(42, stream);
        for (int round = 0; round < rounds; ++round) {
            if ((stream + round) % 3 == 0) random.bits();
            draw(random, [&](int, auto value) { expected.push_back(static_cast<double>(value)); });
        }
    }
    CHECK_ELEMENTS(drawn, expected);
}

TEST_CASE("a random array has a stream for each position") {
    std::vector<float> uniform, normal;
    std::vector<int> integers;
    for (int position = 0; position < 35; ++position) {
        uniform.push_back(HostRandom(7, position).uniform());
        normal.push_back(HostRandom(7, position).normal());
        integers.push_back(HostRandom(7, position).integer(6));
    }
    CHECK_ELEMENTS((random_uniform<float, 2>({5, 7}, 7)), uniform);
    CHECK_ELEMENTS(random_normal<float>(35, 7), normal);
    CHECK_ELEMENTS(random_integers<int>(35, 6, 7), integers);
}

/// Kolmogorov and Smirnov's distance times the root of the count. A true sample passes 1.95 once in a thousand.
double distance(const std::function<double()>& draw, double (*cumulative)(double)) {
    std::vector<double> sample(20'000);
    for (double& x : sample) x = cumulative(draw());
    std::ranges::sort(sample);
    const auto count = static_cast<double>(sample.size());
    double most = 0;
    for (std::size_t k = 0; k < sample.size(); ++k) most = std::max(most, std::abs(sample[k] - (k / count)));
    return most * std::sqrt(count);
}

TEST_CASE("the numbers have their distributions") {
    HostRandom random(1, 0);
    const auto flat = [](double x) { return x; };
    const auto bell = [](double x) { return std::erfc(-x / std::sqrt(2.0)) / 2; };
    CHECK_LT(distance([&] { return random.uniform<float>(); }, flat), 1.95);
    CHECK_LT(distance([&] { return random.uniform<double>(); }, flat), 1.95);
    CHECK_LT(distance([&] { return random.normal<float>(); }, bell), 1.95);
    CHECK_LT(distance([&] { return random.normal<double>(); }, bell), 1.95);
    // Taking a remainder would give the lowest third of this range half of the draws.
    CHECK_LT(distance([&] { return random.integer(3ULL << 62) / 0x3p62; }, flat), 1.95);
    CHECK_EQ(random.integer(0), 0);
    CHECK_EQ(random.integer(-5), 0);
}

TEST_CASE("a normal number is Box and Muller's transform of its words") {
    HostRandom random(3, 0), words(3, 0);
    double worst = 0;
    for (int k = 0; k < 1000; ++k) {
        std::uint64_t halves[2];
        for (std::uint64_t& half : halves) {
            half = std::uint64_t{words.bits()} << 32;
            half |= words.bits();
        }
        const double radius = std::sqrt(-2 * std::log(static_cast<double>(halves[0]) * 0x1p-64));
        const double angle = static_cast<double>(static_cast<int64_t>(halves[1])) * 0x1p-64 * std::acos(-1.0);
        worst = std::max(worst, std::abs(random.normal<double>() - (radius * std::sin(angle))));
    }
    CHECK_LT(worst, 1e-14);
}

} // namespace
} // namespace lambent::test
