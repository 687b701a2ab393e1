#include "tests/support/support.hpp"

#include <atomic>
#include <cstdlib>
#include <thread>

using namespace lambent;
using namespace lambent::test;

namespace {

std::int64_t compiles_of(const std::function<void()>& action) {
    const Stats before = stats();
    action();
    return stats().compiles - before.compiles + stats().disk_hits - before.disk_hits;
}

} // namespace

TEST_CASE("a capture that changes on every launch costs two compiles") {
    const Array<double> total(1);
    const auto steps = [&] {
        for (int step = 1; step <= 1000; ++step) {
            const double dt = step * 0.25;
            launch(1, [&](Index i) { total[i] += dt * 4; });
        }
    };
    CHECK(compiles_of(steps) == 2);
    CHECK(total.read(0) == 500500);
}

TEST_CASE("however its numbers change, one shape of trace costs at most four compiles") {
    const Array<int> out(1);
    std::array<int, 6> n{};
    const auto changes = [&] {
        for (int& changed : n) {
            changed = 1;
            launch(1,
                   [&](Index i) { out[i] = (((out[i] * 3) + n[0]) ^ n[1]) + n[2] - n[3] + (n[4] * 5) + (n[5] * 7); });
        }
    };
    CHECK(compiles_of(changes) <= 4);
    CHECK(out.read(0) == 515);
}

TEST_CASE("better alignment costs no compile where the code would gain nothing by it") {
    const Array<int> all(ramp<int>(40));
    const auto triple = [&](int first) {
        const Array<int> part = all.slice({first, first + 8});
        return compiles_of([&] { launch(8, [&](Index i) { part[i] *= 3; }); });
    };
    CHECK(triple(1) == 1);
    const bool is_left_to_a_driver = runs_on("opencl") && !Device::preferred().info().is_gpu;
    CHECK(triple(16) == (is_left_to_a_driver || std::getenv("LAMBENT_CUDA_PACKETS") != nullptr ? 1 : 0));
    CHECK(all.read(8) == 24);
    CHECK(all.read(23) == 69);
}

TEST_CASE("extents and arrays are always parameters") {
    const auto sizes = [] {
        for (const int size : {64, 640, 6400}) {
            const Array<std::int16_t> a(size);
            launch(size, [&](Index i) { a[i] = i * 3; });
            CHECK(a.read(-1) == (size - 1) * 3);
        }
    };
    CHECK(compiles_of(sizes) == 1);
}

