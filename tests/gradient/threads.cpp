// Kernels on a tape whose threads share values, or touch the same elements.

#include "tests/gradient/support.hpp"

using namespace lambent;
using namespace lambent::test;

namespace {

/// Checks a function of each thread's element, in two blocks whose second warps are not whole.
void check_in_blocks(const std::function<Real(const Real&)>& f, const char* file = __builtin_FILE(),
                     int number = __builtin_LINE()) {
    Array<double> x = noise(80), out(80);
    const auto body = [&] {
        out.fill(0);
        launch(Grid{.blocks = {2}, .threads = {40}}, [&] { out[global_idx().x] = f(x[global_idx().x]); });
        return out;
    };
    check_differences({x}, body, file, number);
}

} // namespace

TEST_CASE("a stencil with clamped borders, and with wrapped ones") {
    constexpr int rows = 5, columns = 6;
    Array<double, 2> u = noise(rows * columns).reshape(rows, columns), next({rows, columns});
    const Array<double, 2> speed = noise(rows * columns, 2).reshape(rows, columns);
    for (const bool wraps : {false, true}) {
        CAPTURE(wraps);
        const auto inside = [&](const Index& i, int n) -> Index { return wraps ? (i + n) % n : clamp(i, 0, n - 1); };
        check_differences({u, speed}, [&] {
            for (int step = 0; step < 2; ++step) {
                launch({rows, columns}, [&](Index y, Index x) {
                    const auto at = [&](int down, int right) -> Real {
                        return u(inside(y + down, rows), inside(x + right, columns));
                    };
                    next(y, x) = at(0, 0) + (speed(y, x) * (at(-1, 0) + (2 * at(1, 0)) + (at(0, -2) * at(0, 1))));
                });
                u.assign(next);
            }
            return u;
        });
    }
}

TEST_CASE("a stencil that skips the border, and one in a loop") {
    const Array<double> x = noise(24), taps = noise(5, 2);
    check_differences({x, taps}, [&] {
        const Array<double> inner = x.clone(), filtered(20);
        launch(24, [&](Index i) {
            $if (i == 0 || i == 23) $exit;
            inner[i] = x[i - 1] * x[i + 1];
        });
        launch(20, [&](Index i) {
            for (auto k : range(5)) filtered[i] += taps[k] * inner[i + k];
        });
        return filtered;
    });
}

TEST_CASE("many items may read one element") {
    Array<double> x = noise(7), out(500);
    check_differences({x}, [&] {
        launch(500, [&](Index i) { out[i] = x[i * i % 7] * x[0] * x[i / 100]; });
        return out;
    });
}

TEST_CASE("shared memory is overwritten between barriers, in a loop" * doctest::test_suite("brief")) {
    check_in_blocks([](const Real& x) {
        const Var<int> own = thread_idx().x;
        const auto cells = shared<double>(40);
        cells[own] = x;
        for (auto round : range(block_idx().x + 2)) {
            sync_threads();
            const Real mixed = (cells[(own + round + 1) % 40] * cells[own / 2]) + cells[0];
            sync_threads();
            cells[own] = sin(mixed);
        }
        sync_threads();
        return Real(cells[39 - own]);
    });
}

TEST_CASE("threads add to shared memory atomically") {
    check_in_blocks([](const Real& x) {
        const Var<int> own = thread_idx().x;
        const auto bins = shared<double>(3);
        $if (own < 3) bins[own] = x;
        sync_threads();
        atomic_add(bins[own % 3], x * x);
        sync_threads();
        return x * bins[own / 14];
    });
}

TEST_CASE("shuffles send gradients back, also where a lane is absent or is read by many") {
    check_in_blocks([](const Real& x) { return (shuffle_up(x, 3) * shuffle_down(x, 5)) + shuffle_xor(x * x, 9); });
    check_in_blocks([](const Real& x) { return shuffle(x, lane_id() / 3) * shuffle(x, 20) * shuffle_down(x, 1, 8); });
    check_in_blocks([](const Real& x) {
        $if (lane_id() % 5 == 1) $exit;
        return shuffle_xor(x, 1) * warp_sum(x) * popcount(ballot(x > 0));
    });
}

