// An overrun gives one message on every device, never happens, and leaves the device usable.

#include "tests/support/support.hpp"

using namespace lambent;

namespace {

/// The kernel's failure, without the line of this file that it names, which must be `line`.
std::string failure(const auto& domain, const auto& body, int line) {
    try {
        launch(domain, body, {.name = "k"});
        Device::preferred().wait();
        return {};
    } catch (const KernelError& error) {
        std::string text = error.what();
        const std::string place = " at bounds.cpp:" + std::to_string(line) + '\n';
        if (const auto at = text.find(place); at != std::string::npos) text.replace(at, place.size(), "\n");
        return text;
    }
}

} // namespace

TEST_CASE("a write outside a slice is skipped, and the lowest item that fails is named") {
    const Array<int> whole(300);
    const auto part = whole.slice({100, 200});
    const int line = __LINE__ + 1;
    const auto fill = [&](Index i) { part[i] = 1; };
    CHECK(failure(100'000, fill, line) == "lambent: out-of-bounds write in kernel \"k\"\n"
                                          "  index 100 in an array of size 100, by item 100");
    std::vector<int> expected(300);
    std::fill_n(expected.begin() + 100, 100, 1);
    CHECK(whole.to_vector() == expected);
    CHECK(failure(100, fill, line) == "");
}

TEST_CASE("each axis is checked, although the element lies in the array") {
    const Array<float, 2> image({4, 6});
    const Array<float, 2> out({4, 6});
    const int line = __LINE__ + 1;
    const auto shift = [&](Index y, Index x) { out(y, x) = image(y, x - cast<int>(y == 2)); };
    CHECK(failure(std::array{4, 6}, shift, line) == "lambent: out-of-bounds read in kernel \"k\"\n"
                                                    "  index (2, -1) in an array of shape (4, 6), by item (2, 0)");
}

TEST_CASE("an index far outside any memory is caught, in an atomic operation too") {
    const Array<int> counts(4);
    const Array<std::int64_t> bins(std::vector<std::int64_t>{1, (std::int64_t{1} << 44) + 1, 1});
    const int line = __LINE__ + 1;
    const auto count = [&](Index i) { atomic_add(counts[bins[i]], 1); };
    CHECK(failure(3, count, line) == "lambent: out-of-bounds write in kernel \"k\"\n"
                                     "  index 17592186044417 in an array of size 4, by item 1");
    CHECK(counts.to_vector() == std::vector{0, 2, 0, 0});
}

TEST_CASE("an index that overflows its way out of bounds is caught") {
    const Array<int> a(std::vector{65536, 0});
    const auto stray = [&](Index) { a[a[0] * 32768] = 1; };
    CHECK_HAS(failure(1, stray, 0),
              test::runs_on("check") ? "65536 * 32768" : "index -2147483648 in an array of size 2");
}

TEST_CASE("a thread that overruns shared memory does not hold up the barrier") {
    const Array<int> out(40);
    const int line = __LINE__ + 4;
    const auto stage = [&] {
        const auto tile = shared<int>(36);
        const auto t = thread_idx().x + (8 * thread_idx().y);
        tile[t] = t;
        sync_threads();
        out[t] = tile[35 - t];
    };
    CHECK(failure(Grid{.blocks = {1}, .threads = {8, 5}}, stage, line) ==
          "lambent: out-of-bounds write in kernel \"k\"\n"
          "  index 36 in an array of size 36, by thread (4, 4) of block (0, 0)");
    CHECK(out.read(0) == 35);
}

TEST_CASE("a load that its condition rules out is not checked") {
    const Array<int> a(std::vector{1, 2, 3});
    const Array<int> out(5);
    const auto guarded = [&](Index i) { out[i] = select(i < 3, a[i], 7) + (i > 0 && i < 4 && a[i - 1] == 3); };
    CHECK(failure(5, guarded, 0) == "");
    CHECK(out.to_vector() == std::vector{1, 2, 3, 8, 7});
}

TEST_CASE("a Kernel's thousandth call is tested like its first") {
    const int line = __LINE__ + 1;
    const Kernel shift([](Index i, View<int> out, Var<int> by) { out[i + by] = by; });
    const Array<int> whole(1064);
    const auto part = whole.slice({0, 1062});
    for (int by = 0; by < 999; ++by) shift(64, part, by);
    CHECK(part.read(1061) == 998);
    shift(64, part, 999);
    const std::string message = test::message_of<KernelError>([&] { whole.read(0); });
    CHECK_HAS(message, "bounds.cpp:" + std::to_string(line));
    CHECK_HAS(message, "index 1062 in an array of size 1062, by item 63");
    CHECK(whole.read(1061) == 999);
    CHECK(whole.read(1062) == 0);
}

TEST_CASE("an overrun in a Graph is reported for the replay that makes it") {
    const Array<int> cursor(1), log(3);
    const Graph graph([&] {
        launch(2, [&](Index i) { atomic_add(log[cursor[0] * 0], cast<int>(i) * 0); });
        launch(1, [&](Index) { log[cursor[0]] = 5; });
        launch(1, [&](Index) { cursor[0] += 1; });
    });
    const std::string place = test::line(-3);
    const Queue other;
    for (int round = 0; round < 3; ++round) graph.replay();
    CHECK(log.to_vector() == std::vector{5, 5, 5});
    graph.replay();
    CHECK_HAS(test::message_of<KernelError>([&] { log.read(0); }), place + "\n  index 3 in an array of size 3");
    graph.replay(other);
    CHECK_HAS(test::message_of<KernelError>([&] { other.wait(); }), place + "\n  index 4 in an array of size 3");
    CHECK(cursor.read(0) == 5);
}

TEST_CASE("an overrun in a transform's function is reported at its own line") {
    const Array<int> table(std::vector{10, 20, 30}), keys(std::vector{0, 2, 3, 1});
    const auto look_up = [&](const Var<int>& key) { return Var<int>(table[key]); };
    const std::string place = test::line(-1);
    const std::string message = test::message_of<KernelError>([&] { Array<int>(transform(look_up, keys)).read(0); });
    CHECK_HAS(message, place + "\n  index 3 in an array of size 3");
}

TEST_CASE("a loop between loaded bounds does its work up to the bad index") {
    const Array<int> starts(std::vector{0, 2, 9, 9}), columns(std::vector{0, 1, 2, 0, 1, 7});
    const Array<int> x(std::vector{1, 10, 100}), sums(3), seen(6);
    const int line = __LINE__ + 3;
    const auto product = [&](Index row) {
        Var<int> sum = 0;
        for (auto k : range(starts[row], starts[row + 1])) sum += x[columns[k]];
        sums[row] = sum + 1;
    };
    CHECK(failure(3, product, line) == "lambent: out-of-bounds read in kernel \"k\"\n"
                                       "  index 7 in an array of size 3, by item 1");
    CHECK(sums.to_vector() == std::vector{12, 0, 1});
    const auto mark = [&](Index row) {
        for (auto k : range(starts[row], starts[row + 1])) seen[k] = cast<int>(row) + 1;
    };
    CHECK_HAS(failure(3, mark, 0), "index 6 in an array of size 6, by item 1");
    CHECK(seen.to_vector() == std::vector{1, 1, 2, 2, 2, 2});
}

TEST_CASE("a loop that scatters does each round once, up to a bad read or past a bad store") {
    const Array<int> places(std::vector{0, 1, 1, 2, 0, 2, 9, 1, 0, 1, 2}), counts(3), totals(3);
    const auto count = [&](Index) {
        Var<int> weight = 1;
        for (auto k : range(places.size())) {
            atomic_add(counts[places[k]], weight);
            weight *= 10;
        }
    };
    CHECK_HAS(failure(1, count, 0), "index 9 in an array of size 3, by item 0");
    CHECK(counts.to_vector() == std::vector{10'001, 110, 101'000});
    const auto store = [&](Index) {
        Var<int> total = 0;
        for (auto k : range(places.size())) {
            total += places[k];
            totals[places[k]] = total;
        }
    };
    CHECK_HAS(failure(1, store, 0), "index 9 in an array of size 3, by item 0");
    CHECK(totals.to_vector() == std::vector{16, 17, 19});
}

TEST_CASE("a cursor that is bounded past its array fails only if it gets there") {
    const Array<int> steps(std::vector{2, 0, 1, 1}), ends(std::vector{4, 9}), last(2);
    const auto walk = [&](Index i) {
        Var<int> cursor = 0;
        const Var<int> end = ends[i];
        $while (cursor < end) {
            last[i] = cursor;
            cursor += steps[cursor] & 3;
        }
    };
    CHECK_HAS(failure(2, walk, 0), "index 4 in an array of size 4, by item 1");
    CHECK(last.to_vector() == std::vector{3, 4});
}

TEST_CASE("with checks off, an index may run past its axis") {
    const Array<int, 2> matrix({2, 3});
    launch(6, [&](Index i) { matrix(0, i) = cast<int>(i); }, {.bounds_check = false});
    if (test::runs_on("check")) {
        CHECK_HAS(test::message_of<KernelError>([&] { matrix.to_vector(); }), "index (0, 3)");
    } else {
        CHECK(matrix.to_vector() == test::ramp<int>(6));
    }
}
