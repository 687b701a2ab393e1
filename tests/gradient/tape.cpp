// What a tape sees of arrays: their views, their handles, and every call that writes them.

#include "tests/gradient/support.hpp"

using namespace lambent;
using namespace lambent::test;

namespace {

struct Particle {
    Vec<double, 2> place;
    int kind;
    float mass;
};
LAMBENT_STRUCT(Particle, place, kind, mass);

void mix(const Array<double>& out, const Array<double>& a, const Array<double>& b) {
    launch(out.size(), [&](Index i) { out[i] = (a[i] * b[i]) + sin(a[i]); });
}

} // namespace

TEST_CASE("views may overlap, and have any strides" * doctest::test_suite("brief")) {
    Array<double> x = noise(24), out(12);
    check_differences({x}, [&] {
        mix(out, x.slice({0, 12}), x.slice({5, 17}));
        mix(x.slice({1, {}, 2}), x.slice({-2, {}, -2}), out);
        return x;
    });
    Array<double, 2> m = x.reshape(4, 6), product({4, 4});
    check_differences({m}, [&] {
        const Array<double, 2> turned = m.transposed().slice({4, 0, -1});
        launch({4, 4}, [&](Index i, Index j) { product(i, j) = m(i, j) * turned(i, j) * m.row(i)[5]; });
        return product;
    });
}

TEST_CASE("an input may be a view, and a gradient may be asked for by a view of one") {
    const Array<double> x = array_of({1, 2, 3, 4, 5, 6}), loss(1);
    const Array<double> odd = x.slice({{}, {}, -2});
    GradientTape tape({odd}, [&] { sum_into(loss, x * x); });
    tape.backward(loss);
    CHECK(tape.gradient(odd).to_vector() == vector<double>{12, 8, 4});
    CHECK(tape.gradient(x.slice({1, 4, 2})).to_vector() == vector<double>{4, 8});

    GradientTape twice({x.slice({0, 4}), x.slice({2, 6})}, [&] { sum_into(loss, x * x); });
    twice.backward(loss);
    CHECK(twice.gradient(x.slice({2, 6})).to_vector() == vector<double>{6, 8, 10, 12});
}

TEST_CASE("a kernel may write what it reads, more than once and under two names") {
    Array<double> x = noise(20), same = x.slice({});
    check_differences({x}, [&] {
        mix(x, x, same);
        launch(5, [&](Index i) {
            for (auto k : range(4 * i + 1, 4 * i + 4)) x[k] *= cos(same[k - 1]);
            $if (i == 2) $exit;
            x[4 * i] = same[4 * i + 3] * x[4 * i];
            $if (i == 3) same[4 * i + 1] = 7;
        });
        return x;
    });
}

TEST_CASE("handles may be swapped, and name new arrays") {
    Array<double> now = noise(10), next(10);
    const Array<double> rate = noise(10, 2);
    check_differences({now, rate}, [&] {
        Array<double> u = now.clone(), v(10);
        for (int step = 0; step < 3; ++step) {
            mix(v, u, rate);
            std::swap(u, v);
            u = u * rate;
        }
        return u;
    });

    now.fill(2);
    const Array<double> first = now, loss(1);
    GradientTape tape({now}, [&] {
        for (int step = 0; step < 3; ++step) {
            next.assign(now * now);
            std::swap(now, next);
        }
        sum_into(loss, now);
    });
    tape.backward(loss);
    CHECK(tape.gradient(first).to_vector() == vector<double>(10, 1024));
    CHECK(tape.gradient(now).to_vector() == vector<double>(10, 1024));
}

TEST_CASE("copies pass a gradient on, and fills and uploads end it") {
    Array<double> x = noise(24), y(24);
    const Array<double, 2> rows({3, 8});
    check_differences({x}, [&] {
        mix(y, x, x);
        x.slice({3, 24}).assign(x.slice({0, 21}));
        x.slice({0, 6, 2}).fill(0.5);
        y.slice({20, 23}).copy_from(vector{1.0, 2.0, 3.0});
        rows.assign(y.slice({16, 24}));
        Device::preferred().queue().copy(y.slice({0, 4}), x.slice({10, 14}));
        mix(y, y, x.clone());
        mix(x, y, rows.reshape(24));
        return x;
    });
}

