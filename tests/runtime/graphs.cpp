#include "tests/support/support.hpp"

using namespace lambent;
using namespace lambent::test;
using std::vector;

namespace {

const Kernel mix([](Index i, View<std::uint32_t> out, View<const std::uint32_t> in) { out[i] = (3 * out[i]) + in[i]; });

} // namespace

TEST_CASE("a Graph runs nothing until it is replayed") {
    const Array<std::uint32_t> a(std::vector<std::uint32_t>(64, 1)), b(64);
    const auto host = pinned<std::uint32_t>(64);
    const Graph graph([&] {
        const Array<std::uint32_t> temporary = a.clone();
        mix(64, b, temporary);
        mix(64, a, b);
        a.device().queue().copy(host, a);
    });
    CHECK(b.read(0) == 0);
    graph.replay();
    const Queue other;
    graph.replay(other);
    other.wait();
    CHECK(b.read(63) == 7);
    CHECK(host[63] == 19);
    CHECK_HAS(message_of<Error>([&] { Graph([&] { a.read(0); }); }), "Graph");
}

TEST_CASE("a Graph cannot repeat an assignment to an Array, and says so") {
    Array<int> p(vector{1}), next(1);
    const std::string assigned = message_of<Error>([&] { Graph([&] { p = 2 * p; }); });
    CHECK_HAS(assigned, "Graph() at " + line(-1));
    CHECK_HAS(assigned, "assign()");
    const auto step = [&] {
        next.assign(2 * p);
        std::swap(p, next);
    };
    CHECK_HAS(message_of<Error>([&] { Graph{step}; }), "record two steps");
    CHECK(p.read(0) == 1);

    const Graph in_place([&] { p.assign(2 * p); });
    const Graph two_swaps([&] { step(), step(); });
    for (int round = 0; round < 3; ++round) in_place.replay(), two_swaps.replay();
    CHECK(p.read(0) == 512);
}

TEST_CASE("a Graph's body may assign to its own Arrays, and to one that only takes a result") {
    const Array<int> input(vector{1});
    Array<int> result(1);
    const Graph graph([&] {
        Array<int> own = input;
        own = own + 1;
        result = own * 2;
        result = result + 1;
    });
    for (const int value : {1, 10}) {
        input.fill(value);
        graph.replay();
        CHECK(result.read(0) == (2 * value) + 3);
    }
}

TEST_CASE("a Graph reads pinned memory at each replay") {
    const auto host = pinned<int>(2);
    const Array<int> whole(2), spaced(4);
    const Graph graph([&] {
        whole.copy_from(host);
        spaced.slice({0, 4, 2}).copy_from(host);
    });
    for (const int value : {5, 6}) {
        host[1] = value;
        graph.replay();
        CHECK(whole.read(1) == value);
        CHECK(spaced.read(2) == value);
    }
}

TEST_CASE("a Graph refuses to rebind an array that is filled only later") {
    Array<int> p(uninitialized, 1);
    CHECK_HAS(message_of<Error>([&] { const Graph graph([&] { p = 2 * p; }); }), "assign()");
}
