// The gradients of the algorithms of <lambent/lambent.hpp>.

#include "tests/gradient/support.hpp"

using namespace lambent;
using namespace lambent::test;

namespace {

using Pair = Vec<double, 2>;

/// Composes maps of t to x * t + y, which is associative but does not commute.
Var<Pair> compose(const Var<Pair>& first, const Var<Pair>& second) {
    return {first.x * second.x, (first.y * second.x) + second.y};
}

const auto in_turn = [](const auto& first, const auto& second) { return compose(first, second); };

/// An array of one element, for the forms of reductions that leave their result on the device.
template <class T = double>
Array<T> result_of(const std::function<void(const Array<T>&)>& write) {
    const Array<T> out(1);
    write(out);
    return out;
}

} // namespace

TEST_CASE("sum, mean and variance, of all and along axes") {
    const Array<double, 3> t = noise(60).reshape(3, 4, 5);
    check_differences({t}, [&] { return result_of<double>([&](auto out) { variance_into(out, t); }); });
    check_differences({t}, [&] { return sum(t * t, {0, 2}); });
    check_differences({t}, [&] { return (t - mean(t, 1, keepdims)) * variance(t, 0); });
}

TEST_CASE("a sum and a scan of many tiles") {
    const int count = runs_on("check") ? 10'007 : 300'007;
    const Array<double> x(ramp<double>(count)), loss(1);
    GradientTape tape({x}, [&] { sum_into(loss, inclusive_scan(x) + x * x); });
    tape.backward(loss);
    vector<double> expected = ramp<double>(count);
    for (double& slope : expected) slope += count;
    CHECK(distance(tape.gradient(x).to_vector(), expected) == 0);
}

TEST_CASE("the greatest and the least element take the gradient, and of a tie only one does") {
    const Array<double, 2> m = noise(30).reshape(5, 6);
    check_differences({m}, [&] { return reduce_max(m, 0) * reduce_min(m * m, 0); });

    const Array<double> x = array_of({1, 7, 3, 7, 7}), largest(1);
    GradientTape tape({x}, [&] { reduce_max_into(largest, x); });
    tape.backward(largest);
    const vector<double> slopes = tape.gradient(x).to_vector();
    CHECK(slopes[1] + slopes[3] + slopes[4] == 1);
    CHECK(std::ranges::count(slopes, 0) == 4);
}

TEST_CASE("reduce with an operator") {
    const Array<Pair> maps = noise(14).as<Pair>();
    check_differences({maps},
                      [&] { return result_of<Pair>([&](auto out) { reduce_into(out, maps, Pair{2, 1}, in_turn); }); });

    const Array<double> x = array_of({2, 0, 5}), product(1);
    GradientTape tape({x}, [&] { reduce_into(product, x, 3.0, std::multiplies{}); });
    tape.backward(product);
    CHECK(tape.gradient(x).to_vector() == vector<double>{0, 30, 0});
}

TEST_CASE("launch_sum, with a body that writes") {
    const Array<double> x = noise(30), total(1);
    check_differences({x}, [&] {
        launch_sum_into(total, 30, [&](Index i) {
            const Real before = x[i];
            x[i] = sin(before);
            return before * x[i];
        });
        return x * total;
    });
}

TEST_CASE("scans, along an axis, in place and with an operator") {
    const Array<double, 2> m = noise(30).reshape(5, 6);
    check_differences({m}, [&] { return exclusive_scan(m * m, 0); });
    Array<double> x = noise(30);
    check_differences({x}, [&] {
        inclusive_scan_into(x, x);
        return x;
    });
    const Array<Pair> maps = noise(14).as<Pair>();
    check_differences({maps}, [&] { return inclusive_scan(maps, in_turn); });
    check_differences({x}, [&] { return exclusive_scan(x, -0.5, max); });
}

TEST_CASE("matmul of matrices, batches and vectors") {
    const Array<double, 2> a = noise(40 * 35).reshape(40, 35), b = noise(37 * 35, 2).reshape(37, 35).transposed();
    check_differences({a, b}, [&] { return matmul(a, b); });
    const Array<double, 3> batch = noise(24).reshape(2, 3, 4);
    Array<double, 2> m = noise(16, 2).reshape(4, 4);
    const Array<double> v = noise(4, 3);
    check_differences({batch, m}, [&] { return matmul(batch, sin(m)); });
    check_differences({m, v}, [&] { return matmul(m, v) * matmul(v, m); });
    check_differences({m}, [&] {
        matmul_into(m, m, m);
        return m;
    });
}

TEST_CASE("take, copy_if and concatenate") {
    const Array<double> x = noise(20);
    const Array<int> indices = array_of<int>({3, 0, 3, 19, 3, 7});
    check_differences({x}, [&] { return take(x, indices); });
    check_differences({x}, [&] { return copy_if(x * x, x > 0); });
    check_differences({x}, [&] { return concatenate({x.slice({5, 20}), x}, 0); });
}

TEST_CASE("sorts move each gradient with its element") {
    Array<double> keys = noise(30), values = noise(30, 2);
    check_differences({keys}, [&] {
        sort(keys.reshape(5, 6), 0);
        return keys;
    });
    check_differences({keys, values}, [&] {
        sort_by_key(keys, values);
        return keys * values;
    });
    check_differences({keys, values}, [&] { return take(values * keys, argsort(keys)); });
}

TEST_CASE("reduce_by_key") {
    const Array<int> keys = array_of<int>({4, 4, 1, 2, 2, 2, 4});
    const Array<double> values = noise(7);
    check_differences({values}, [&] { return reduce_by_key(keys, values).values; });
}
