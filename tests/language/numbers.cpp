// Values that a slip of C++'s own rules would get wrong without a word.

#include "tests/support/support.hpp"

#include <climits>
#include <cmath>

using namespace lambent;
using namespace lambent::test;
using std::vector;

namespace {

constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

struct Hit {
    float t = 1e30F;
    int id = -1;
    Vec<float, 2> where;
};
LAMBENT_STRUCT(Hit, t, id, where);

struct Ray {
    Ray() : reach(5) {} // NOLINT(modernize-use-default-member-init)

    double reach;
    int bounces; // The constructor leaves it alone.
    std::array<Hit, 2> hits;
};
LAMBENT_STRUCT(Ray, reach, bounces, hits);

} // namespace

TEST_CASE("a variable holds one rounded value") {
    const Array<double> in(vector{0.1, 0.3, 0.1 * 0.3}), out(7);
    launch(1, [&](Index) {
        auto p = in[0] * in[1];
        out[0] = p - p; // NOLINT(misc-redundant-expression)
        out[1] = select(p >= in[2], sqrt(p - in[2]), 1.0);
        Var<double> assigned;
        assigned = in[0] * in[1];
        out[2] = assigned - in[2];
        const auto seen_and_returned = [&] {
            auto product = in[0] * in[1];
            out[3] = product;
            return product;
        };
        const auto difference = seen_and_returned() - in[2];
        out[3] = difference;
        const Var<Vec<double, 2>> u{in[0], in[0]};
        const auto products = u * in[1];
        out[4] = (products - in[2]).y;
        out[5] = ((u * in[1]) - in[2]).y;
        out[6] = -in[2];
        out[6] += in[0] * in[1];
    });
    const double error = std::fma(0.1, 0.3, -(0.1 * 0.3));
    REQUIRE(error != 0);
    CHECK(out.to_vector() == vector{0.0, 0.0, 0.0, 0.0, 0.0, error, error});
}

TEST_CASE("a compensated sum of products has the host's bits") {
    const auto add_up = [](auto total, const auto& terms, auto& losses) {
        auto lost = total;
        for (int k = 0; k < 40; ++k) {
            const auto term = terms[k] * terms[k];
            const auto corrected = term - lost;
            const auto next = total + corrected;
            losses[k] = lost = (next - total) - corrected;
            total = next;
        }
    };
    vector<float> terms(40), expected(40);
    for (int k = 0; k < 40; ++k) terms[k] = 1 + (0.37F * static_cast<float>(k));
    add_up(0.0F, terms, expected);
    const Array<float> in(terms), out(40);
    launch(1, [&](Index) { add_up(Var<float>(), in, out); });
    CHECK(out.to_vector() == expected);
}

TEST_CASE("signed and unsigned bounds compare by value") {
    const vector<int> three(3);
    const Array<int> minus_five(vector{-5});
    const Array<std::int64_t> out(12);
    launch(1, [&](Index i) {
        for (auto j : range(i - 1, three.size())) out[0] += j + 10;
        for (auto j : range(2U, minus_five[0])) out[1] += 1;
        for (auto j : range(-2, 1U)) out[2] += j;
        out[3] = clamp(minus_five[0], 0U, 255U);
        out[4] = min(i - 1, three.size());
        out[5] = max(i - 1, three.size());
        out[6] = min(Var<unsigned>(UINT_MAX), 7);
        out[7] = max(Var<unsigned>(UINT_MAX), minus_five[0]);
        out[8] = min(Var<std::uint64_t>(UINT64_MAX), minus_five[0]);
        out[9] = clamp(Var<unsigned>(300), -5, 255);
        out[10] = max(Var<Vec<int, 2>>{-1, 9}, 3U).x;
        for (auto j : range(INT64_MAX - 2, UINT64_MAX)) out[11] += 1;
    });
    CHECK(out.to_vector() == vector<std::int64_t>{42, 0, -3, 0, -1, 3, 7, UINT_MAX, -5, 255, 3, 2});
    CHECK(clamp(-5, 0U, 255U) == 0);
    CHECK(std::cmp_equal(min(-1, three.size()), -1));
    CHECK(max(-1, 2U) == 2);
    CHECK(min(UINT_MAX, 4) == 4);
}

TEST_CASE("clamp lets a NaN through") {
    const Array<float> in(vector{not_a_number, -1.0F, 0.25F, 7.0F}), out(4), parts(4);
    launch(4, [&](Index i) {
        out[i] = clamp(in[i], 0, 1);
        parts[i] = clamp(Var<Vec<float, 2>>{0, in[i]}, 0.0F, 1.0F).y;
    });
    for (const Array<float>& result : {out, parts, Array<float>(clamp(in, 0, 1))}) {
        CHECK(std::isnan(result.read(0)));
        CHECK(result.slice({1}).to_vector() == vector{0.0F, 0.25F, 1.0F});
    }
    CHECK(std::isnan(lambent::clamp(not_a_number, 0, 1)));
    CHECK(lambent::clamp(2.0F, 0.0F, not_a_number) == 2);
}

TEST_CASE("a struct's members start with their defaults") {
    const Array<Hit> hits(2);
    const Array<Ray> rays(1);
    launch(1, [&](Index) {
        const Var<Hit> hit;
        hits[0] = hit;
        hits[1] = Var<Hit>{2.0F};
        rays[0] = Var<Ray>();
    });
    CHECK(hits.read(0).t == 1e30F);
    CHECK(hits.read(0).where == Vec<float, 2>{0, 0});
    CHECK(hits.read(1).t == 2);
    CHECK(hits.read(1).id == -1);
    const Ray ray = rays.read(0);
    CHECK(ray.reach == 5);
    CHECK(ray.bounces == 0);
    CHECK(ray.hits[1].t == 1e30F);
}

