// Complex numbers, small matrices, long Vecs, interpolation, and the operations of a warp.

#include "tests/numerics/support.hpp"

#include <lambent/geometry.hpp>

using namespace lambent;
using namespace lambent::test;

namespace {

/// The one value of a kernel.
template <class F>
auto on_device(const F& make) {
    return generate(1, [&](Index) { return make(); }).to_vector()[0];
}

} // namespace

// Many programs have a type of this name beside `using namespace lambent`.
namespace with_its_own_real {
using real = float;
}
namespace user {
using namespace with_its_own_real;
static_assert(sizeof(real) == 4);
} // namespace user

TEST_CASE_TEMPLATE("complex arithmetic equals the standard library's", T, float, double) {
    using C = std::complex<T>;
    const vector<C> a = noise<C>(200, 1), b = noise<C>(200, 2);
    const auto compare = [&](const auto& f) {
        vector<std::complex<long double>> expected(a.size());
        for (std::size_t k = 0; k < a.size(); ++k) expected[k] = f(a[k], b[k]);
        CHECK_LT(relative_error(transform(f, Array(a), strided(b)).to_vector(), expected),
                 8 * std::numeric_limits<T>::epsilon());
    };
    compare([](auto z, auto w) { return ((z + w) * (z - T{2}) * T{3}) - (T{1} - (-w / T{2})); });
    compare([](auto z, auto w) { return (z / w) + (T{2} / z) + C(0, 1); });
    compare([](auto z, auto w) { return exp(z) + log(w) + sqrt(z * w); });
    compare([](auto z, auto w) {
        return pow(z, w) + pow(z, 3) + pow(w, -1) + pow(w / abs(w), 19) / T{19} + pow(z, T{1.5});
    });
    compare([](auto z, auto w) {
        using std::polar;
        return polar(norm(z), arg(w)) * conj(z) * (real(z) + w.imag());
    });
    compare([](auto z, auto w) {
        z *= w;
        z.imag(imag(w));
        return z += T{1};
    });
}

TEST_CASE("complex division, abs and roots do not overflow needlessly" * doctest::test_suite("brief")) {
    using C = std::complex<float>;
    const Array<C> large(vector<C>{{3e38F, 3e38F}, {3e-30F, 4e-30F}, {1.8e38F, -2.4e38F}});
    CHECK_LT(relative_error((large / large).to_vector(), vector<C>(3, 1)), 1e-6);
    CHECK_LT(relative_error((abs(large.slice({1})) / Array(vector{5e-30F, 3e38F})).to_vector(), vector{1, 1}), 1e-6);
    CHECK_LT(relative_error((sqrt(large) / large * sqrt(large)).to_vector(), vector<C>(3, 1)), 1e-6);
    const Array<C> cut(vector<C>{{-4, 0.0F}, {-4, -0.0F}, 0});
    CHECK(sqrt(cut).to_vector() == vector<C>{{0, 2}, {0, -2}, 0});
    CHECK(pow(cut, C(2)).to_vector()[2] == C(0));
    CHECK(std::isinf((1 / cut).to_vector()[2].real()));
}

TEST_CASE("complex arrays mix with real ones" * doctest::test_suite("brief")) {
    using C = std::complex<float>;
    const Array<C, 2> m = iota<float, 2>({2, 2});
    m += C(0, 1);
    CHECK(sum(m * conj(m)) == C(18));
    CHECK(imag(m).to_vector() == vector<float>(4, 1));
    CHECK(matmul(m, m).to_vector() == vector<C>{{0, 3}, {1, 5}, {4, 7}, {9, 9}});
    CHECK(count_nonzero(m == C(1, 1)) == 1);
    launch(4, [&](Index i) { atomic_add(m(0, 0), {i, 1}); });
    CHECK(m.read(0, 0) == C(6, 5));
    CHECK_EQ(to_string(Array<std::complex<double>>(m.row(1) * 1.0)), "[(2, 1), (3, 1)]");
}

TEST_CASE("a Vec has up to 16 components" * doctest::test_suite("brief")) {
    using Wide = Vec<float, 7>;
    const Wide v{1, 2, 3, 4, 5, 6, 7};
    CHECK(dot(v, Wide(2)) == 56);
    const Array<Wide> a(vector{v, v});
    launch(2, [&](Index i) {
        a[i] = (a[i] * 2) + cast<float>(Vec<int, 7>(1));
        a[i][i + 5] = a[i].w;
    });
    CHECK(sum(a) == Wide{6, 10, 14, 18, 22, 22, 24});
    static_assert(sizeof(Vec<std::uint8_t, 16>) == 16);
}

