// Vecs, structs and views.

#include "tests/support/support.hpp"

using namespace lambent;
using namespace lambent::test;

namespace physics {

struct Tag {
    std::int8_t kind;
    bool alive;
};
LAMBENT_STRUCT(Tag, kind, alive);

struct Particle {
    Tag tag;
    double mass;
    Vec<float, 3> position;
    std::int16_t history[3];
};
LAMBENT_STRUCT(Particle, tag, mass, position, history);

struct Field {
    Array<float> values;
    float scale;
};
LAMBENT_STRUCT(Field, values, scale);

} // namespace physics

using physics::Particle;

TEST_CASE("Vecs work on each component") {
    using Float3 = Vec<float, 3>;
    static_assert(sizeof(Float3) == 12 && alignof(Vec<float, 4>) == 16 && alignof(Vec<std::uint8_t, 2>) == 2);
    const auto formula = [](auto a, auto b) { return (cross(a, b) * dot(a, b)) + max(a, b) - (abs(-a) / 2.0F); };
    const std::vector<Float3> host{{1, 2, 3}, {-4, 5, 0.5F}, {0, 0, 8}};
    const Array<Float3> in(host), out(3);
    const Array<Vec<std::uint8_t, 4>> pixels(3);
    launch(3, [&](Index i) {
        Var<Float3> result = formula(in[i], Var<Float3>{2, -1, 4});
        result[i] += 1000;
        const auto& [x, y, z] = in[i];
        const Var tolerance = 1e-5F;
        $assert(abs(hypot(x, y, z) - sqrt(dot(in[i], in[i]))) < tolerance);
        out[i] = result;
        pixels[i] = Var<Vec<std::uint8_t, 4>>{i, 255, in[i][2 - i]};
        pixels[i].w += 9;
    });
    for (std::uint8_t i = 0; i < 3; ++i) {
        Float3 expected = formula(host[i], Float3{2, -1, 4});
        expected[i] += 1000;
        CHECK(out.read(i) == expected);
        CHECK(pixels.read(i) == Vec<std::uint8_t, 4>{i, 255, static_cast<std::uint8_t>(host[i][2 - i]), 9});
    }
}

TEST_CASE("nested, padded structs in arrays, in shared memory and as captures") {
    constexpr int count = 40;
    std::vector<Particle> host(count);
    for (std::int8_t i = 0; i < count; ++i) host[i] = {{i, i % 2 == 0}, i * 0.5, {1, 2, 1.0F * i}, {1, 2, 3}};
    const Array<Particle> particles(host);
    const Particle origin{{0, false}, 100, {10, 20, 30}, {}};
    launch(Grid{.threads = {count}}, [&] {
        const auto t = thread_idx().x;
        const auto staged = shared<Particle>(count);
        staged[t] = particles[t];
        sync_threads();
        Var<Particle> other = staged[count - 1 - t];
        other.position += origin.position;
        other.history[t % 3] = -7;
        other.tag = Var<physics::Tag>{other.tag.kind, !other.tag.alive};
        particles[t] = select(t == 0, origin, other);
        particles[t].mass += 1;
    });
    const std::vector<Particle> got = particles.to_vector();
    CHECK(got[0].mass == 101);
    for (int t = 1; t < count; ++t) {
        const Particle& from = host[count - 1 - t];
        CHECK(got[t].tag.kind == from.tag.kind);
        CHECK(got[t].tag.alive != from.tag.alive);
        CHECK(got[t].mass == from.mass + 1);
        CHECK(got[t].position == from.position + origin.position);
        for (int k = 0; k < 3; ++k) CHECK(got[t].history[k] == (k == t % 3 ? -7 : k + 1));
    }
}

TEST_CASE("a Kernel takes structs that hold arrays, and auto parameters") {
    const Kernel scale(
        [](Index i, auto field, auto offset) { field.values[i] = (field.values[i] * field.scale) + offset; });
    const physics::Field field{Array<float>(ramp<float>(3)), 2};
    const std::int64_t traces = stats().traces;
    for (int step = 0; step < 3; ++step) scale(3, field, step);
    CHECK(stats().traces - traces == 1);
    scale(3, field, 0.5F);
    CHECK(stats().traces - traces == 2);
    CHECK(field.values.to_vector() == std::vector{8.5F, 24.5F, 40.5F});
}

TEST_CASE("a kernel's views take Vars") {
    const Array<int, 2> m({4, 6}, ramp<int>(24));
    const Array<int> other(std::vector{-1, -2, -3, -4, -5, -6});
    const Array<int, 2> out({4, 8});
    const auto body = [&](Index i) {
        const View<const int, 2> view = m;
        const auto to = out.row(i);
        to[0] = view.row(i)[2];
        to[1] = view.transposed()(5, i);
        to[2] = view.slice({i, {}}, {{}, {}, -2})(0, 1);
        to[3] = view.slice({i, {}}, {1, -1}).size();
        to[4] = view.reshape(3, 8)(2, i);
        to[5] = other.from(i)[1];
        to[6] = select(i % 2 == 0, view.row(1), other)[i];
        to[7] = view.row(i).as<std::uint8_t>()[4];
    };
    launch(4, body);
    for (int i = 0; i < 4; ++i) {
        CHECK(out.row(i).to_vector() == std::vector{(6 * i) + 2, (6 * i) + 5, (6 * i) + 3, (4 - i) * 4, 16 + i, -2 - i,
                                                    i % 2 == 0 ? 6 + i : -1 - i, (6 * i) + 1});
    }
}

TEST_CASE("local memory is zero each time that it is declared") {
    const Array<int> out(50);
    launch(50, [&](Index i) {
        for (auto round : range(3)) {
            const auto counts = local<int>(2, 5);
            counts(round % 2, i % 5) += round + 1;
            for (auto j : range(5)) out[i] += counts(0, j) + (10 * counts(1, j));
        }
    });
    CHECK(out.to_vector() == std::vector(50, 24));
}

TEST_CASE("a constant table follows the host's") {
    const Array<int> out(3);
    std::vector<std::int16_t> table{4, 5, 6};
    const std::int64_t compiles = stats().compiles;
    for (int step = 0; step < 5; ++step) {
        launch(3, [&](Index i) { out[i] += constant(table)[2 - i]; });
        table[0] += 10;
    }
    CHECK(out.to_vector() == std::vector{30, 25, 120});
    CHECK(stats().compiles - compiles <= 2);
}

TEST_CASE("arguments may overlap") {
    const Kernel twice([](Index i, View<int> a, View<int> b) {
        a[i] += 1;
        b[i] *= 10;
        a[i] += 1;
    });
    const Array<int> a(20), b(20);
    twice(20, a, b);
    CHECK(a.to_vector() == std::vector(20, 2));
    twice(20, b, b);
    CHECK(b.to_vector() == std::vector(20, 11));
}
