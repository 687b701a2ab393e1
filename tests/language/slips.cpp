// Mistakes that every device must refuse, because each would give a wrong value or a crash.

#include "tests/support/support.hpp"

#include <cstring>
#include <thread>

using namespace lambent;
using namespace lambent::test;
using std::vector;

namespace {

std::string trace_error(const std::function<void(Index)>& body) {
    return message_of<TraceError>([&] { launch(4, body); });
}

std::string grid_error(const std::function<void()>& body) {
    return message_of<TraceError>([&] { launch(Grid{}, body); });
}

Var<int> factorial_by_select(const Var<int>& n, int depth = 1 << 30) {
    return depth == 0 ? n : select(n <= 1, 1, n * factorial_by_select(n - 1, depth - 1));
}

struct Padded {
    std::int8_t tag;
    double weight;
};
LAMBENT_STRUCT(Padded, tag, weight);

Var<int> factorial(const Var<int>& n) {
    Var<int> result = 1;
    $if (n > 1) result = n * factorial(n - 1);
    return result;
}

} // namespace

TEST_CASE("a plain continue inside $if") {
    const Array<int> a(vector{1, -2, 4, -8}), out(4);
    const std::string message = trace_error([&](Index i) {
        Var<int> skipped, total;
        for (auto j : range(4)) {
            $if (a[j] < 0) {
                skipped += 1;
                continue;
            }
            total += a[j];
        }
        out[i] = total;
    });
    CHECK_HAS(message, line(-6) + ": a plain `continue` inside $if");
    CHECK_HAS(message, "$continue");
}

TEST_CASE("a host variable changed in a traced block") {
    const Array<int> a(4);
    const auto is_refused = [](const std::string& message) { CHECK_HAS(message, "a host variable is changed"); };
    is_refused(trace_error([&](Index i) {
        int count = 0;
        $if (i > 1) ++count, a[i] = 9;
        a[i] = count;
    }));
    is_refused(trace_error([&](Index i) {
        int sign = 1;
        for (auto j : range(i)) a[i] += (sign = -sign) * j;
    }));
    is_refused(trace_error([&](Index i) {
        const std::array<Index, 2> choices{i, -i};
        std::size_t chosen = 0;
        $if (i > 1) chosen = 1, a[i] = 9;
        a[i] = choices[chosen];
    }));
    const Kernel alternate([](Index i, View<int> first, View<int> second) {
        const std::array views{first, second};
        std::size_t side = 0;
        for (auto j : range(i)) views[side ^= 1][i] += 1;
    });
    is_refused(message_of<TraceError>([&] { alternate(4, a, a); }));
    CHECK(a.to_vector() == vector{0, 0, 0, 0});
}

TEST_CASE("a host index that flips between two views in a loop") {
    const Array<int> out(4);
    const auto ping_pong = [&](const std::function<std::array<View<int>, 2>()>& make) {
        return grid_error([&] {
            const std::array views = make();
            views[0][0] = 1;
            std::size_t side = 0;
            for (auto step : range(4)) {
                views[1 - side][0] = views[side][0] + 1;
                side = 1 - side;
            }
            out[0] = views[0][0];
        });
    };
    CHECK_HAS(ping_pong([] { return std::array{shared<int>(1), shared<int>(1)}; }), "host variable");
    CHECK_HAS(ping_pong([] { return std::array{local<int>(1), local<int>(1)}; }), "host variable");
    CHECK_HAS(ping_pong([] {
                  const auto both = local<int>(2, 1);
                  return std::array{both.row(0), both.row(1)};
              }),
              "host variable");
    CHECK_HAS(ping_pong([&] { return std::array<View<int>, 2>{out.slice({0, 1}), out.slice({0, 4, 2})}; }),
              "host variable");
}

TEST_CASE("the padding of a constant table is no host variable") {
    const Array<double> out(2);
    int litter = 0;
    launch(2, [&](Index i) {
        std::array<Padded, 3> table;
        std::memset(table.data(), ++litter, sizeof(table));
        for (Padded& entry : table) entry.tag = 1, entry.weight = 2.5;
        for (auto j : range(i + 1)) out[i] += constant(table)[j].weight + constant(table)[j].tag;
    });
    CHECK(out.to_vector() == vector{3.5, 7.0});
}