TEST_CASE("every item of a long, thin extent runs once") {
    const Kernel count([](Index y, Index x, View<std::uint8_t, 2> out) { out(y, x) += 1; });
    for (const Shape<2>& shape : {Shape<2>(100'000, 3), Shape<2>(3, 100'000)}) {
        const Array<std::uint8_t, 2> m(shape);
        count(shape, m);
        CHECK(m.to_vector() == std::vector<std::uint8_t>(300'000, 1));
    }
}

TEST_CASE("six axes, the last fastest") {
    const Array<int, 6> a({2, 3, 1, 2, 2, 5});
    launch(a.shape(), [&](Index i, Index j, Index k, Index l, Index m, Index n) {
        a(i, j, k, l, m, n) += (i * 60) + (j * 20) + (l * 10) + (m * 5) + n;
    });
    CHECK(a.to_vector() == ramp<int>(120));
}

TEST_CASE("an extent of 0 runs nothing") {
    const Array<int> a(std::vector{1}), empty(0);
    const std::int64_t launches = stats().launches;
    launch(0, [&](Index i) { a[0] = empty[i]; });
    launch({4, 0}, [&](Index, Index) { a[0] = 2; });
    launch(Grid{.blocks = {0}, .threads = {32}}, [&] { a[0] = 3; });
    CHECK(stats().launches == launches);
    CHECK(a.read(0) == 1);
}

TEST_CASE("a launch past a limit is refused, with the limit") {
    const DeviceInfo& info = Device::preferred().info();
    const auto error = message_of<LaunchError>;
    const std::string negative = error([] { launch(-1, [](Index) {}); });
    CHECK_HAS(negative, "the kernel launched at " + line(-1) + " needs sizes of 0 or more, and got an extent of -1");
    CHECK_HAS(error([] { launch({1LL << 40, 1LL << 40}, [](Index, Index) {}); }), "fewer than 2^63 items");
    CHECK_HAS(error([] { launch(Grid{.threads = {0}}, [] {}); }), "at least one thread");
    CHECK_HAS(error([&] { launch(Grid{.threads = {info.max_block_threads, 2}}, [] {}); }),
              "at most " + std::to_string(info.max_block_threads) + " threads in a block");
    CHECK_HAS(error([] { launch(Grid{}, [] { shared<int>(1LL << 30)[0] = 1; }); }),
              "at most " + std::to_string(info.max_shared_bytes));
    CHECK_HAS(error([] { launch(1, [](Index i) { local<int>(1LL << 30)[i] = 1; }); }),
              "at most " + std::to_string(info.max_local_bytes));
}

TEST_CASE("100 KiB of shared memory") {
    constexpr int words = 25 * 1024;
    const Array<int> out(2);
    const auto run = [&] {
        launch(Grid{.threads = {2}}, [&] {
            const auto t = thread_idx().x;
            const auto big = shared<int>(words);
            big[t * (words - 1)] = t + 5;
            sync_threads();
            out[t] = big[(1 - t) * (words - 1)];
        });
    };
    if (runs_on("opencl") && out.device().info().max_shared_bytes < 4 * words) {
        CHECK_THROWS_AS(run(), LaunchError);
    } else {
        run();
        CHECK(out.to_vector() == std::vector{6, 5});
    }
}

TEST_CASE("600 arrays in one kernel") {
    std::vector<Array<int>> arrays;
    arrays.reserve(600);
    for (int index = 0; index < 600; ++index) arrays.emplace_back(std::vector{index});
    const Array<int> total(1);
    const std::string refusal = message_of<LaunchError>([&] {
        launch(1, [&](Index i) {
            Var<int> sum;
            for (const Array<int>& array : arrays) sum += array[i];
            total[i] = sum;
        });
    });
    if (runs_on("opencl") && refusal.starts_with("lambent:"))
        CHECK_HAS(refusal, "at most");
    else
        CHECK(total.read(0) == 599 * 300);
}

TEST_CASE("eight threads that launch one new kernel compile it once") {
    const Array<std::int64_t, 2> out({8, 16});
    const auto race = [&] {
        std::vector<std::jthread> threads;
        threads.reserve(8);
        for (int index = 0; index < 8; ++index) {
            threads.emplace_back([row = out.row(index)] {
                for (int round = 0; round < 20; ++round) launch(16, [&](Index i) { row[i] += 77; });
            });
        }
    };
    CHECK(compiles_of(race) == 1);
    CHECK(out.to_vector() == std::vector<std::int64_t>(128, 77 * 20));
}

TEST_CASE("a compile does not hold up the launches of another kernel") {
    const Device device("cpu"); // Another's driver may have a lock of its own.
    const Array<float> slow(1, device), quick(1, device);
    const auto step = [&] { launch(1, [&](Index i) { quick[i] += 1; }); };
    step();
    const std::int64_t compiles = stats().compiles;
    std::atomic<bool> traced = false;
    const std::jthread compiler([&] {
        launch(1, [&](Index i) {
            for (int k = 0; k < 300; ++k) slow[i] = exp(slow[i] - 2);
            traced = true;
        });
    });
    while (!traced) std::this_thread::yield();
    // Behind a lock, the first of these would wait until the compile was over.
    int overtakers = 0;
    for (; stats().compiles == compiles; ++overtakers) {
        std::this_thread::sleep_for(std::chrono::microseconds(200));
        step();
    }
    CHECK(overtakers > 2);
}

TEST_CASE("devices are found by name, as people type it") {
    CHECK(Device(" CPU:0 ") == Device("cpu"));
    CHECK(Device("Check").name() == "check");
    const std::string message = message_of<DeviceError>([] { Device("gpu"); });
    CHECK_HAS(message, "there is no device \"gpu\"");
    CHECK_HAS(message, "the devices here are: cpu");
    CHECK_THROWS_AS(Device("cpu:1"), DeviceError);
    CHECK_THROWS_AS(Device("cpu:"), DeviceError);
}

TEST_CASE("two bare numbers in a Grid are its blocks and its threads") {
    const Array<int> seen(2);
    launch(Grid{3, 64}, [&] {
        seen[0] = grid_dim().x;
        seen[1] = block_dim().x;
    });
    CHECK(seen.to_vector() == std::vector{3, 64});
}
