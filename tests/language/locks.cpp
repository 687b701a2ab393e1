// Threads that wait for each other by spinning. A device runs such a kernel to its end, or refuses it.

#include "tests/support/support.hpp"

using namespace lambent;
using namespace lambent::test;

namespace {

constexpr int blocks = 3;
constexpr int threads = 70;
constexpr int count = blocks * threads;
const Grid grid{.blocks = {blocks}, .threads = {threads}};

bool is_pocl() { return Device::preferred().info().driver.starts_with("Portable Computing Language"); }

/// Whether the launch ran. Only a device that may run lanes in step refuses it, unless `warps_meet` under the lock.
bool runs(const std::function<void()>& launch_it, bool warps_meet = false) {
    try {
        launch_it();
        return true;
    } catch (const DeviceError& error) {
        const std::string message = error.what();
        CHECK_HAS(message, "locks.cpp:");
        CHECK_HAS(message, "only thread 0 of each block");
        CHECK((runs_on("opencl") ? warps_meet || !is_pocl() : message.find("capability 7.0") != std::string::npos));
        MESSAGE("not run: ", message);
        return false;
    }
}

using Action = std::function<void()>;

/// Does an action under the lock in a view's first two elements, which start as zeros.
using Lock = void (*)(const View<int>&, const Action&);

void fenced(const Action& action) {
    fence();
    action();
    fence();
}

void by_compare_exchange(const View<int>& lock, const Action& action) {
    $while (atomic_compare_exchange(lock[0], 0, 1) != 0) {
    }
    fenced(action);
    atomic_exchange(lock[0], 0);
}

void by_looking_first(const View<int>& lock, const Action& action) {
    $while (true) {
        const Var<int> seen = atomic_load(lock[0]);
        $if (seen != 0) $continue;
        $if (atomic_compare_exchange(lock[0], seen, seen + 1) == seen) $break;
    }
    fenced(action);
    atomic_store(lock[0], 0);
}

void by_bit(const View<int>& lock, const Action& action) {
    $while ((atomic_or(lock[0], 4) & 4) != 0) {
    }
    fenced(action);
    atomic_and(lock[0], ~4);
}

void by_ticket(const View<int>& lock, const Action& action) {
    const Var<int> ticket = atomic_add(lock[0], 1);
    $while (atomic_load(lock[1]) != ticket) {
    }
    fenced(action);
    atomic_add(lock[1], 1);
}

void by_backing_off(const View<int>& lock, const Action& action) {
    Var<int> delay = 1;
    $while (atomic_exchange(lock[0], 1) != 0) {
        for (auto pause : range(delay)) atomic_add(lock[1], pause);
        delay = min(2 * delay, 8);
    }
    fenced(action);
    atomic_store(lock[0], 0);
}

void by_flag(const View<int>& lock, const Action& action) {
    Var<bool> done;
    $while (!done) {
        $if (atomic_compare_exchange(lock[0], 0, 1) == 0) {
            fenced(action);
            atomic_store(lock[0], 0);
            done = true;
        }
    }
}

void by_polling_now_and_then(const View<int>& lock, const Action& action) {
    const Var<int> ticket = atomic_add(lock[0], 1);
    Var<std::int64_t> turns;
    $while (true) {
        ++turns;
        $assert(turns < std::int64_t{1} << 50);
        $if (turns % 4 == 0) {
            $if (atomic_load(lock[1]) == ticket) $break;
        }
    }
    fenced(action);
    atomic_store(lock[1], ticket + 1);
}

constexpr std::array<Lock, 7> locks{
    by_polling_now_and_then, by_compare_exchange, by_looking_first, by_bit, by_ticket, by_backing_off, by_flag};

} // namespace

TEST_CASE("items take a lock in turn") {
    for (std::size_t kind = 0; kind < locks.size(); ++kind) {
        CAPTURE(kind);
        const Array<int> lock(2);
        const Array<int> total(1);
        const auto body = [&](Index i) { locks[kind](lock, [&] { total[0] += i; }); };
        if (runs([&] { launch(count, body); })) CHECK(total.read(0) == count * (count - 1) / 2);
    }
}

TEST_CASE("the threads of a block take a lock in shared memory, and loop under it") {
    const Array<int> terms(std::vector{3, 1, -1});
    for (std::size_t kind = 0; kind < locks.size(); ++kind) {
        CAPTURE(kind);
        const Array<int> totals(blocks);
        const auto body = [&] {
            const auto cells = shared<int>(3);
            $if (thread_idx().x < 3 && thread_idx().y == 0) cells[thread_idx().x] = 0;
            sync_threads();
            locks[kind](cells, [&] {
                for (auto k : range(terms[0])) cells[2] += terms[k];
            });
            sync_threads();
            $if (thread_idx().x == 0 && thread_idx().y == 0) totals[block_idx().x] = cells[2];
        };
        if (runs([&] { launch(Grid{.blocks = {blocks}, .threads = {10, 7}}, body); })) {
            CHECK(totals.to_vector() == std::vector(blocks, 3 * threads));
        }
    }
}

TEST_CASE("a lock is taken in each turn of a loop, and one of several is searched for") {
    const Array<int> held(3);
    const Array<int> totals(3);
    const auto body = [&](Index i) {
        for (auto turn : range(i % 3 + 1)) {
            Index slot = turn;
            $while (atomic_compare_exchange(held[slot], 0, 1) != 0) slot = (slot + 1) % 3;
            fenced([&] { totals[slot] += 1; });
            atomic_store(held[slot], 0);
        }
    };
    if (runs([&] { launch(count, body); })) CHECK(totals.read(0) + totals.read(1) + totals.read(2) == 2 * count);
}