TEST_CASE("an atomic operation in an operand that is not needed") {
    const Array<int> n(1), out(4);
    bool wanted = false;
    const auto after_and = [&](Index i) {
        $if (wanted && atomic_add(n[0], 1) < 2) out[i] = 1;
    };
    CHECK_HAS(trace_error(after_and), line(-2) + ": this atomic_add would run");
    CHECK_HAS(trace_error([&](Index i) { out[i] = !wanted || atomic_add(n[0], 1) < 2; }), "make that operand a lambda");
    CHECK_HAS(trace_error([&](Index i) { out[i] = select(i < 2, atomic_add(n[0], 1) + 1, 0); }), "would run");
    CHECK_HAS(trace_error([&](Index i) { out[i] = wanted && !atomic_exchange(n[0], 1); }), "would run");
    CHECK_HAS(trace_error([&](Index i) { out[i] = wanted && (atomic_add(n[0], 1) < 2 || i > 0); }), "would run");
    CHECK_HAS(trace_error([&](Index i) { out[i] = select(i < 2, out[atomic_add(n[0], 1)], 0); }), "would run");
    CHECK_HAS(trace_error([&](Index i) { out[i] = select(i < 2, cast<float>(abs(-atomic_add(n[0], 1))), 0); }),
              "would run");
    launch(4, [&](Index i) { out[i] = wanted && [&] { return atomic_add(n[0], 1) < 2; }; });
    CHECK(n.read(0) == 0);

    wanted = true;
    launch(4, after_and);
    launch(4, [&](Index i) {
        const auto ticket = atomic_add(n[0], 1);
        out[i] = select(i < 2, ticket + 1, 0) + select(atomic_add(n[0], 1) < 2, 1, 0);
    });
    CHECK(n.read(0) == 12);
}

TEST_CASE("~ on conditions that C++ has made an int") {
    const Array<int> a(vector{-1, 1, 5, 0});
    CHECK_HAS(trace_error([&](Index i) { a[i] = ~((a[i] > 0) & (a[i] < 3)); }), "use ! to negate it");
    CHECK_HAS(message_of<TraceError>([&] { copy_if(a, ~((a > 0) | (a < -3))); }), "use ! to negate it");
    launch(4, [&](Index i) { a[i] = ~(a[i] & (i > 0)) + ~cast<int>(i > 2); });
    CHECK(a.to_vector() == vector{-2, -3, -3, -3});
}

TEST_CASE("print with more arguments than fields") {
    CHECK_HAS(trace_error([](Index i) { print("x = %f\n", cast<float>(i)); }), "not %d or %f");
    CHECK_HAS(trace_error([](Index i) { print("{}\n", i, i); }), line() + ": print cannot format 2 values");
    const std::string printed = output_of(stdout, [] {
        launch(1, [](Index i) { print("{1} {0} {1} 100%\n", i, i + 1); });
        Device::preferred().wait();
    });
    CHECK(printed == "1 0 1 100%\n");
}

TEST_CASE("a helper that calls itself under $if or select") {
    CHECK_HAS(trace_error([](Index i) { factorial_by_select(i); }), "a helper that calls itself");
    const auto recurse = [] { return trace_error([](Index i) { factorial(i); }); };
    CHECK_HAS(recurse(), "a helper that calls itself");
    std::string elsewhere;
    std::thread([&] { elsewhere = recurse(); }).join();
    CHECK_HAS(elsewhere, "slips.cpp");
}

TEST_CASE("an Array that is default-made or moved from") {
    const Array<int> out(4);
    Array<int> missing;
    const std::string plain = message_of<LaunchError>([&] { launch(4, [&](Index i) { out[i] = missing[i]; }); });
    CHECK_HAS(plain, line(-1) + " that is default-made or moved from");

    const Kernel write_some([](Index i, View<int> to) {
        $if (i > 1) to[i] = 1;
    });
    missing = Array<int>(4);
    write_some(4, missing);
    const Array<int> owner = std::move(missing);
    write_some(4, missing); // NOLINT(bugprone-use-after-move)
    CHECK_HAS(message_of<KernelError>([&] { out.device().wait(); }), "default-made or moved from");

    const Array<int> optional;
    launch(4, [&](Index i) { out[i] = select(optional.size() > 0, optional[i], 7); });
    CHECK(out.to_vector() == vector{7, 7, 7, 7});
}
