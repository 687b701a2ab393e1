#include "runtime/src/launch/contest.hpp"
#include "runtime/src/launch/tuner.hpp"
#include "tests/support/support.hpp"

#include <cmath>
#include <random>

using namespace lambent;
using namespace lambent::test;
using detail::Contest;
using detail::Tuning;

namespace {

/// The winner, if launch number n of contender k takes `costs[k] * work(n)`.
int winner_of(const std::vector<double>& costs, const std::function<double(int)>& work) {
    Contest contest(static_cast<int>(costs.size()));
    for (int launch = 0; launch < 1000; ++launch) {
        if (const std::optional<int> winner = contest.winner()) return *winner;
        const int contender = contest.next();
        contest.record(contender, costs[contender] * work(launch));
    }
    return -1;
}

/// How many of 100 contests `contender` wins, when times vary at random by about the share `noise`.
int wins_of(int contender, const std::vector<double>& costs, double noise) {
    std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed)
    std::lognormal_distribution<double> factor(0, noise);
    int wins = 0;
    for (int contest = 0; contest < 100; ++contest)
        wins += winner_of(costs, [&](int) { return factor(random); }) == contender ? 1 : 0;
    return wins;
}

class Mode {
public:
    explicit Mode(Tuning mode) : outer_(detail::tuning().exchange(mode)) {}
    ~Mode() { detail::tuning() = outer_; }
    Mode(const Mode&) = delete;
    Mode& operator=(const Mode&) = delete;

private:
    Tuning outer_;
};

/// Adds up rows of uneven length until a tuning ends, or 400 times. Every launch must run once, and give the same bits.
void sum_rows(int rows, const LaunchOptions& options) {
    const Array<float, 2> terms = random_normal<float, 2>({rows, 40}, 1);
    const Array<float> sums(rows);
    const Array<int> visits(rows);
    const std::int64_t tunings = stats().tunings;
    std::vector<float> first;
    int launches = 0;
    for (; launches < 400 && stats().tunings == tunings; ++launches) {
        const auto body = [&](Index row) {
            Var<float> total;
            for (auto k : range(row % 41)) total += terms(row, k) * terms(row, 39 - k);
            sums[row] = total;
            visits[row] += 1;
        };
        launch(rows, body, options);
        if (launches == 0) first = sums.to_vector();
        REQUIRE(sums.to_vector() == first);
    }
    CHECK(visits.to_vector() == std::vector<int>(rows, launches));
}

bool tunes_here() { return runs_on("cpu") || Device::preferred().info().is_gpu; }

} // namespace

TEST_CASE("a contest goes to the first guess unless another clearly wins") {
    const auto steady = [](int) { return 1.0; };
    CHECK(winner_of({1}, steady) == 0);
    CHECK(winner_of({1, 0.99, 1.5}, steady) == 0);
    CHECK(winner_of({1, 0.9, 0.8, 7}, steady) == 2);
    CHECK(wins_of(0, {1, 1, 1}, 0.2) >= 90);
    CHECK(wins_of(2, {1, 1.1, 0.6}, 0.1) >= 95);
}

TEST_CASE("a pattern in the work of launches does not choose the winner") {
    for (const int period : {2, 3, 4}) {
        CAPTURE(period);
        const auto work = [&](int launch) { return launch % period == 0 ? 3.0 : 1.0; };
        CHECK(winner_of({1, 1.2}, work) == 0);
        CHECK(winner_of({1, 1.2, 1.3}, work) == 0);
    }
    const auto dwindling = [](int launch) { return std::pow(0.98, launch); };
    CHECK(winner_of({1, 1.1, 1.1}, dwindling) == 0);
    CHECK(winner_of({1, 1.1, 0.5}, dwindling) == 2);
}

TEST_CASE("tuning runs each launch once, changes no bit, and counts its compiles apart") {
    if (!tunes_here()) {
        MESSAGE("skipped: this device does not tune");
        return;
    }
    const Mode eager(Tuning::eager);
    const Stats before = stats();
    sum_rows(4096, {.name = "eager"});
    const Stats after = stats();
    CHECK(after.tunings == before.tunings + 1);
    CHECK(after.compiles <= before.compiles + 2); // the other makes the terms
    CHECK(after.tuning_compiles >= before.tuning_compiles + 3);
}

TEST_CASE("a kernel is not tuned when that is off, or under fast math") {
    const Stats before = stats();
    {
        const Mode off(Tuning::off);
        sum_rows(5, {.name = "off"});
    }
    const Mode eager(Tuning::eager);
    sum_rows(5, {.math = Math::fast});
    CHECK(stats().tuning_compiles == before.tuning_compiles);
    CHECK(stats().tunings == before.tunings);
}
