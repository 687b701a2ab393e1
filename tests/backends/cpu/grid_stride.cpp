// Which grid-stride loops get more blocks than their launches have, and that their results stay the same.

#include "backends/src/cpu/entry.hpp"
#include "runtime/src/launch/programs.hpp"

#include <lambent/lambent.hpp>

#include <doctest/doctest.h>

using namespace lambent;

namespace {

constexpr int size = 1000;

/// Runs `body(a, count)` on `cpu` and on `check`, for several counts, and says whether `cpu` spreads it.
bool is_spread(const auto& body) {
    static bool spreads;
    bool always = true;
    detail::on_load = [](const jit::Executable& kernel) {
        const auto has = [&](const char* name) { return kernel.figures.contains(name) && kernel.figure(name) != 0; };
        spreads = has(backends::cpu::figure::shared_rounds) || has(backends::cpu::figure::rounds_parameter);
    };
    for (const int count : {size - 1, 65, 640, 1, 0, -3}) {
        const auto run = [&](const char* device) {
            const Array<int> a(size, Device(device));
            a.assign(iota<int>(size, a.device()));
            launch(Grid{{2}, {32}}, [&] { body(a, count); });
            return a.to_vector();
        };
        const std::vector<int> expected = run("check");
        CHECK(run("cpu") == expected);
        always &= spreads || count != size - 1;
    }
    detail::on_load = nullptr;
    return always;
}

auto strides(const auto& count) { return range(global_idx().x, count, grid_dim().x * block_dim().x); }

} // namespace

TEST_CASE("a grid-stride loop is spread if its rounds share nothing") {
    CHECK(is_spread([](const auto& a, const int& count) {
        for (auto i : strides(count)) a[i] += 3 * i;
    }));
    CHECK(is_spread([](const auto& a, const int& count) {
        for (auto i : strides(count)) atomic_add(a[i % 7], i);
    }));
    CHECK(is_spread([](const auto& a, const int&) {
        Var<int> i = global_idx().x;
        $while (i < size) {
            a[i] *= 2;
            i += block_dim().x * grid_dim().x;
        }
    }));
}

TEST_CASE("a loop that could tell how many blocks there are is not spread") {
    CHECK(!is_spread([](const auto& a, const int& count) {
        for (auto i : strides(count)) a[i] = block_idx().x;
    }));
    CHECK(!is_spread([](const auto& a, const int& count) {
        for (auto i : strides(count)) a[i % 64] += i;
    }));
    CHECK(!is_spread([](const auto& a, const int& count) {
        for (auto i : strides(count - 64)) a[i + 64] += a[i];
    }));
    CHECK(!is_spread([](const auto& a, const int& count) {
        Var<int> rounds;
        for (auto i : strides(count)) a[i] = ++rounds;
    }));
    CHECK(!is_spread([](const auto& a, const int& count) {
        for (auto i : strides(count)) {
            $if (a[i] == 70) $break;
            a[i] = 0;
        }
    }));
    CHECK(!is_spread([](const auto& a, const int& count) {
        for (auto i : range(global_idx().x, count, 2 * grid_dim().x * block_dim().x)) a[i] = 0;
    }));
    CHECK(!is_spread([](const auto& a, const int& count) {
        atomic_add(a[0], 1);
        for (auto i : strides(count)) atomic_add(a[i], 1);
    }));
}