TEST_CASE("a constant that is replaced counts with the value that it had") {
    const Array<double> x = array_of({1}), factor = array_of({2});
    GradientTape tape({x}, [&] {
        x *= factor;
        factor.fill(3);
        x *= factor;
        factor.copy_from(vector{5.0});
        x *= factor;
        factor.mapped(Access::write)[0] = 7;
        x *= factor;
    });
    factor.fill(11);
    tape.backward(x);
    CHECK(tape.gradient(x).read(0) == 210);
}

TEST_CASE("expressions broadcast, convert and capture") {
    const Array<double, 2> m = noise(20).reshape(4, 5), column = noise(4, 2).reshape(4, 1);
    const Array<double> row = noise(5, 3), one = noise(1, 4);
    check_differences({m, column, row, one}, [&] {
        m += select(m > 0, exp(column * row), m * one);
        m.slice({}, {0, 4}).assign(m.slice({}, {0, 4}).transposed() * column);
        return transform([&](const Real& v) { return v * row[2]; }, m) +
               generate({4, 5}, [&](Index i, Index j) { return row[(i + j) % 5] * j; });
    });

    const Array<float> narrow = array_of<float>({1, -2, 3});
    const Array<double> loss(1);
    GradientTape tape({narrow}, [&] { sum_into(loss, cast<double>(narrow) * narrow * iota<int>(3)); });
    tape.backward(loss);
    CHECK(tape.gradient(narrow).to_vector() == vector<float>{0, -4, 12});
}

TEST_CASE("the reals in an array of structs have gradients, and its integers have none") {
    const Array<Particle> particles = array_of<Particle>({{{1, 2}, 3, 4}, {{5, 6}, 7, 8}});
    const Array<double> loss(1);
    GradientTape tape({particles}, [&] {
        const Array<Particle> moved = particles.clone();
        launch(2, [&](Index i) { moved[i].place.x *= moved[i].kind; });
        launch(2, [&](Index i) {
            const Var<Particle> p = moved[i];
            atomic_add(loss[0], p.place.x * p.place.y * p.mass);
        });
    });
    tape.backward(loss);
    const Particle slope = tape.gradient(particles).read(1);
    CHECK((slope.place == Vec<double, 2>{336, 280} && slope.kind == 0 && slope.mass == 210));
}

TEST_CASE("each call of a Kernel, and each launch, keeps its own numbers") {
    const Kernel relax([](Index i, View<double> y, View<const double> x, Real a) { y[i] += a * sin(x[i] * y[i]); });
    const Array<double> x = noise(20), y = noise(20, 2);
    check_differences({x, y}, [&] {
        for (int step = 1; step < 5; ++step) {
            relax(20 - step, y, x, 0.25 * step);
            launch(15, [&](Index i) { x[i + step] *= y[i] / step; });
        }
        return x + y;
    });
}

TEST_CASE("a Graph's replays are on the tape, with the algorithms inside them") {
    Array<double> x = noise(12), sums(12), total(1), spare(12);
    const Graph step([&] {
        inclusive_scan_into(sums, x);
        sum_into(total, sums * x);
        spare.fill(0.5);
        spare.slice({0, 6}).assign(x.slice({6, 12}));
        x.assign(sin((sums * spare) + (0.1 * total)));
    });
    check_differences({x}, [&] {
        for (int round = 0; round < 3; ++round) step.replay();
        return x;
    });
    check_differences({x}, [&] {
        const Graph inner([&] { mix(x, x, x); });
        inner.replay();
        inner.replay();
        return x;
    });
}

