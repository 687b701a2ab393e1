#include "backends/src/check/driver/allocations.hpp"
#include "backends/src/check/driver/ordering.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <map>
#include <random>

using namespace lambent::backends::check;

TEST_CASE("a vector clock agrees with a plain map") {
    std::mt19937_64 random(1);
    std::array<std::uint64_t, 64> keys{};
    for (std::uint64_t& key : keys) key = random() >> (random() % 64);
    std::array<VectorClock, 8> clocks;
    std::array<std::map<std::uint64_t, std::uint32_t>, 8> maps;

    for (std::uint32_t step = 1; step < 2000; ++step) {
        const std::size_t to = random() % 8;
        const std::size_t from = random() % 8;
        if (step % 4 == 0) {
            clocks[to].join(clocks[from]);
            for (const auto& [key, time] : maps[from]) maps[to][key] = std::max(maps[to][key], time);
        } else if (step % 23 == 0) {
            clocks[to] = {};
            maps[to] = {};
        } else {
            const std::uint64_t key = keys[random() % keys.size()];
            const auto time = static_cast<std::uint32_t>(random() % step);
            clocks[to].raise(key, time);
            maps[to][key] = std::max(maps[to][key], time);
        }
        REQUIRE(std::ranges::all_of(keys, [&](std::uint64_t key) { return clocks[to][key] == maps[to][key]; }));
    }
}

TEST_CASE("written bytes agree with a plain table") {
    constexpr std::int64_t half = 10000;
    std::mt19937 random(1);
    WrittenBytes written(2 * half, false);
    std::vector<char> table(2 * half);

    for (int step = 0; step < 300; ++step) {
        const std::int64_t bytes = random() % (step % 2 == 0 ? 20 : half);
        const std::int64_t side = random() % 2 * half;
        const std::int64_t to = side + (random() % (half - bytes));
        const std::int64_t from = half - side + (random() % (half - bytes));
        if (step % 3 == 0) {
            written.copy(to, written, from, bytes);
            std::copy_n(table.begin() + from, bytes, table.begin() + to);
        } else {
            const bool value = random() % 2 == 0;
            written.set(to, bytes, value);
            std::fill_n(table.begin() + to, bytes, value);
        }
        bool same = written.all(from, bytes) == (std::count(&table[from], &table[from + bytes], 1) == bytes);
        for (std::int64_t byte = 0; byte < 2 * half; ++byte) same = same && written.all(byte, 1) == (table[byte] == 1);
        REQUIRE(same);
    }
}