TEST_CASE("one number fills a Vec") {
    CHECK(Vec<float, 3>(1.0F) == Vec<float, 3>{1, 1, 1});
    CHECK(Vec<int, 4>(2) == Vec<int, 4>{2, 2, 2, 2});
    CHECK(Vec<int, 2>() == Vec<int, 2>{0, 0});
}

TEST_CASE("one number fills a Vec in a kernel") {
    const Array<Vec<float, 3>> out(2);
    launch(2, [&](Index i) { out[i] = Var<Vec<float, 3>>(i + 1); });
    CHECK(out.read(1) == Vec<float, 3>{2, 2, 2});
}

TEST_CASE("the limits of the 16-bit reals") {
    using HalfLimits = std::numeric_limits<Half>;
    using BrainLimits = std::numeric_limits<BFloat16>;
    CHECK(HalfLimits::is_specialized);
    CHECK(vector<float>{HalfLimits::max(), HalfLimits::lowest(), HalfLimits::min(), HalfLimits::epsilon(),
                        HalfLimits::denorm_min(), HalfLimits::round_error(), HalfLimits::infinity()} ==
          vector<float>{65504, -65504, 0x1p-14, 0x1p-10, 0x1p-24, 0.5, INFINITY});
    CHECK(vector<float>{BrainLimits::max(), BrainLimits::lowest(), BrainLimits::min(), BrainLimits::epsilon(),
                        BrainLimits::denorm_min(), BrainLimits::round_error(), BrainLimits::infinity()} ==
          vector<float>{0x1.fep127, -0x1.fep127, 0x1p-126, 0x1p-7, 0x1p-133, 0.5, INFINITY});
    for (const float value : {HalfLimits::quiet_NaN(), HalfLimits::signaling_NaN()}) CHECK(std::isnan(value));
    for (const float value : {BrainLimits::quiet_NaN(), BrainLimits::signaling_NaN()}) CHECK(std::isnan(value));
    CHECK(vector{HalfLimits::digits, BrainLimits::digits, HalfLimits::max_exponent} == vector{11, 8, 16});
}

TEST_CASE("a view's row and reshape count as an array's do") {
    const Array<int, 2> all({5, 2}, ramp<int>(10));
    const Array<int> out(4);
    const Kernel last_rows([](Index i, View<const int, 2> m, View<int> result, Var<int> which) {
        result[i] = m.row(-1)[i];
        result[i + 2] = m.row(which)[i];
    });
    last_rows(2, all.slice({2}), out, -3);
    CHECK(out.to_vector() == vector{8, 9, 4, 5});
    launch(2, [&](Index i) { out[i] = View(all).reshape(2, -1)(1, i); });
    CHECK(out.to_vector() == vector{5, 6, 4, 5});
    launch(1, [&](Index i) { out[i] = View(all).row(-6)[i]; });
    CHECK_HAS(message_of<KernelError>([&] { out.read(0); }), "index (-6, 0)");
}

TEST_CASE("a block's scan has the type that its operator returns") {
    const Array<int> before(40), through(40), total(40);
    launch(Grid{.threads = {40}}, [&] {
        const auto t = thread_idx().x;
        before[t] = block_exclusive_scan(t % 2 == 0, 0, std::plus{});
        through[t] = block_inclusive_scan(Var<std::uint8_t>(200), std::plus{});
        total[t] = block_reduce(t < 30, std::plus{});
    });
    CHECK(before.read(39) == 20);
    CHECK(through.read(39) == 8000);
    CHECK(total.read(0) == 30);
}

TEST_CASE("min and max are operators for a block") {
    const Array<float> out(3);
    launch(Grid{.threads = {40}}, [&] {
        const Var<float> value = (thread_idx().x * 7) % 40;
        const std::array results{block_reduce(value, max), block_inclusive_scan(value + 2, min),
                                 block_exclusive_scan(value, 0, max)};
        $if (thread_idx().x == 3) {
            for (int k = 0; k < 3; ++k) out[k] = results[k];
        }
    });
    CHECK(out.to_vector() == vector{39.0F, 2.0F, 14.0F});
}

TEST_CASE("a small whole power is a product, also once its exponent is a parameter") {
    const std::vector<float> bases{1.1F, -2.3F, 0.0F, -0.0F, 1e-7F, 37.77F};
    const Array<float> x(bases), y(bases.size());
    for (const int n : {3, 3, 0, 1, 2, -1, -2, 4, 3}) {
        CAPTURE(n);
        launch(x.size(), [&](Index i) { y[i] = pow(x[i], n); });
        std::vector<float> expected;
        for (const double base : bases) { // as in C++, where the exponent has an integer type
            const double square = base * base;
            const std::array<double, 5> powers{1, base, square, base * square, square * square};
            expected.push_back(static_cast<float>(n < 0 ? 1 / powers.at(-n) : powers.at(n)));
        }
        CHECK(y.as<int>().to_vector() == Array(expected).as<int>().to_vector());
    }
    const int large = 21;
    launch(1, [&](Index i) { y[i] = pow(x[i], large); });
    CHECK(y.read(0) == doctest::Approx(std::pow(1.1F, large)));
}