TEST_CASE("threads that take a lock also vote, shuffle and sum") {
    const Array<int> lock(2);
    const Array<std::int64_t> total(1);
    const auto body = [&] {
        $if (thread_idx().x == 1) $exit;
        const Var<int> odd = popcount(ballot(lane_id() % 2 == 1));
        const Index own = block_sum(Index(1)) + shuffle_xor(cast<double>(lane_id()), 2) + odd;
        by_compare_exchange(lock, [&] { total[0] += own; });
    };
    std::int64_t expected = 0;
    for (int thread = 0; thread < threads; ++thread) {
        const int partner = (thread ^ 2) == 1 || (thread ^ 2) >= threads ? thread : thread ^ 2;
        if (thread != 1) expected += (threads - 1) + (partner % 32) + (thread < 32 ? 15 : thread < 64 ? 16 : 3);
    }
    if (runs([&] { launch(grid, body); })) CHECK(total.read(0) == blocks * expected);
}

TEST_CASE("lanes meet right after the store that frees their lock") {
    using Meeting = Var<int> (*)(const Var<int>& one);
    const std::array<Meeting, 4> meetings{
        [](const Var<int>&) { return cast<int>(warp_any(Var<bool>(true))); },
        [](const Var<int>& one) { return cast<int>(warp_all(one > 0)); },
        [](const Var<int>& one) { return shuffle(one, 3); },
        [](const Var<int>& one) { return shuffle_xor(one, 1); },
    };
    const Array<int> ones(std::vector(256, 1));
    for (std::size_t kind = 0; kind < meetings.size(); ++kind) {
        CAPTURE(kind);
        const Array<int> lock(1);
        const Array<int> total(1);
        const Array<int> seen(256);
        const auto body = [&] {
            const Var<int> own = (32 * thread_idx().y) + thread_idx().x;
            const Var<int> one = ones[own];
            $while (atomic_compare_exchange(lock[0], 0, 1) != 0) {
            }
            fenced([&] { total[0] += one; });
            atomic_store(lock[0], 0);
            seen[own] = meetings[kind](one);
        };
        if (!runs([&] { launch(Grid{.blocks = {1}, .threads = {32, 8}}, body); })) continue;
        CHECK(total.read(0) == 256);
        CHECK(seen.to_vector() == ones.to_vector());
    }
}

TEST_CASE("a warp holds a lock while its lanes meet, and they take another") {
    const Array<int> outer(1);
    const Array<int> inner(2);
    const Array<int> total(1);
    const auto body = [&] {
        $while (lane_id() == 0 && [&] { return atomic_exchange(outer[0], 1) != 0; }) {
        }
        sync_warp();
        by_ticket(inner, [&] { total[0] += 1; });
        sync_warp();
        $if (lane_id() == 0) atomic_store(outer[0], 0);
    };
    if (runs([&] { launch(grid, body); }, true)) CHECK(total.read(0) == count);
}

TEST_CASE("an item waits for the flag of the one before it") {
    const Array<int> ready(count);
    const Array<int> sums(count);
    const auto body = [&](Index row, Index column) {
        const Index i = (row * threads) + column;
        Var<int> before;
        $if (i > 0) {
            $while (atomic_load(ready[i - 1]) == 0) {
            }
            fence();
            before = sums[i - 1];
        }
        sums[i] = before + 1;
        fence();
        atomic_store(ready[i], 1);
    };
    if (runs([&] { launch({blocks, threads}, body); })) CHECK(sums.read(count - 1) == count);
}

TEST_CASE("every device lets one thread of each block take a lock") {
    const Array<int> lock(2);
    const Array<int> total(1);
    launch(grid, [&] {
        const Var<int> sum = block_sum(thread_idx().x);
        $if (thread_idx().x == 0) by_compare_exchange(lock, [&] { total[0] += sum; });
    });
    CHECK(total.read(0) == count * (threads - 1) / 2);
}

TEST_CASE("every device runs loops that take no lock, whatever is written after them") {
    const Array<int> cells(5);
    const Array<int> table(2 * count);
    const Array<float> largest(1);
    launch(count, [&](Index i) {
        Var<int> seen = atomic_load(cells[0]);
        Var<int> assumed = seen + 1;
        $while (seen != assumed) {
            assumed = seen;
            seen = atomic_compare_exchange(cells[0], assumed, assumed + 2);
        }
        atomic_add(cells[0], 1);

        Var<int> bits = atomic_load(cells[4]);
        Var<int> is_set;
        $while (is_set == 0) {
            const Var<int> found = atomic_compare_exchange(cells[4], bits, bits | 1);
            is_set = found == bits;
            bits = found;
        }
        atomic_or(cells[4], 2);

        Var<float> old = atomic_load(largest[0]);
        $while (old < cast<float>(i)) {
            const Var<float> found = atomic_compare_exchange(largest[0], old, cast<float>(i));
            $if (found == old) $break;
            old = found;
        }
        atomic_max(largest[0], 1.0F);

        Index slot = i % 7;
        $while (atomic_compare_exchange(table[slot], 0, 1) != 0) slot = (slot + 1) % table.size();
        atomic_add(table[slot], 1);

        for (auto step : range(i)) {
            $if (atomic_load(cells[1]) > step) $break;
        }
        atomic_store(cells[1], 1);

        for (int round = 0; round < 2; ++round) {
            $while (atomic_add(cells[2], 1) < 500) atomic_add(cells[3], 1);
        }
    });
    CHECK(cells.to_vector() == std::vector{3 * count, 1, 500 + (2 * count), 500, 3});
    CHECK(largest.read(0) == count - 1);
    const std::vector<int> slots = table.to_vector();
    CHECK(std::count(slots.begin(), slots.end(), 2) == count);
}