TEST_CASE("matrices multiply, on the host and on the device" * doctest::test_suite("brief")) {
    const Mat<float, 2, 3> a{{1, 2, 3}, {4, 5, 6}};
    const auto work = [](auto m) {
        auto square = (m * transpose(m)) - (2 * Mat<float, 2, 2>::identity());
        square(0, 1) += determinant(square);
        square /= 2;
        return (square * (m * Vec<float, 3>{1, 0, -1})) + length(Vec<int, 2>{3, 4});
    };
    CHECK(work(a) == Vec<float, 2>{85, -102});
    CHECK(on_device([&] { return work(Var<Mat<float, 2, 3>>(a)); }) == work(a));
    const Array<Mat<float, 2, 3>> all(vector{a, a});
    CHECK(generate(2, [&](Index i) { return all[i](i, i + 1); }).to_vector() == vector<float>{2, 6});
    CHECK(sum(all) == a * 2);
    CHECK(normalize(Vec<double, 2>{0, -3}) == Vec<double, 2>{0, -1});
    CHECK(refusal<KernelError>([&] {
              launch(2, [&](Index i) { all[0](0, i + 2) = 1; }), all.read(0);
          }).find("index (0, 3) in an array of shape (2, 3)") != std::string::npos);
}

TEST_CASE("a system is solved with pivoting") {
    using Matrix = Mat<double, 5, 5>;
    vector<Matrix> matrices(20);
    const vector<double> values = noise<double>(500);
    for (int k = 0; k < 500; ++k) matrices[k / 25](k / 5 % 5, k % 5) = k % 25 == 0 ? 0 : values[k];
    const Vec<double, 5> x{1, -2, 3, -4, 5};
    const auto errors = transform(
        [&](const Var<Matrix>& m) {
            return length(solve(m, m * x) - x) + length((inverse(m) * (m * x)) - x) +
                   abs((determinant(m) * determinant(inverse(m))) - 1);
        },
        Array(matrices));
    CHECK_LT(reduce_max(errors), 1e-9);
    CHECK_LT(length(solve(matrices[0], matrices[0] * x) - x), 1e-9);
    const Mat<int, 4, 4> swapped{0, 1, 0, 0, 1, 0, 0, 0, 0, 0, 3, 0, 0, 0, 0, 1};
    CHECK(determinant(swapped) == -3);
    CHECK(determinant(Mat<double, 4, 4>()) == 0);
    CHECK(!std::isfinite(inverse(Mat<float, 2, 2>{1, 2, 2, 4})(0, 0)));
}

TEST_CASE("sample interpolates, with each border" * doctest::test_suite("brief")) {
    const Array<std::uint8_t> line(vector<std::uint8_t>{10, 30, 20});
    const Array<float> at(vector<float>{-7, -0.5F, 0, 1.25F, 2, 2.5F, 1e9F});
    const auto along = [&](Border border) {
        return transform([&](auto x) { return sample(line, x, border); }, at).to_vector();
    };
    CHECK(along(Border::clamp) == vector<float>{10, 10, 10, 27.5, 20, 20, 20});
    CHECK(along(Border::wrap) == vector<float>{20, 15, 10, 27.5, 20, 15, 30});
    CHECK(along(Border::zero) == vector<float>{0, 5, 10, 27.5, 20, 10, 0});
    const Array<float, 3> volume = iota<float, 3>({2, 3, 4});
    CHECK(on_device([&] { return sample(volume, 0.5, 1.25F, 2.5F); }) == 13.5);
    const Array<Vec<float, 2>, 2> image({1, 2}, vector<Vec<float, 2>>{{1, 2}, {3, not_a_number}});
    CHECK(on_device([&] { return sample(image, 0.5F, 0, Border::zero); }) == Vec<float, 2>{0.5, 1});
}

TEST_CASE("a warp reduces in order, and shuffles within groups" * doctest::test_suite("brief")) {
    const vector<Affine> maps = affine_maps(40);
    const Array<Affine> composed(maps);
    const Array<Vec<int, 5>> seen(40);
    launch(Grid{.blocks = {1}, .threads = {40}}, [&] {
        const auto t = thread_idx().x;
        composed[t] = warp_reduce(composed[t], compose);
        seen[t] = {shuffle(t, 9, 8), shuffle_up(t, 2, 8), shuffle_down(t, 3, 4), shuffle_xor(t, 1, 2),
                   warp_reduce(t, max)};
    });
    CHECK(same_bits(composed.read(5), std::accumulate(maps.begin() + 1, maps.begin() + 32, maps[0], compose)));
    for (int t = 0; t < 40; ++t) {
        CHECK(seen.read(t) ==
              Vec<int, 5>{(t / 8 * 8) + 1, t % 8 < 2 ? t : t - 2, t % 4 == 0 ? t + 3 : t, t ^ 1, t < 32 ? 31 : 39});
    }
    const auto turned = [] {
        Var<float> sine = 2, cosine;
        sincos(sine, sine, cosine);
        return atan2(sine, cosine);
    };
    CHECK_EQ(on_device(turned), doctest::Approx(2));
}
