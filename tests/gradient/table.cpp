// Programs whose gradients other libraries get wrong, or refuse. Every figure is exact in `float`.

#include "tests/gradient/support.hpp"

using namespace lambent;
using namespace lambent::test;

namespace {

using Floats = vector<float>;
using Function = Var<float> (*)(const View<float>& x, const View<int>& lengths);

Floats gradient_by(const Array<float>& x, const std::function<void(const Array<float>& loss)>& body) {
    const Array<float> loss(1);
    GradientTape tape({x}, [&] { body(loss); });
    tape.backward(loss);
    return tape.gradient(x).to_vector();
}

/// Checks the gradient of a function of three numbers by a tape, by `gradient` and by `jvp`.
void check_each_way(Function f, const Floats& at, const Floats& expected) {
    using Point = Vec<float, 3>;
    const Array<float> x(at), backwards(3), forwards(3);
    const Array<int> lengths = array_of<int>({3, 4, 500});
    const auto store = [&](const Array<float>& loss) { launch(1, [&](Index) { loss[0] = f(x, lengths); }); };
    CHECK(gradient_by(x, store) == expected);

    const auto of_point = [&](const Var<Point>& point) {
        const auto parts = local<float>(3);
        for (int axis = 0; axis < 3; ++axis) parts[axis] = point[axis];
        return f(parts, lengths);
    };
    launch(3, [&](Index i) {
        const Var<Point> point{x[0], x[1], x[2]}, axis{cast<float>(i == 0), cast<float>(i == 1), cast<float>(i == 2)};
        backwards[i] = dot(gradient(of_point)(point), axis);
        forwards[i] = jvp(of_point, point, axis).slope;
    });
    CHECK(backwards.to_vector() == expected);
    CHECK(forwards.to_vector() == expected);
}

} // namespace

TEST_SUITE_BEGIN("brief");

TEST_CASE("the product of three 2s, in a range loop") {
    const Function f = [](const View<float>& x, const View<int>& lengths) {
        Var<float> product = 1;
        for (auto k : range(lengths[0])) product *= x[k];
        return product;
    };
    check_each_way(f, {2, 2, 2}, {4, 4, 4});
}

TEST_CASE("a factor that a later launch changes") {
    const Array<float> x = array_of<float>({3}), b = array_of<float>({10});
    const auto body = [&](const Array<float>& loss) {
        launch(1, [&](Index i) { loss[i] = x[i] * b[i]; });
        launch(1, [&](Index i) { b[i] += 100; });
    };
    CHECK(gradient_by(x, body) == Floats{10});
    CHECK(b.read(0) == 110);
}

TEST_CASE("a square in place, twice") {
    const Array<float> a = array_of<float>({3});
    GradientTape tape({a}, [&] {
        for (int round = 0; round < 2; ++round) launch(1, [&](Index i) { a[i] = a[i] * a[i]; });
    });
    tape.backward(a);
    CHECK(tape.gradient(a).read(0) == 108);
    CHECK(a.read(0) == 81);
}

TEST_CASE("a loop that ends by the value that it computes") {
    const Function f = [](const View<float>& x, const View<int>&) {
        Var<float> y = 1;
        $while (y < 100) y *= x[0];
        return y;
    };
    check_each_way(f, {3, 0, 0}, {405, 0, 0});
}

TEST_CASE("a running maximum that uses $continue") {
    const Function f = [](const View<float>& x, const View<int>& lengths) {
        Var<float> largest;
        for (auto k : range(lengths[0])) {
            $if (x[k] <= largest) $continue;
            largest = x[k];
        }
        return largest;
    };
    check_each_way(f, {1, 5, 2}, {0, 1, 0});
}

TEST_CASE("two nested loops of traced lengths") {
    const Function f = [](const View<float>& x, const View<int>& lengths) {
        Var<float> total;
        for ([[maybe_unused]] auto row : range(lengths[0])) {
            for ([[maybe_unused]] auto column : range(lengths[1])) total += x[0] * x[0];
        }
        return total;
    };
    check_each_way(f, {2, 0, 0}, {48, 0, 0});
}

TEST_CASE("500 rounds of a recurrence") {
    const Function f = [](const View<float>& x, const View<int>& lengths) {
        Var<float> s;
        for ([[maybe_unused]] auto round : range(lengths[2])) s = (s * x[0]) + 1;
        return s;
    };
    check_each_way(f, {1, 0, 0}, {124'750, 0, 0});
}

TEST_CASE("slots that are taken from an atomic counter") {
    const Array<float> x(ramp<float>(300)), squares(300);
    const Array<int> counter(1);
    const auto body = [&](const Array<float>& loss) {
        launch(300, [&](Index i) { squares[atomic_add(counter[0], 1)] = x[i] * x[i]; });
        sum_into(loss, squares);
    };
    Floats expected = ramp<float>(300);
    for (float& slope : expected) slope *= 2;
    CHECK(gradient_by(x, body) == expected);
    CHECK(counter.read(0) == 300);
}

TEST_CASE("a dot product through shared memory, barriers and shuffles") {
    const Floats first = ramp<float>(256), second(first.rbegin(), first.rend());
    const Array<float> a(first), b(second), loss(1);
    GradientTape tape({a, b}, [&] {
        launch(Grid{.blocks = {2}, .threads = {128}}, [&] {
            const Var<int> own = thread_idx().x;
            const auto terms = shared<float>(128);
            terms[own] = a[global_idx().x] * b[global_idx().x];
            sync_threads();
            $for (Var<int> half = 64, half >= 32, half /= 2) {
                $if (own < half) terms[own] += terms[own + half];
                sync_threads();
            }
            $if (own < 32) {
                Var<float> total = terms[own];
                for (int half = 16; half > 0; half /= 2) total += shuffle_down(total, half);
                $if (own == 0) atomic_add(loss[0], total);
            }
        });
    });
    tape.backward(loss);
    CHECK(tape.gradient(a).to_vector() == second);
    CHECK(tape.gradient(b).to_vector() == first);
}

TEST_CASE("one array that is passed as two arguments") {
    const Array<float> x = array_of<float>({1, -2, 3}), products(3);
    CHECK(gradient_by(x, [&](const Array<float>& loss) { sum_into(loss, x * x); }) == Floats{2, -4, 6});
    const Kernel multiply(
        [](Index i, View<float> out, View<const float> a, View<const float> b) { out[i] = a[i] * b[i]; });
    const auto body = [&](const Array<float>& loss) {
        multiply(3, products, x, x);
        sum_into(loss, products);
    };
    CHECK(gradient_by(x, body) == Floats{2, -4, 6});
}

TEST_CASE("the arm of a select that is not chosen gives no NaN") {
    const Function f = [](const View<float>& x, const View<int>&) -> Var<float> {
        return select(x[0] > 0, sqrt(x[0]), 0) + select(x[1] > 0, sqrt(x[1]), 0) + select(x[2] > 0, sqrt(x[2]), 0);
    };
    check_each_way(f, {-1, 0, 4}, {0, 0, 0.25});
}

TEST_SUITE_END();
