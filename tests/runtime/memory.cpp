// What the pool keeps, and which views share bytes.

#include "runtime/src/memory/layout.hpp"
#include "tests/support/support.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <random>
#include <set>

using namespace lambent;
using namespace lambent::test;

namespace {

constexpr std::int64_t mebibyte = 1 << 20;

std::int64_t resident_bytes() {
    std::int64_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    return pages * sysconf(_SC_PAGESIZE);
}

std::set<std::int64_t> bytes_of(const detail::Layout& layout) {
    std::set<std::int64_t> bytes;
    for (std::int64_t element = 0; element < detail::element_count(layout); ++element) {
        std::int64_t first = layout.offset, rest = element;
        for (int axis = 0; axis < layout.rank; rest /= layout.shape[axis++])
            first += rest % layout.shape[axis] * layout.strides[axis] * layout.element_bytes;
        for (int byte = 0; byte < layout.element_bytes; ++byte) bytes.insert(first + byte);
    }
    return bytes;
}

} // namespace

TEST_CASE("arrays on the host take little more than their size") {
#ifdef __SANITIZE_THREAD__
    MESSAGE("skipped: the sanitizer's shadow memory is resident too");
    return;
#endif
    const Device cpu("cpu");
    const auto growth = [&](const std::function<void()>& action) {
        Array<char>(8 * mebibyte, cpu).read(0);
        cpu.trim();
        const std::int64_t before = resident_bytes();
        action();
        cpu.wait();
        return resident_bytes() - before;
    };
    std::vector<Array<char>> arrays;
    CHECK(growth([&] {
              while (arrays.size() < 50) arrays.emplace_back(2 * mebibyte, cpu);
          }) < 110 * mebibyte);
    arrays.clear();
    CHECK(growth([&] {
              for (std::int64_t size = 70; size <= 130; size += 10) Array<char>(size * mebibyte, cpu).read(0);
          }) < 260 * mebibyte);
    cpu.trim();
}

TEST_CASE("a loop over arrays of several sizes calls no driver") {
    const auto round = [] {
        for (const std::int64_t size : {70, 80, 90, 100, 3}) Array<char>(uninitialized, size * mebibyte);
    };
    round(), round();
    const std::int64_t allocations = stats().allocations;
    round(), round();
    CHECK(stats().allocations == allocations);
    Device::preferred().trim();
}

TEST_CASE("two views share bytes exactly when a list of their bytes says so") {
    std::mt19937 random(5);
    const auto between = [&](int lowest, int highest) {
        return std::uniform_int_distribution(lowest, highest)(random);
    };
    const auto any_view = [&] {
        detail::Layout layout{between(0, 40), between(1, 3), 1 << between(0, 3)};
        for (int axis = 0; axis < layout.rank; ++axis) {
            layout.shape[axis] = between(0, 4);
            layout.strides[axis] = between(-9, 9);
        }
        return layout;
    };
    int wrong = 0, shared_cases = 0;
    for (int round = 0; round < 3000; ++round) {
        const detail::Layout a = any_view(), b = any_view();
        const std::set<std::int64_t> first = bytes_of(a);
        const bool expected = std::ranges::any_of(bytes_of(b), [&](std::int64_t byte) { return first.contains(byte); });
        wrong += detail::share_bytes(a, b) != expected ? 1 : 0;
        shared_cases += expected ? 1 : 0;
    }
    CHECK(wrong == 0);
    CHECK(shared_cases > 300);
}
