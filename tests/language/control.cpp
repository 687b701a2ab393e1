#include "tests/support/support.hpp"

#include <climits>

using namespace lambent;
using namespace lambent::test;

namespace {

constexpr int items = 70; // More than two of the widest packets, with a tail.

/// Runs `traced` for each item, and compares its result with `plain`'s.
void compare(const std::function<Var<int>(Var<int>)>& traced, int (*plain)(int)) {
    const Array<int> out(items);
    launch(items, [&](Index i) { out[i] = traced(cast<int>(i)); });
    std::vector<int> expected = ramp<int>(items);
    for (int& value : expected) value = plain(value);
    CHECK(out.to_vector() == expected);
}

Var<int> least_factor(Var<int> n) {
    $if (n < 2) $return(-1);
    for (auto d : range(2, n)) {
        $if (n % d == 0) $return(d);
    }
    return n;
}

} // namespace

TEST_CASE("branches, loops and the ways out of them") {
    const auto traced = [](Var<int> n) {
        Var<int> total;
        $for (Var<int> a = 0, a < n, a += 2) {
            Var<int> fresh;
            $if (a % 3 == 0) {
                $continue;
            } else $if (a % 5 == 0) {
                fresh += 100;
            } else {
                $while (true) {
                    $if (++fresh * fresh > a) $break;
                }
            }
            total += fresh;
            $if (total > 300) $break;
        }
        $if (items > 1) total *= 2;
        return total;
    };
    compare(traced, [](int n) {
        int total = 0;
        for (int a = 0; a < n && total <= 300; a += 2) {
            if (a % 3 == 0) continue;
            int fresh = a % 5 == 0 ? 100 : 1;
            while (fresh * fresh <= a) ++fresh;
            total += fresh;
        }
        return total * 2;
    });
}

TEST_CASE("a helper leaves early with $return") {
    compare([](Var<int> n) { return call(least_factor, n) + (100 * call(least_factor, n + 1)); },
            [](int n) {
                const auto plain = [](int of) {
                    int d = 2;
                    while (d < of && of % d != 0) ++d;
                    return of < 2 ? -1 : d;
                };
                return plain(n) + (100 * plain(n + 1));
            });
}

TEST_CASE("ranges count up and down, and never wrap round") {
    const auto traced = [](Var<int> n) {
        Var<int> total;
        for (auto j : range(n, -1, -3)) total += j;
        for (auto j : range(0, 20, select(n % 2 == 0, n + 1, -1))) total += 1000;
        for (auto j : range(INT_MAX - n, INT_MAX, 16)) total += 100000;
        for (auto j : range(std::uint8_t{250}, std::uint8_t{255}, 4)) total += j;
        Var<int> bound = 3;
        for (auto j : range(bound)) bound += 1;
        return total + bound;
    };
    compare(traced, [](int n) {
        int total = 250 + 254 + 6 + (100000 * ((n + 15) / 16));
        for (int j = n; j > -1; j -= 3) total += j;
        return total + (n % 2 == 0 ? 1000 * ((20 + n) / (n + 1)) : 0);
    });
}

TEST_CASE("$exit ends the item from inside a helper and a loop") {
    const Array<int> out(items);
    const auto count_up = [&](Index i) {
        for (auto j : range(10)) {
            $if (j == i) $exit;
            out[i] += 1;
        }
    };
    launch(items, [&](Index i) {
        call(count_up, i);
        out[i] += 100;
    });
    std::vector<int> expected(items, 110);
    std::iota(expected.begin(), expected.begin() + 10, 0);
    CHECK(out.to_vector() == expected);
}

TEST_CASE("conditions do not load what they do not need") {
    const Array<int> a(std::vector{5, 0, 7});
    const Array<int, 2> out({6, 5});
    const Array<int> calls(1);
    const auto is_odd = [&](const Index& i) {
        Var<bool> odd;
        $if (a[i] % 2 == 1) odd = true;
        return odd;
    };
    const auto body = [&](Index i) {
        out(i, 0) = i < 3 && a[i] > 0;
        out(i, 1) = i >= 3 || a[i] == 0;
        out(i, 2) = select(i > 0 && i < 4, a[i - 1], -1);
        out(i, 3) = i < 3 && is_odd(i);
        out(i, 4) = i % 2 == 0 && [&] { return atomic_add(calls[0], 1) >= 0; };
    };
    launch(6, body);
    CHECK(out.to_vector() == std::vector{1, 0, -1, 1, 1, /**/ 0, 1, 5,  0, 0, /**/ 1, 0, 0,  1, 1, //
                                         0, 1, 7,  0, 0, /**/ 0, 1, -1, 0, 1, /**/ 0, 1, -1, 0, 0});
    CHECK(calls.read(0) == 3);
}

