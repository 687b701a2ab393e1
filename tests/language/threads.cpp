// Grids, barriers, warps and atomics.

#include "tests/support/support.hpp"

using namespace lambent;
using namespace lambent::test;

namespace {

/// An associative operator that does not commute: the composition of x -> ax + b, in wrapping arithmetic.
using Affine = Vec<std::uint32_t, 2>;
const auto compose = []<class T>(T f, T g) { return T{f.x * g.x, (f.y * g.x) + g.y}; };

} // namespace

TEST_CASE("every thread of a Grid in three dimensions knows where it is") {
    const Array<int, 4> out({2 * 2, 3 * 3, 2 * 7, 2});
    launch(Grid{.blocks = {2, 3, 2}, .threads = {7, 3, 2}}, [&] {
        const auto at = (block_idx() * block_dim()) + thread_idx();
        const auto global = global_idx();
        out(global.z, global.y, global.x, 0) += (at.z * 10000) + (at.y * 100) + at.x;
        out(global.z, global.y, global.x, 1) += lane_id() + (100 * grid_dim().y);
    });
    std::vector<int> expected;
    for (int z = 0; z < 4; ++z) {
        for (int y = 0; y < 9; ++y) {
            for (int x = 0; x < 14; ++x)
                expected.insert(expected.end(),
                                {(z * 10000) + (y * 100) + x, (((z % 2 * 21) + (y % 3 * 7) + (x % 7)) % 32) + 300});
        }
    }
    CHECK(out.to_vector() == expected);
}

TEST_CASE("barriers in a loop, while threads exit") {
    constexpr int threads = 70;
    const Array<int, 2> out({3, threads});
    launch(Grid{.blocks = {3}, .threads = {threads}}, [&] {
        const auto t = thread_idx().x;
        const auto ring = shared<int>(threads);
        ring[t] = t;
        for (auto round : range(4 + block_idx().x)) {
            sync_threads();
            const Var<int> next = ring[(t + 1) % threads];
            $if (t % 5 == round) $exit;
            sync_threads();
            ring[t] += next;
            out(block_idx().x, t) = ring[t];
        }
    });
    for (int block = 0; block < 3; ++block) {
        std::vector<int> ring = ramp<int>(threads), expected(threads);
        for (int round = 0; round < 4 + block; ++round) {
            const std::vector<int> before = ring;
            for (int t = 0; t < threads; ++t) {
                if (t % 5 > round) expected[t] = ring[t] += before[(t + 1) % threads];
            }
        }
        CHECK(out.row(block).to_vector() == expected);
    }
}

TEST_CASE("warp operations skip lanes that are absent or have exited") {
    constexpr int threads = 45;
    const auto is_live = [&](auto t) { return t >= 0 && t < threads && t % 7 != 3; };
    const Array<std::int64_t, 2> out({threads, 8});
    launch(Grid{.threads = {threads}}, [&] {
        const auto t = thread_idx().x;
        $if (!is_live(t)) $exit;
        const auto to = out.row(t);
        to[0] = shuffle(t, t * 3);
        to[1] = shuffle_up(cast<std::int64_t>(t) << 32, 2) >> 32;
        to[2] = shuffle_down(cast<std::int8_t>(t), 5);
        to[3] = shuffle_xor(Var<Vec<double, 2>>{0, t}, 9).y;
        to[4] = ballot(t % 2 == 0);
        to[5] = warp_any(t == 40);
        to[6] = warp_all(t % 7 != 3);
        to[7] = warp_sum(t);
    });
    for (int t = 0; t < threads; ++t) {
        if (!is_live(t)) continue;
        const int first = t / 32 * 32, lane = t % 32;
        const auto from = [&](int other) {
            return other >= 0 && other < 32 && is_live(first + other) ? first + other : t;
        };
        std::int64_t even = 0, total = 0;
        for (int other = 0; other < 32; ++other) {
            if (!is_live(first + other)) continue;
            even |= std::int64_t{other % 2 == 0} << other;
            total += first + other;
        }
        CHECK(out.row(t).to_vector() == std::vector<std::int64_t>{from(t * 3 % 32), from(lane - 2), from(lane + 5),
                                                                  from(lane ^ 9), even, first == 32, 1, total});
    }
}

