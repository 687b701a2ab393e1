// A tape keeps within its budget by computing again from checkpoints.

#include "tests/gradient/support.hpp"

using namespace lambent;
using namespace lambent::test;

namespace {

constexpr int cells = 128;
constexpr std::int64_t state_bytes = cells * sizeof(double);

struct Outcome {
    vector<double> by_start, by_rate;
    TapeStats stats;
};

using Step = void (*)(Array<double>& u, Array<double>& spare, const Array<double>& rate, int time);

void by_swapping(Array<double>& u, Array<double>& spare, const Array<double>& rate, int /*time*/) {
    launch(cells, [&](Index i) { spare[i] = u[i] + (0.05 * rate[i] * sin(u[(i + 1) % cells] - u[i])); });
    std::swap(u, spare);
}

/// It drops arrays, uploads a constant, and calls an algorithm.
void by_new_arrays(Array<double>& u, Array<double>& spare, const Array<double>& rate, int time) {
    spare.slice({0, 1}).copy_from(vector{0.01 * (time % 5)});
    u = u + (spare.slice({0, 1}) * rate * cos(inclusive_scan(u) / cells));
}

/// The order of its slots may differ if it is run again.
void by_slots(Array<double>& u, Array<double>& spare, const Array<double>& rate, int /*time*/) {
    const Array<int> counter(1), owners(cells);
    launch(cells, [&](Index i) {
        const Var<int> slot = atomic_add(counter[0], 1);
        spare[slot] = sin(u[i]);
        owners[slot] = cast<int>(i);
    });
    launch(cells, [&](Index k) { u[owners[k]] += 0.05 * rate[owners[k]] * spare[k] * spare[k]; });
}

Outcome simulate(Step step, int steps, std::int64_t budget) {
    const Array<double> start = noise(cells), rate = noise(cells, 2), loss(1);
    Array<double> u = start, spare(cells);
    const auto body = [&] {
        for (int time = 0; time < steps; ++time) step(u, spare, rate, time);
        score_into(loss, u);
    };
    GradientTape tape({start, rate}, body, {.budget = budget});
    const vector<double> end = u.to_vector();
    tape.backward(loss);
    const Outcome outcome{tape.gradient(start).to_vector(), tape.gradient(rate).to_vector(), tape.stats()};
    tape.backward(loss);
    CHECK_LT(distance(tape.gradient(rate).to_vector(), outcome.by_rate), 1e-12);
    CHECK(u.to_vector() == end);
    return outcome;
}

/// Gives the figures of the tape that has the budget.
TapeStats check_within(Step step, int steps, std::int64_t budget) {
    const Outcome roomy = simulate(step, steps, 0), tight = simulate(step, steps, budget);
    CHECK(roomy.stats.recomputed == 0);
    CHECK(roomy.stats.peak_bytes > budget);
    CHECK(tight.stats.recomputed > 0);
    CHECK(tight.stats.peak_bytes <= budget);
    CHECK(tight.stats.steps == roomy.stats.steps);
    CHECK_LT(distance(tight.by_start, roomy.by_start), 1e-12);
    CHECK_LT(distance(tight.by_rate, roomy.by_rate), 1e-12);
    return tight.stats;
}

} // namespace

TEST_CASE("a small budget gives the same gradient, for a few times the work" * doctest::test_suite("brief")) {
    const TapeStats stats = check_within(by_swapping, 300, 24 * state_bytes);
    CHECK(stats.recomputed < 8 * stats.steps);
}

TEST_CASE("a budget holds for arrays that are dropped, uploads and algorithms") {
    check_within(by_new_arrays, 100, 32 * state_bytes);
}

TEST_CASE("a launch whose order of atomics matters gives the same gradient within a budget") {
    const Outcome roomy = simulate(by_slots, 40, 0);
    const std::int64_t budget = roomy.stats.peak_bytes * 9 / 10;
    const Outcome tight = simulate(by_slots, 40, budget);
    CHECK(tight.stats.peak_bytes <= budget);
    CHECK_LT(distance(tight.by_rate, roomy.by_rate), 1e-12);
}

TEST_CASE("a budget that cannot hold one state is OutOfMemory") {
    CHECK_HAS(message_of<OutOfMemory>([] { simulate(by_swapping, 10, 64); }), "budget");
}

TEST_CASE("a tape gives its memory back when it ends") {
    const auto live_after_one = [] {
        simulate(by_swapping, 50, 0);
        Device::preferred().wait();
        return stats().live_bytes;
    };
    const auto first = live_after_one();
    CHECK(live_after_one() == first);
}
