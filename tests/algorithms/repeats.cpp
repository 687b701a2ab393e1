// A call that has been made before plays a script. These tests repeat one line with all that may differ.

#include "tests/algorithms/support.hpp"

#include <thread>

namespace lambent::test {
namespace {

using Ints = std::vector<int>;

int64_t total(const Ints& values) { return std::accumulate(values.begin(), values.end(), int64_t{0}); }

TEST_CASE("a warm call of an algorithm traces nothing") {
    const Array<int> a(numbers<int>(1000, 0, 9)), out(1000);
    const auto calls = [&](int k) {
        out.assign((a * k) + 1);
        sum(out * a);
        reduce_max(out);
        inclusive_scan_into(out, a);
        histogram(a, 10);
        matmul(a.reshape(10, 100), a.reshape(100, 10));
        sort(out);
    };
    for (const int k : {1, 2}) calls(k);
    const Stats before = stats();
    calls(3);
    CHECK_EQ(stats().traces, before.traces);
    CHECK_GE(stats().launches, before.launches + 7);
}

TEST_CASE("a short sum or sort is one launch") {
    const Array<int> a(numbers<int>(2000, -99, 99));
    const int64_t before = stats().launches;
    sum(a * a);
    sort(a);
    CHECK_EQ(stats().launches, before + 2);
    CHECK(std::ranges::is_sorted(a.to_vector()));
}

TEST_CASE("a repeated call takes its own arrays, offsets, sizes and numbers" * doctest::test_suite("brief")) {
    for (int round = 0; round < 12; ++round) {
        CAPTURE(round);
        const int size = round < 8 ? 64 : 80, skip = round % 2 * 16, factor = round / 2;
        const Ints values = numbers<int>(size + 16, -99, 99, round);
        const Array<int> part = Array(values).slice({skip, skip + size});
        const Ints own(values.begin() + skip, values.begin() + skip + size);
        CHECK_EQ(sum((part * factor) + round), (total(own) * factor) + (int64_t{round} * size));
    }
}

TEST_CASE("a repeated call sees how its arrays overlap") {
    const Ints values = numbers<int>(200, -99, 99);
    for (const int shift : {100, 100, 0, 1, 0, 100, 1, -1}) {
        CAPTURE(shift);
        const Array<int> whole(values), other(values);
        const Array<int> from = whole.slice({0, 100});
        const Array<int> to = shift < 0 ? other.slice({1, 101}) : whole.slice({shift, shift + 100});
        to.assign(from + from.slice({{}, {}, -1}));
        Ints expected(100);
        for (int k = 0; k < 100; ++k) expected[k] = values[k] + values[99 - k];
        CHECK_ELEMENTS(to, expected);
    }
}

TEST_CASE("a repeated call tells one array given twice from two arrays") {
    const Array<int> a(Ints{1, 2, 3}), b(Ints{10, 20, 30});
    Ints results;
    for (const Array<int>* second : {&a, &a, &b, &a, &b}) results.push_back(static_cast<int>(sum(a * *second)));
    CHECK(results == Ints{14, 14, 140, 14, 140});
}

TEST_CASE("a repeated call gives a new array each time, and still refuses what is wrong") {
    const Array<int> a(Ints{1, 2, 3});
    std::vector<Array<int>> results;
    for (int round = 0; round < 4; ++round) {
        const auto next = a + round;
        if (round == 3) a.fill(7);
        const std::string message = refusal<Error>([&] { results.push_back(inclusive_scan(next)); });
        CHECK_EQ(message == "no error", round != 3);
    }
    CHECK_ELEMENTS(results[0], Ints{1, 3, 6});
    CHECK_ELEMENTS(results[2], Ints{3, 7, 12});
}

TEST_CASE("threads may repeat one call at once") {
    std::array<int64_t, 4> sums{};
    {
        std::vector<std::jthread> threads;
        threads.reserve(sums.size());
        for (int thread = 0; thread < std::ssize(sums); ++thread) {
            threads.emplace_back([&, thread] {
                const Array<int> own(Ints(50, thread));
                for (int round = 0; round < 40; ++round) sums[thread] += sum(own + round);
            });
        }
    }
    for (int thread = 0; thread < std::ssize(sums); ++thread) CHECK_EQ(sums[thread], 50 * ((40 * thread) + 780));
}

} // namespace
} // namespace lambent::test
