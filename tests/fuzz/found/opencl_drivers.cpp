// Kernels that an OpenCL driver for CPUs gets wrong unless the back end works round it.

#include "tests/support/support.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

using namespace lambent;

namespace {

constexpr int count = 4096;

/// Numbers of both signs, with bits all over.
template <class T>
std::vector<T> scattered(int salt) {
    std::vector<T> values(count);
    for (int k = 0; k < count; ++k) values[k] = static_cast<T>(((k * salt) % 2001) - 1000) / T{7};
    return values;
}

/// Checks a choice between `merge(x, y)` and either operand against the same code on the host. A block is one vector
/// wide, so that the instruction takes its constant from memory, which is the form that goes wrong.
template <class T, class Merge>
void check_merge_under_condition(const std::vector<T>& xs, const std::vector<T>& ys, Merge merge, Math math) {
    const Array<T> x(xs), y(ys), out(count);
    for (const bool keeps_x : {true, false}) {
        const auto body = [&] {
            const Index i = global_idx().x;
            const Var<T> a = x[i], b = y[i];
            out[i] = select(a < b, merge(a, b), keeps_x ? a : b);
        };
        constexpr int threads = 32 / sizeof(T);
        launch(Grid{.blocks = {count / threads}, .threads = {threads}}, body, {.math = math});
        std::vector<T> expected = keeps_x ? xs : ys;
        for (int k = 0; k < count; ++k) {
            if (xs[k] < ys[k]) expected[k] = merge(xs[k], ys[k]);
        }
        CHECK(out.to_vector() == expected);
    }
}

} // namespace

TEST_CASE_TEMPLATE("copysign under a condition takes the right bits of each number", T, float, double) {
    const auto merge = [](const auto& a, const auto& b) {
        using std::copysign;
        return copysign(a, b);
    };
    for (const Math math : {Math::standard, Math::fast}) {
        check_merge_under_condition(scattered<T>(37), scattered<T>(101), merge, math);
    }
}

TEST_CASE_TEMPLATE("a merge of two integers under a condition takes the right bits of each", T, std::uint32_t,
                   std::uint64_t) {
    std::vector<T> xs(count), ys(count);
    for (T k = 0; k < count; ++k) {
        xs[k] = static_cast<T>(k * 0x9e3779b97f4a7c15U);
        ys[k] = static_cast<T>(k * 0xc2b2ae3d27d4eb4fU);
    }
    constexpr T mask = 0xff0f0;
    const auto check = [&](const auto& merge) { check_merge_under_condition(xs, ys, merge, Math::standard); };
    check([](const auto& a, const auto& b) { return (a & T{mask}) | (b & T{~mask}); });
    check([](const auto& a, const auto& b) { return ((a ^ b) & T{mask}) ^ b; });
    check([](const auto& a, const auto& b) { return (a / 256U * 256U) + (b % 256U); });
}

TEST_CASE("fast math rounds to whole numbers") {
    const std::vector<float> values = scattered<float>(37);
    const Array<float> x(values), out(count);
    const auto check = [&](const auto& whole) {
        launch(count, [&](Index i) { out[i] = whole(x[i]); }, {.math = Math::fast});
        std::vector<float> expected(count);
        std::ranges::transform(values, expected.begin(), whole);
        CHECK(out.to_vector() == expected);
    };
    using std::round, std::floor, std::ceil, std::trunc, std::rint;
    check([](const auto& a) { return round(a); });
    check([](const auto& a) { return floor(a) + ceil(a); });
    check([](const auto& a) { return trunc(a) + rint(a); });

    const Array<std::uint8_t, 2> rows({2, 9}, std::vector<std::uint8_t>(18, 9));
    const Array<BFloat16> rounded(64);
    const auto after_barrier = [&] {
        const Var<int> row = thread_idx().x / 32;
        sync_threads();
        rounded[thread_idx().x] = round(cast<BFloat16>(rows(row, 2)));
    };
    launch(Grid{.blocks = {1}, .threads = {64}}, after_barrier, {.math = Math::fast});
    CHECK(std::ranges::all_of(rounded.to_vector(), [](BFloat16 value) { return static_cast<float>(value) == 9; }));
}

TEST_CASE("a loop may step by a number that it loads") {
    const Array<int> steps(std::vector{3});
    const Array<std::uint8_t, 2> marks({4, 96});
    launch(Grid{.blocks = {1}, .threads = {1}}, [&] {
        for (auto j : range(1, 19, (steps[0] & 1) + 1)) marks(j & 3, 1) = 1;
    });
    CHECK(marks.slice({}, {1, 2}).to_vector() == std::vector<std::uint8_t>{0, 1, 0, 1});
}

TEST_CASE("the last turn of a loop that leaves a call early stores its own counter") {
    const Array<int> numbers(std::vector{5, 3}), last(1);
    launch(1, [&](Index) {
        const Var<std::uint32_t> first = cast<std::uint32_t>(numbers[0]);
        const Var<int> turns = cast<int>(first % 38U);
        $for (Var<int> j = 0, j < turns, ++j) {
            last[0] = call([&] {
                $if (cast<std::uint32_t>(j) == cast<std::uint32_t>(numbers[1]) &&
                     cast<Half>(first) == cast<Half>(first)) {
                    $return(1);
                }
                return j;
            });
        }
    });
    CHECK(last.read(0) == 4);
}

TEST_CASE_TEMPLATE("a negated number stays each thread's own across a barrier", T, float, double) {
    constexpr int threads = 16;
    const Array<T> out(threads);
    std::vector<T> expected(threads);
    for (int k = 0; k < threads; ++k) expected[k] = static_cast<T>(-k * (threads - 1));
    using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
    const auto check = [&](Math math, const auto& negate) {
        const auto body = [&] {
            const auto numbers = shared<int>(threads);
            numbers[thread_idx().x] = thread_idx().x;
            const Var<T> negated = negate(cast<T>(thread_idx().x));
            sync_threads();
            out[thread_idx().x] = negated * cast<T>(numbers[threads - 1]);
        };
        launch(Grid{.blocks = {1}, .threads = {threads}}, body, {.math = math});
        CHECK(out.to_vector() == expected);
    };
    check(Math::standard, [](const Var<T>& x) { return -x; });
    check(Math::standard, [](const Var<T>& x) { return x * T{-1}; });
    check(Math::standard, [](const Var<T>& x) { return -T{0} - x; });
    check(Math::standard, [](const Var<T>& x) { return bit_cast<T>(bit_cast<Bits>(x) ^ std::bit_cast<Bits>(-T{0})); });
    check(Math::fast, [](const Var<T>& x) { return T{0} - x; });
}
