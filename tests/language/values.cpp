#include "tests/support/support.hpp"

#include <algorithm>
#include <climits>
#include <limits>
#include <tuple>

using namespace lambent;
using namespace lambent::test;
using namespace std; // Our overloads must still win.

namespace {

/// The bits of a T or a Var<T>, with one pattern for every NaN.
template <class T>
auto bits_of(const auto& value) {
    if constexpr (is_integral_v<T>)
        return cast<uint64_t>(value);
    else
        return select(isnan(value), ~uint64_t{0}, bit_cast<detail::BitsOf<T>>(value));
}

/// Checks that each result of `formulas(a, b)` has the same type and bits in a kernel as on the host, for every pair.
template <class A, class B, class F>
void check_against_host(const vector<A>& left, const vector<B>& right, F formulas) {
    using Results = decltype(formulas(A{}, B{}));
    constexpr size_t count = tuple_size_v<Results>;
    const auto each = [](auto visit) {
        [&]<size_t... K>(index_sequence<K...>) {
            (visit(integral_constant<size_t, K>{}), ...);
        }(make_index_sequence<count>{});
    };
    const Array<A> a(left);
    const Array<B> b(right);
    const Array<uint64_t, 3> out({left.size(), right.size(), count});
    const auto body = [&](Index i, Index j) {
        const auto results = formulas(a[i], b[j]);
        each([&](auto k) {
            using T = tuple_element_t<k, Results>;
            static_assert(is_same_v<tuple_element_t<k, remove_const_t<decltype(results)>>, Var<T>>);
            out(i, j, k()) = bits_of<T>(get<k>(results));
        });
    };
    launch({left.size(), right.size()}, body, {.math = Math::strict});
    const auto got = out.mapped(Access::read);
    for (size_t i = 0; i < left.size(); ++i) {
        for (size_t j = 0; j < right.size(); ++j) {
            const Results expected = formulas(left[i], right[j]);
            vector<uint64_t> wanted;
            each([&](auto k) { wanted.push_back(bits_of<tuple_element_t<k, Results>>(get<k>(expected))); });
            for (size_t k = 0; k < count; ++k) CHECK_MESSAGE(got(i, j, k) == wanted[k], i, ", ", j, ": formula ", k);
        }
    }
}

template <class T>
vector<T> reals() {
    using Limits = numeric_limits<T>;
    return {T(0),
            -T(0),
            T(0.1),
            T(-2.5),
            T(3),
            T(0.5),
            T(1e10),
            T(-1e-7),
            Limits::max(),
            Limits::min() / 8,
            -Limits::infinity(),
            Limits::quiet_NaN()};
}

} // namespace

TEST_CASE("integers have C++'s promotions") {
    const auto formulas = [](auto a, auto b) {
        auto narrow = a;
        narrow += b;
        narrow *= 3;
        return tuple(a + b, a - b, a * b, a / b, a % b, a & b, a | b, a ^ b, ~a, -b, !a, a >> 3, b << 2, a + 0.5F,
                     b * 2.0, min(a, b), max(a, b), clamp(a, -5, 5), abs(a), narrow);
    };
    check_against_host<int8_t, uint16_t>({-128, -1, 0, 127}, {1, 7, 65535}, formulas);
    check_against_host<int64_t, uint64_t>({-(1LL << 40), -1, 9}, {1, 1ULL << 20}, formulas);
}

TEST_CASE("bit counts and rotations") {
    const auto formulas = [](auto a, auto b) {
        return tuple(popcount(a), countl_zero(a), countr_zero(a), countl_one(a), countr_one(a), has_single_bit(a),
                     bit_floor(a), rotl(a, b), rotr(a, b));
    };
    check_against_host<uint8_t, int>({0, 1, 0x90, 255}, {0, 3, -1, 70}, formulas);
    check_against_host<uint64_t, int>({0, 6, 1ULL << 63, ~0ULL}, {0, 3, -1, 70}, formulas);
}

TEST_CASE_TEMPLATE("the exact real functions", T, float, double) {
    check_against_host(reals<T>(), reals<T>(), [](auto a, auto b) {
        return tuple(a + b, (a * b) - a, a / b, a < b, a == b, a != b, a >= b, sqrt(a), floor(a), ceil(a), trunc(a),
                     round(a), rint(a), fabs(a), copysign(a, T(-1)), fma(a, b, a), fmod(a, b), remainder(a, b),
                     fdim(a, b), nextafter(a, b), isnan(a), isinf(a), isfinite(a), isnormal(a), logb(a), ldexp(a, -140),
                     ldexp(a, 200), min(a, b) + T(0), max(a, b) + T(0), cast<float>(a), cast<Half>(a),
                     cast<BFloat16>(a));
    });
}