TEST_CASE("a host bool on either side of && and ||") {
    const Array<int> a(std::vector{5}), out(2);
    for (const bool on : {false, true}) {
        const auto body = [&](Index i) {
            out[i] = (on && a[on ? 0 : 9] > i) + (2 * (i > 0 && on)) + (4 * (!on || a[on ? 0 : 9] < i)) +
                     (8 * (i > 0 || on));
        };
        launch(2, body);
        CHECK(out.to_vector() == (on ? std::vector{9, 11} : std::vector{4, 12}));
    }
}

TEST_CASE("elements are references, and copies are new variables") {
    const Array<int> a(ramp<int>(8));
    launch(1, [&](Index) {
        auto kept = a[0];
        a[0] = a[1];
        a[1] = kept;
        std::swap(a[2], a[3]);
        auto& alias = a[4];
        alias = 40;
        auto copy = a[5];
        Var<int> moved = std::move(copy);
        moved += 50;
        a[5] = moved + copy; // NOLINT(bugprone-use-after-move): a move is a copy
        a[6] = a[7]++;
    });
    CHECK(a.to_vector() == std::vector{1, 0, 3, 2, 40, 60, 7, 8});
}

TEST_CASE("a chain of 100,000 dependent operations") {
    // Vendors' compilers take minutes over a chain this long, so they get a shorter one.
    const int steps = runs_on("cpu") || runs_on("check") ? 50'000 : 2'000;
    const Array<std::uint32_t> a(std::vector<std::uint32_t>{1, 2});
    const auto chain = [&](auto x, const auto& y) {
        for (int step = 0; step < steps; ++step) x = (x * x) + y;
        return x;
    };
    launch(1, [&](Index) { a[0] = chain(a[0], Var<std::uint32_t>(a[1] + 1)); });
    CHECK(a.read(0) == chain(std::uint32_t{1}, std::uint32_t{3}));
}

TEST_CASE("print shows items in order, at the next wait") {
    const Array<float> x(std::vector{0.5F, 1.25F, -2.0F});
    const std::string shown = output_of(stdout, [&] {
        launch(3, [&](Index i) {
            print("{}: {:.3f} {} {:#x} {{%s\"\\}}", i, x[i], x[i] > 1, 255U);
            print(" {}\n", Var<Vec<int, 2>>{i, 7});
        });
        x.device().wait();
    });
    CHECK(shown == "0: 0.500 false 0xff {%s\"\\} (0, 7)\n1: 1.250 true 0xff {%s\"\\} (1, 7)\n"
                   "2: -2.000 false 0xff {%s\"\\} (2, 7)\n");
}

TEST_CASE("a failed $assert ends its item, and the next wait throws once") {
    const Array<int> a(4);
    const auto body = [&](Index i) {
        $assert(i != 2);
        a[i] = 1;
    };
    launch(4, body, {.name = "fill"});
    const std::string message = message_of<KernelError>([&] { a.device().wait(); });
    CHECK_HAS(message, "$assert(i != 2) failed");
    CHECK_HAS(message, "kernel \"fill\" at " + line(-6));
    CHECK_HAS(message, "item 2");
    CHECK(a.to_vector() == std::vector{1, 1, 0, 1});
}

TEST_CASE("a bounds check skips the store, and names the line, the index and the shape") {
    const Array<int, 2> m({2, 3});
    launch(3, [&](Index i) { m(i, i) = 1, m(0, i) += 2; }, {.name = "blur"});
    const std::string at = line(-1);
    CHECK(message_of<KernelError>([&] { m.to_vector(); }) ==
          "lambent: out-of-bounds write in kernel \"blur\" at " + at +
              "\n  index (2, 2) in an array of shape (2, 3), by item 2");
    CHECK(m.to_vector() == std::vector{3, 2, 2, 0, 1, 0});
}