TEST_CASE("a tape passes through jvp, gradient and with_gradient, and stops at detach") {
    Array<double> x = noise(6), k = noise(6, 2), loss(1);
    const auto energy = [](const Real& at, const Real& stiffness) { return stiffness * cos(at * at); };
    check_differences({x, k}, [&] {
        launch(6, [&](Index i) {
            x[i] -= gradient(energy)(x[i], k[i]);
            x[i] += jvp([](const Real& at) { return exp(at); }, x[i], k[i]).slope;
        });
        return x;
    });

    const Array<double> y = array_of({1.5, -2.5});
    const auto step =
        with_gradient([](const Real& v) { return floor(v); }, [](const Real&, const Real& seed) { return 100 * seed; });
    GradientTape tape({y}, [&] {
        sum_into(loss, y * detach(y * y) + transform([&](const Real& v) { return step(v) + detach(v); }, y));
    });
    tape.backward(loss);
    CHECK(tape.gradient(y).to_vector() == vector{102.25, 106.25});
}

TEST_CASE("backward may be called again, for any result and with a seed, and changes no array" *
          doctest::test_suite("brief")) {
    const Array<double> x = array_of({1, 2, 3}), unused = array_of({4, 5}), squares(3), loss(1);
    const Array<double> seed = array_of({1, 10, 100});
    GradientTape tape({x, unused}, [&] {
        squares.assign(x * x);
        x *= squares;
        sum_into(loss, x);
    });
    CHECK(tape.stats().steps >= 3);
    tape.backward(loss);
    const Array<double> first = tape.gradient(x);
    tape.backward(squares, seed);
    CHECK(tape.gradient(x).to_vector() == vector<double>{2, 40, 600});
    tape.backward(squares.slice({1, 2}));
    CHECK(tape.gradient(x).to_vector() == vector<double>{0, 4, 0});
    CHECK(first.to_vector() == vector<double>{3, 12, 27});
    tape.backward(loss);
    CHECK(tape.gradient(x).to_vector() == vector<double>{3, 12, 27});
    CHECK(tape.gradient(unused).to_vector() == vector<double>{0, 0});

    CHECK(x.to_vector() == vector<double>{1, 8, 27});
    CHECK(squares.to_vector() == vector<double>{1, 4, 9});
    CHECK(seed.to_vector() == vector<double>{1, 10, 100});
    CHECK(loss.read(0) == 36);
}

TEST_CASE("backward prints nothing again") {
    const Array<double> x = array_of({3});
    const auto run = [&] {
        GradientTape tape({x}, [&] {
            launch(1, [&](Index i) {
                print("at {}\n", cast<int>(x[i]));
                x[i] *= x[i];
            });
        });
        tape.backward(x);
        CHECK(tape.gradient(x).read(0) == 6);
        x.device().wait();
    };
    CHECK(output_of(stdout, run) == "at 3\n");
}

TEST_CASE("check_gradient finds a wrong rule, says where, and puts the inputs back") {
    const Array<double> a = array_of({1, 2}), b = array_of({1, 2, 3, 4}), loss(1);
    const auto check_with = [&](double error) {
        const auto square = with_gradient(
            [](const Real& v) { return v * v; },
            [&](const Real& v, const Real& seed) { return seed * select(v == 3, (2 * v) + error, 2 * v); });
        return check_gradient({a, b}, loss, [&] {
            b.assign(transform(square, b));
            sum_into(loss, b + a.slice({0, 1}));
        });
    };
    CHECK(static_cast<bool>(check_with(0)));
    const GradientCheck wrong = check_with(0.5);
    CHECK_FALSE(static_cast<bool>(wrong));
    CHECK(wrong.input == 1);
    CHECK(wrong.element == 2);
    CHECK(wrong.gradient == 6.5);
    CHECK(wrong.difference == doctest::Approx(6));
    CHECK_FALSE(static_cast<bool>(check_with(std::numeric_limits<double>::quiet_NaN())));
    CHECK(b.to_vector() == vector<double>{1, 2, 3, 4});
}
