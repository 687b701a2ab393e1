// Mistakes that are found while a kernel is traced. None depends on the device.

#include "tests/support/support.hpp"

#include <optional>
#include <thread>

using namespace lambent;
using namespace lambent::test;

namespace {

Device referee() { return Device("check"); }

std::string trace_error(const std::function<void(Index)>& body) {
    return message_of<TraceError>([&] { referee().queue().launch(4, body); });
}

} // namespace

TEST_CASE("a plain return or break out of a traced block") {
    const std::string returned = trace_error([](Index i) {
        $if (i >= 2) return;
    });
    const std::string at = line(-2);
    CHECK(returned == "lambent: at " + at +
                          ": a plain `break`, `return`, `goto` or exception leaves this traced block, and the device "
                          "cannot follow it. Use $break to leave a loop, $exit to end the item, or $return in a helper "
                          "that is run by call()");
    CHECK_HAS(trace_error([](Index i) {
                  $while (i < 2) break;
              }),
              "Use $break");
    CHECK_HAS(trace_error([](Index i) {
                  for (auto j : range(i)) break;
              }),
              "Use $break");
    CHECK_HAS(trace_error([](Index i) {
                  $for (Var<int> j = 0, j < i, ++j) return;
              }),
              "Use $break");
    CHECK_HAS(trace_error([](Index i) {
                  $while (i < 2)
                      $if (i == 1) break;
              }),
              "Use $break");
}

TEST_CASE("ways out that have nothing to leave") {
    CHECK_HAS(trace_error([](Index) { $return(); }), line() + ": $return needs a helper that is run by call(");
    CHECK_HAS(trace_error([](Index) { $break; }), line() + ": $break needs a loop on the device");
    CHECK_HAS(trace_error([](Index) { $continue; }), "$continue needs a loop on the device");
    CHECK_HAS(trace_error([](Index) {
                  $while (true) Var<int>{};
              }),
              "this loop never ends");
}

TEST_CASE("one $break reached twice from a plain loop") {
    const std::string message = trace_error([](Index i) {
        for (auto j : range(10)) {
            for (int k = 0; k < 2; ++k) {
                $if (j == i + k) $break;
            }
        }
    });
    CHECK_HAS(message, line(-4) + ": this $break is reached twice");
}

TEST_CASE("a Var outside its block or kernel") {
    std::optional<Var<int>> saved;
    const std::string late = trace_error([&](Index i) {
        $if (i > 0) saved.emplace(1);
        *saved += 1;
    });
    CHECK_HAS(late, "is used after its block has ended");

    referee().queue().launch(1, [&](Index) { saved.emplace(1); });
    CHECK_HAS(trace_error([&](Index i) { i += *saved; }), line() + ": this Var belongs to another kernel");
    CHECK_HAS(message_of<TraceError>([&] { *saved + 1; }), "can be used only inside a kernel");
}

TEST_CASE("the host's calls inside a kernel, and a kernel's outside") {
    const Array<int> a(4, referee());
    CHECK_HAS(message_of<TraceError>([&] { a[0]; }), "can be used only inside a kernel");
    CHECK_HAS(trace_error([&](Index) { a.to_vector(); }), "to_vector() runs on the host");
    CHECK_HAS(trace_error([&](Index) { a.read(0); }), "read() runs on the host");
    CHECK_HAS(trace_error([&](Index) { a.fill(1); }), "fill() runs on the host");
    CHECK_HAS(trace_error([&](Index) { referee().wait(); }), "runs on the host");
    CHECK_HAS(trace_error([&](Index) { launch(1, [](Index) {}); }), "launch() runs on the host");
    CHECK_HAS(trace_error([&](Index) { Array<int>(3, referee()); }), "Array() runs on the host");

    std::string elsewhere;
    referee().queue().launch(
        1, [&](Index i) { std::thread([&] { elsewhere = message_of<TraceError>([&] { a[i] = 1; }); }).join(); });
    CHECK_HAS(elsewhere, "on the thread that launches it");
}

TEST_CASE("a View assigned or swapped in a deeper block") {
    const Array<int> a(4, referee()), b(4, referee());
    const std::string assigned = trace_error([&](Index i) {
        View<int> view = a;
        $if (i > 0) view = b;
    });
    CHECK_HAS(assigned, line(-2));
    CHECK_HAS(assigned, "select");
    const std::string swapped = trace_error([&](Index i) {
        View<int> first = a, second = b;
        for (auto j : range(i)) std::swap(first, second);
    });
    CHECK_HAS(swapped, "select");
}

TEST_CASE("the counter of a range, and its step") {
    CHECK_HAS(trace_error([](Index i) {
                  for (auto j : range(i)) j += 1;
              }),
              "cannot be assigned to");
    CHECK_HAS(trace_error([](Index i) {
                  for (auto j : range(0, i, 0)) i += j;
              }),
              "cannot be 0");
    CHECK_HAS(trace_error([](Index i) {
                  for (auto j : range(9U, 0U, -1)) i += j;
              }),
              "needs signed bounds");
}

TEST_CASE("a side effect on the right of && or ||") {
    const Array<int> a(4, referee());
    CHECK_HAS(trace_error([&](Index i) { i > 0 && atomic_add(a[0], 1) > 0; }), "writes to memory");
    const std::string older = trace_error([&](Index i) {
        Var<int> count;
        i > 0 || ++count > 0;
    });
    CHECK_HAS(older, "writes to an older variable");
}

TEST_CASE("threads need a Grid") {
    const std::vector<std::function<void(Index)>> bodies{
        [](Index) { thread_idx(); },    [](Index) { sync_threads(); }, [](Index) { shared<int>(4); },
        [](Index i) { shuffle(i, 0); }, [](Index i) { block_sum(i); }, [](Index i) { ballot(i > 0); },
    };
    for (const auto& body : bodies) CHECK_HAS(trace_error(body), "needs a launch over a Grid");
}

TEST_CASE("a Kernel touches only its arguments") {
    const Array<int> a(4, referee()), b(4, referee());
    const Kernel kernel(frozen, [b](Index i, View<int> out) { out[i] = b[i]; });
    CHECK_HAS(message_of<TraceError>([&] { kernel(4, a); }), line(-1));
}

TEST_CASE("a bad format is found as it is traced") {
    CHECK_HAS(trace_error([](Index i) { print("{} {}\n", i); }), line());
    CHECK_HAS(trace_error([](Index i) { print("{:.3f}\n", i); }), line());
    CHECK_HAS(trace_error([](Index i) { print("{\n", i); }), line());
}

TEST_CASE("a lambda that throws halfway") {
    const Array<int> a(4, referee());
    const auto throwing = [&](Index i) {
        a[i] = 1;
        $if (i > 0) {
            for (auto j : range(i)) throw std::domain_error("mine");
        }
    };
    CHECK(message_of<std::domain_error>([&] { launch(4, throwing); }) == "mine");
    launch(4, [&](Index i) { a[i] += 2; });
    CHECK(a.to_vector() == std::vector{2, 2, 2, 2});
}

TEST_CASE("a host loop that unrolls without end") {
    const std::string message = trace_error([](Index i) {
        for (;;) i += 1;
    });
    CHECK_HAS(message, line(-2) + ": the kernel has passed the limit of 2097152 operations");
    CHECK_HAS(message, "range(n)");
}