TEST_CASE("reductions and scans over a warp and a block") {
    const auto blend = [](const Real& a, const Real& b) { return a + b + (a * b); };
    check_in_blocks([](const Real& x) { return x * block_sum(x * x) * warp_reduce(x, max); });
    check_in_blocks([&](const Real& x) { return block_reduce(x / 4, blend) * block_reduce(x, min); });
    check_in_blocks([&](const Real& x) { return block_inclusive_scan(x) * block_exclusive_scan(x / 4, 0.5, blend); });
}

TEST_CASE("atomic sums and extremes in global memory") {
    Array<double> x = noise(30), bins = noise(4, 2);
    check_differences({x, bins}, [&] {
        launch(30, [&](Index i) { atomic_add(bins[i % 3], x[i] * x[29 - i]); });
        return bins;
    });
    check_differences({x, bins}, [&] {
        const Array<double> lowest(4);
        launch(30, [&](Index i) {
            atomic_max(bins[i % 3], x[i] * 2);
            atomic_min(lowest[i % 4], x[i]);
        });
        return bins * lowest;
    });
    check_differences({x}, [&] {
        const Array<Vec<double, 2>> total(1);
        launch(30, [&](Index i) { atomic_add(total[0], Var<Vec<double, 2>>{x[i], x[i] * x[i]}); });
        return total;
    });
}

TEST_CASE("of the items that tie for an atomic maximum, the gradient is counted once" * doctest::test_suite("brief")) {
    const Array<double> x(vector<double>(100, 2)), largest(1);
    GradientTape tape({x}, [&] { launch(100, [&](Index i) { atomic_max(largest[0], x[i]); }); });
    tape.backward(largest);
    const vector<double> slopes = tape.gradient(x).to_vector();
    CHECK(std::ranges::count(slopes, 1) == 1);
    CHECK(std::ranges::count(slopes, 0) == 99);
}

TEST_CASE("items take several slots each from an atomic counter") {
    Array<double> x = noise(30), loss(1);
    check_differences({x}, [&] {
        const Array<double> list(90);
        const Array<int> counter(1);
        launch(30, [&](Index i) {
            for (auto k : range(i % 4)) list[atomic_add(counter[0], 1)] = sin(x[i] * (k + 1));
        });
        sum_into(loss, list * list);
        return loss;
    });
}

TEST_CASE("each plane may be shifted its own way, with a border that wraps or clamps") {
    constexpr int count = 9;
    const Array<double, 2> now = noise(3 * count).reshape(3, count);
    for (const bool wraps : {false, true}) {
        CAPTURE(wraps);
        check_differences({now}, [&] {
            const Array<double> next(count);
            launch(count, [&](Index i) {
                const auto at = [&](int plane, int by) -> Real {
                    return now(plane, wraps ? (i + by + count) % count : clamp(i + by, 0, count - 1));
                };
                next[i] = at(0, -1) * at(1, 2) * sin(at(2, 0));
            });
            return next;
        });
    }
}

TEST_CASE("all items may read the same elements in a loop, in whole warps and in part of one") {
    const Array<double> weights = noise(5), x = noise(1000, 2);
    check_differences({weights}, [&] {
        const Array<double> out(x.size());
        launch(x.size(), [&](Index i) {
            for (auto k : range(cast<int>(i / 200) + 1)) out[i] += sin(weights[k] * x[i]);
        });
        return out;
    });
}

TEST_CASE("an index may come of arithmetic that wraps") {
    const Array<double> x = noise(4);
    const Array<int> factors = array_of<int>({1, 1 << 30, 0, -(1 << 30)});
    check_differences({x}, [&] {
        const Array<double> out(4);
        launch(4, [&](Index i) { out[i] = sin(x[((factors[i] * 4) ^ 0) / 2]) * x[(factors[i] * (1 << 30) * 4) ^ 0]; });
        return out;
    });
}

TEST_CASE("the old value of an atomic sum may scale a gradient, beside a later read of the sum") {
    const Array<double> x = noise(16);
    check_differences({x}, [&] {
        const Array<double> out(16);
        launch(Grid{{1}, {16}}, [&] {
            const Var<int> own = thread_idx().x;
            const auto cells = shared<double>(16);
            cells[own] = 2;
            const Real old = atomic_add(cells[own], 1.0);
            sync_threads();
            out[own] = sin(old * x[own]) * cells[1];
        });
        return out;
    });
}