TEST_CASE("reductions and scans over a block keep their order, and skip threads that have exited") {
    for (const int threads : {1, 100}) {
        const auto is_live = [](auto t) { return t % 9 != 4 && t / 32 != 1; };
        const Array<std::uint32_t, 2> out({threads, 4});
        launch(Grid{.threads = {threads}}, [&] {
            const auto t = thread_idx().x;
            $if (!is_live(t)) $exit;
            const Var<Affine> own{(2 * t) + 1, t};
            out(t, 0) = block_sum(t);
            out(t, 1) = block_exclusive_scan(t);
            out(t, 2) = block_inclusive_scan(own, compose).y;
            out(t, 3) = block_reduce(own, compose).y;
        });
        std::vector<std::uint32_t> expected(4 * threads);
        std::uint32_t total = 0;
        Affine whole{1, 0};
        for (std::uint32_t t = 0; std::cmp_less(t, threads); ++t) {
            if (!is_live(t)) continue;
            expected[(4 * t) + 1] = std::exchange(total, total + t);
            whole = compose(whole, Affine{(2 * t) + 1, t});
            expected[(4 * t) + 2] = whole.y;
        }
        for (int t = 0; t < threads; ++t) {
            if (is_live(t)) expected[4 * t] = total, expected[(4 * t) + 3] = whole.y;
        }
        CHECK(out.to_vector() == expected);
    }
}

TEST_CASE("a warp adds floats pairwise") {
    std::vector<float> values(32);
    for (std::size_t lane = 0; lane < values.size(); ++lane) values[lane] = 1.0F / (1 + (lane * lane));
    const Array<float> data(values);
    launch(Grid{.threads = {32}}, [&] { data[lane_id()] = warp_sum(data[lane_id()]); });
    for (int step = 1; step < 32; step *= 2) {
        for (int lane = 0; lane < 32; lane += 2 * step) values[lane] += values[lane + step];
    }
    CHECK(data.to_vector() == std::vector(32, values[0]));
}

TEST_CASE_TEMPLATE("atomics in global and shared memory", T, int, std::uint64_t, float, double) {
    constexpr int blocks = 3, threads = 50, count = blocks * threads;
    const Array<T> cells(std::vector<T>{0, 1000, 0, 0, 0, 0, 0, 255, 0, 0});
    const Array<int> tickets(count);
    launch(Grid{.blocks = {blocks}, .threads = {threads}}, [&] {
        const Var<T> own = global_idx().x + 1;
        const auto subtotal = shared<T>(1);
        $if (thread_idx().x == 0) atomic_store(subtotal[0], 0);
        sync_threads();
        atomic_add(subtotal[0], own);
        tickets[cast<int>(atomic_add(cells[0], 1))] += 1;
        atomic_min(cells[1], own + 4);
        atomic_max(cells[2], own);
        atomic_add(cells[3], atomic_exchange(cells[3 + 1], own));
        $while (true) {
            const Var<T> seen = atomic_load(cells[5]);
            $if (atomic_compare_exchange(cells[5], seen, seen + 2) == seen) $break;
        }
        if constexpr (std::is_integral_v<T>) {
            atomic_and(cells[7], own | 0xF0);
            atomic_or(cells[8], own);
            atomic_xor(cells[9], own);
        }
        sync_threads();
        $if (thread_idx().x == 0) atomic_add(cells[6], subtotal[0]);
    });
    const std::vector<T> got = cells.to_vector();
    const T total = count * (count + 1) / 2; // NOLINT(bugprone-integer-division): it is whole
    CHECK(tickets.to_vector() == std::vector(count, 1));
    CHECK(std::vector<T>{got[0], got[1], got[2], got[3] + got[4], got[5], got[6]} ==
          std::vector<T>{count, 5, count, total, 2 * count, total});
    if constexpr (std::is_integral_v<T>)
        CHECK(std::vector<T>{got[7], got[8], got[9]} == std::vector<T>{0xF0, 255, 151});
}

TEST_CASE("the last block to finish sees the others' writes, after a fence") {
    constexpr int blocks = 20;
    const Array<int> parts(blocks), finished(1), total(1);
    launch(Grid{.blocks = {blocks}, .threads = {1}}, [&] {
        parts[block_idx().x] = block_idx().x + 1;
        fence();
        $if (atomic_add(finished[0], 1) == blocks - 1) {
            fence();
            for (auto block : range(blocks)) total[0] += parts[block];
        }
    });
    CHECK(total.read(0) == 210);
}