TEST_CASE_TEMPLATE("short floats are computed in float and rounded", T, Half, BFloat16) {
    const vector<T> values{T(0.1F), T(-3.0F), T(1001.0F), T(6e-8F), T(60000.0F)};
    check_against_host(values, values, [](auto a, auto b) {
        return tuple(a + b, a * b, a / b, -a, a < b, a * 2.0F, sqrt(a), cast<int>(a), cast<double>(a));
    });
}

TEST_CASE("what C++ leaves undefined, from constants and from memory") {
    const Array<int> in(vector{INT_MIN, -1, 7, 0, 1, 33, INT_MAX});
    const Array<float> real(vector{1e20F, NAN, -5.0F, 1e10F, 3.0F});
    const Array<int, 3> out({20, 2, 11});
    const auto write = [](View<int> to, const auto& integer, const auto& number) {
        to[0] = integer(0) / integer(1);
        to[1] = integer(0) % integer(1);
        to[2] = integer(2) / integer(3);
        to[3] = integer(2) % integer(3);
        to[4] = integer(4) << integer(5);
        to[5] = integer(6) + integer(4);
        to[6] = cast<int>(number(0));
        to[7] = cast<int>(number(1));
        to[8] = cast<uint8_t>(number(2));
        to[9] = cast<int8_t>(number(0));
        to[10] = fmod(number(3), number(4));
    };
    const vector<int> integers = in.to_vector();
    const vector<float> numbers = real.to_vector();
    launch(20, [&](Index i) {
        $if (i % 3 == 1) {
            write(
                out.row(i).row(0), [&](int k) { return Var<int>(integers[k]); },
                [&](int k) { return Var<float>(numbers[k]); });
            write(
                out.row(i).row(1), [&](int k) { return in[k + (i >> 8)]; }, [&](int k) { return real[k + (i >> 8)]; });
        }
    });
    const vector expected{INT_MIN, 0, 0, 7, 2, INT_MIN, INT_MAX, 0, 0, 127, 1};
    CHECK(out.row(19).row(0).to_vector() == expected);
    CHECK(out.row(19).row(1).to_vector() == expected);
}

TEST_CASE("a product fuses with the sum that it feeds, unless the math is strict") {
    const float x = 1 + 0x1p-12F, y = 1 + 0x1p-11F;
    const Array<float> in(vector{x, y}), out(5);
    const auto body = [&](Index) {
        out[0] = (in[0] * in[0]) - in[1];
        out[1] = (Var<float>(x) * x) - y;
        out[2] = in[1] - (in[0] * in[0]);
        out[3] = (in[0] * in[0]) - (in[0] * in[0]);
        out[4] = -(-(in[0] * in[0])) - in[1];
    };
    launch(1, body);
    const auto says_so = [](const std::string& deviation) { return deviation.starts_with("A product of floats"); };
    const float rest = std::ranges::any_of(out.device().info().deviations, says_so) ? 0 : 0x1p-24F;
    CHECK(out.to_vector() == vector{rest, rest, -rest, rest, 0.0F});
    launch(1, body, {.math = Math::strict});
    CHECK(out.to_vector() == vector<float>(5));
}

TEST_CASE("a transcendental function gives the same bits from a constant as from memory") {
    const Array<float> in(vector{0.7F}), out(8);
    launch(1, [&](Index) {
        int next = 0;
        for (const Var<float>& x : {Var<float>(0.7F), in[0]}) {
            for (const Var<float>& y : {sin(x), exp(x), pow(x, 2.5F), log(x)}) out[next++] = y;
        }
    });
    const vector<float> got = out.to_vector();
    CHECK(vector(got.begin(), got.begin() + 4) == vector(got.begin() + 4, got.end()));
    CHECK(got[0] == doctest::Approx(0.64421769));
    CHECK(got[2] == doctest::Approx(0.40996341));
}

TEST_CASE("any byte but zero is true") {
    const Array<uint8_t> bytes(vector<uint8_t>{0, 1, 2, 255});
    const Array<bool> flags = bytes.as<bool>();
    const Array<int> out(4);
    launch(4, [&](Index i) { out[i] = flags[i] + (10 * (flags[i] == true)) + (100 * !flags[i]); });
    CHECK(out.to_vector() == vector{100, 11, 11, 11});
}

TEST_CASE("neighbouring items store neighbouring bytes") {
    const Array<uint8_t> bytes(1001);
    launch(1001, [&](Index i) {
        $if (i % 7 != 0) bytes[i] = i;
    });
    vector<uint8_t> expected = ramp<uint8_t>(1001);
    for (size_t index = 0; index < expected.size(); index += 7) expected[index] = 0;
    CHECK(bytes.to_vector() == expected);
}
