// What a Kernel's kept trace may and may not hide, and the kernels that stay loaded.

#include "tests/support/support.hpp"

#include <optional>

using namespace lambent;
using namespace lambent::test;
using std::vector;

namespace {

int dt = 1;
std::array table{1, 2};

struct Fields {
    std::array<Array<int>, 2> arrays;
};
LAMBENT_STRUCT(Fields, arrays);

} // namespace

TEST_CASE("a Kernel sees a global change") {
    const Array<int> total(1);
    const Kernel step([](Index i, View<int> out, Var<int> scale) { out[i] += scale * dt; });
    dt = 1;
    step(1, total, 1);
    dt = 10;
    step(1, total, 1);
    CHECK(total.read(0) == 11);

    const Kernel late([](Index i, View<int> out) { out[i] += constant(table)[i]; });
    for (int call = 1; call <= 6; ++call) {
        table[0] = call < 6 ? 0 : 100;
        late(1, total);
    }
    CHECK(total.read(0) == 111);

    const std::int64_t compiles = stats().compiles;
    for (dt = 0; dt < 20; ++dt) step(1, total, 2);
    CHECK(total.read(0) == 111 + 380);
    CHECK(stats().compiles - compiles <= 1);
}

TEST_CASE("a Kernel that computes with a global on the host is caught by a later trace") {
    const Array<int> total(1);
    const auto body = [](Index i, View<int> out) { out[i] += 2 * dt; };
    const Kernel early(body), late(body);
    dt = 1;
    early(1, total);
    dt = 5;
    early(1, total);
    CHECK(total.read(0) == 12);

    late(1, total), late(1, total);
    dt = 50;
    late(1, total);
    const std::string message = message_of<TraceError>([&] { late(1, total); });
    CHECK_HAS(message, "depends on a host value that changed after its call 2");
    total.fill(0);
    late(1, total);
    CHECK(total.read(0) == 100);
}

TEST_CASE("a frozen Kernel keeps its captures, and refuses a global that has changed") {
    const Array<int> total(1);
    int captured = 3;
    dt = 1;
    const Kernel step(frozen, [&](Index i, View<int> out) { out[i] += Var<int>(captured) * dt; });
    for (int call = 0; call < 4; ++call, ++captured) step(1, total);
    CHECK(total.read(0) == 12);
    dt = 2;
    CHECK_HAS(message_of<TraceError>([&] { step(1, total); }), "pass that as an argument");
}

TEST_CASE("the copy of a static frozen Kernel outlives it") {
    const auto make = [](int value) { return Kernel(frozen, [value](Index i, View<int> out) { out[i] = value; }); };
    static std::optional<decltype(make(0))> current;
    const Array<int> out(1);
    current.emplace(make(1))(1, out);
    const auto kept = *current;
    current.emplace(make(2));
    kept(1, out);
    CHECK(out.read(0) == 1);
}

TEST_CASE("a number that its parameter cannot hold is refused") {
    const Array<double> out(1);
    const Kernel whole([](Index i, View<double> to, Var<int> value) { to[i] = value; });
    const Kernel narrow([](Index i, auto to, const Var<float>& real, Var<std::uint8_t> byte) { to[i] = real + byte; });
    const Kernel pair([](Index i, View<double> to, Var<Vec<int, 2>> value) { to[i] = value.y; });
    const Kernel by_choice([](Index i, View<double> to, auto value) { to[i] = Var<int>(value) + cast<int>(value); });
    const auto error = message_of<LaunchError>;
    whole(1, out, 2.0);
    CHECK_HAS(error([&] { whole(1, out, 0.75); }), "got the argument 0.75 for a parameter of type Var<int32_t>");
    CHECK_HAS(error([&] { whole(1, out, std::int64_t{1} << 31); }), "2147483648");
    CHECK_HAS(error([&] { whole(1, out, NAN); }), "cannot hold it");
    CHECK_HAS(error([&] { narrow(1, out, 1e300, 0); }), "Var<float>");
    CHECK_HAS(error([&] { narrow(1, out, 0.1, -1); }), "Var<uint8_t>");
    CHECK_HAS(error([&] { pair(1, out, Vec<float, 2>{1, 1.5}); }), "1.5");
    CHECK_HAS(error([&] { launch(257, [&](Var<std::uint8_t> i) { out[0] = i / 256; }); }), "the index 256");
    CHECK(out.read(0) == 2);
    narrow(1, out, 0.1, 255);
    CHECK(out.read(0) == 0.1F + 255);
    by_choice(1, out, 1.75);
    CHECK(out.read(0) == 2);
}

TEST_CASE("one line that launches many lambdas is no kernel that keeps recompiling") {
    const Array<int> a(1, Device("check"));
    const std::string warnings = output_of(stderr, [&] {
        [&]<int... Number>(std::integer_sequence<int, Number...>) {
            const auto wrapper = [](const auto& body) { launch(1, body); };
            (wrapper([&](Index i) {
                 for (int k = 0; k < Number; ++k) a[i] += 1;
             }),
             ...);
        }(std::make_integer_sequence<int, 30>{});
    });
    CHECK(warnings == "");
    CHECK(a.read(0) == 435);
}

TEST_CASE("the least used kernels are unloaded, but not while they are needed") {
    const Array<int> total(1), filler(1, Device("check"));
    const auto add = [](const Array<int>& to, const std::string& name) {
        launch(1, [&](Index i) { to[i] += 1; }, {.name = name});
    };
    const Graph graph([&] { add(total, "in a graph"); });
    add(total, "seldom");
    add(total, "often");
    const std::string printed = output_of(stdout, [&] {
        launch(1, [](Index) { print("still here\n"); });
        output_of(stderr, [&] {
            for (int number = 0; number < 5000; ++number) {
                add(filler, std::to_string(number));
                if (number % 500 == 0) add(total, "often");
            }
        });
        total.device().wait();
    });
    CHECK(printed == "still here\n");
    const std::int64_t compiles = stats().compiles;
    add(total, "often");
    graph.replay();
    CHECK(stats().compiles == compiles);
    add(total, "seldom");
    CHECK(stats().compiles == compiles + 1);
    CHECK(total.read(0) == 15);
    CHECK(filler.read(0) == 5000);
}

TEST_CASE("a Kernel's struct may hold a fixed array of Arrays") {
    const Fields fields{{Array<int>(vector{4}), Array<int>(1)}};
    Kernel([](Index i, Var<Fields> given) { given.arrays[1][i] = given.arrays[0][i]; })(1, fields);
    CHECK(fields.arrays[1].read(0) == 4);
    const Kernel by_item([](Index i, Var<Fields> given) { given.arrays[i][0] = 1; });
    CHECK_HAS(message_of<TraceError>([&] { by_item(2, fields); }), "needs a host index");
}
