#include "tests/algorithms/support.hpp"

#include <sstream>

namespace lambent::test {
namespace {

using Ints = std::vector<int>;

TEST_CASE("an expression is one kernel, with the types and values of plain numbers") {
    const std::vector<float> x = numbers<float>(1009, -50, 50);
    const std::vector<std::int8_t> k = numbers<std::int8_t>(1009, -128, 127, 2);
    const Array<float> a(x);
    const Array<const std::int8_t> b = strided(k);
    const auto expression = select(a > 0 && b != 3, a * b + 0.5, sqrt(abs(a)) - (b << 2));
    static_assert(std::is_same_v<decltype(expression), const Expression<double, 1>>);

    const auto before = stats().launches;
    const Array c = expression;
    CHECK_EQ(stats().launches - before, 1);
    std::vector<double> expected(x.size());
    for (std::size_t i = 0; i < x.size(); ++i) {
        expected[i] = x[i] > 0 && k[i] != 3 ? (x[i] * k[i]) + 0.5 : std::sqrt(std::abs(x[i])) - (k[i] << 2);
    }
    CHECK_ELEMENTS(c, expected);
}

TEST_CASE("a host operand may be a bit-field") {
    struct Flags {
        int low : 3;
    } flags{2};
    const Array<int> a = iota<int>(3);
    a += flags.low;
    CHECK_ELEMENTS(Array<int>(flags.low - (a + flags.low)), Ints{-2, -3, -4});
}

TEST_CASE("shapes broadcast as in NumPy") {
    const Array<int, 3> a = iota<int, 3>({2, 1, 3});
    const Array<int, 2> b({2, 1}, Ints{100, 200});
    const Array<int, 3> c = a + b + 1000 * iota<int>(3);
    CHECK(c.shape() == Shape<3>(2, 2, 3));
    CHECK_ELEMENTS(c, Ints{100, 1101, 2102, 200, 1201, 2202, 103, 1104, 2105, 203, 1204, 2205});

    c.assign(-b);
    CHECK_ELEMENTS(c.row(1), Ints{-100, -100, -100, -200, -200, -200});
    CHECK((Array<int, 2>({0, 3}) + iota<int>(3)).size() == 0);
    CHECK(Array(Array<int, 2>({0, 3}) + iota<int>(3)).shape() == Shape<2>(0, 3));
}

TEST_CASE("a mismatch names both shapes, and writes nothing") {
    const Array<int, 2> a({2, 3});
    const Array<int> b(4);
    CHECK_EQ(refusal([&] { a.assign(1 + (a * b)); }),
             "assign() needs shapes that broadcast together, but operator* got (2, 3) and (4)");
    CHECK_EQ(refusal([&] { a.assign(b + 1); }),
             "assign() needs a source that broadcasts to the shape (2, 3), but got (4)");
    CHECK_EQ(refusal([] { iota<int>(-1); }), "iota() needs extents of 0 or more, but got the shape (-1)");
    CHECK_EQ(refusal([] { sum(iota<int, 2>({1LL << 40, 1}) + iota<int>(1LL << 40)); }),
             "sum() needs fewer than 2^63 elements, but got the shape (1099511627776, 1099511627776)");
    CHECK_ELEMENTS(a, Ints(6));
}

TEST_CASE("overlapping assignment is as through a temporary") {
    const int n = 5003;
    const Ints start = numbers<int>(n, -1000, 1000);
    const Array<int> a(start);
    const auto expect = [&](const std::function<int(int)>& element) {
        Ints expected(n);
        for (int i = 0; i < n; ++i) expected[i] = element(i);
        CHECK_ELEMENTS(a, expected);
        a.copy_from(start);
    };
    a.slice({1, n}).assign(a.slice({0, n - 1}));
    expect([&](int i) { return start[std::max(i - 1, 0)]; });
    a.slice({0, n - 1}) = a.slice({1, n});
    expect([&](int i) { return start[std::min(i + 1, n - 1)]; });
    a.slice({1, n}) -= a.slice({0, -1});
    expect([&](int i) { return start[i] - (i > 0 ? start[i - 1] : 0); });
    a += a.slice({{}, {}, -1});
    expect([&](int i) { return start[i] + start[n - 1 - i]; });
    a -= a.slice({0, 1});
    expect([&](int i) { return start[i] - start[0]; });
    a.assign(transform([&](auto i) { return a[(i + 7) % n]; }, iota<int>(n)));
    expect([&](int i) { return start[(i + 7) % n]; });

    const int side = 70;
    const Array<int, 2> m = a.slice({0, side * side}).reshape(side, side);
    const auto mirrored = [&](int i) { return start[i < side * side ? (i % side * side) + (i / side) : i]; };
    m.assign(m.transposed());
    expect(mirrored);
    m += m.transposed();
    expect([&](int i) { return i < side * side ? start[i] + mirrored(i) : start[i]; });

    // The source is the same memory in smaller elements.
    a.assign(a.as<std::int16_t>().slice({0, n}) + 0);
    expect([&](int i) { return static_cast<std::int16_t>(start[i / 2] >> (i % 2 * 16)); });

    const auto before = stats().launches;
    a *= a + 2;
    CHECK_EQ(stats().launches - before, 1);
    expect([&](int i) { return start[i] * (start[i] + 2); });
}

TEST_CASE("= on a named array rebinds it") {
    Array<int> a = iota<int>(3);
    const Array<int> old = a;
    a = a + 10;
    CHECK_ELEMENTS(a, Ints{10, 11, 12});
    CHECK_ELEMENTS(old, Ints{0, 1, 2});
}

TEST_CASE("an expression holds its arrays, and is refused once one is written") {
    const auto kept = Array<int>(Ints{1, 2, 3}) + 10;
    CHECK_ELEMENTS(kept, Ints{11, 12, 13});

    const Array<int> a(4), table(4);
    const auto direct = a + 10;
    const auto indirect = transform([=](auto i) { return table[i]; }, iota<int>(4));
    const auto front = a.slice({0, 2}) + 10;
    a.slice({2, 4}).fill(1);
    table.fill(1);
    const std::string message = " got an expression whose operand of shape (4) was written after the expression was "
                                "made; an expression is lazy, so store it in an Array before the write";
    CHECK_EQ(refusal([&] { sum(direct); }), "sum()" + message);
    CHECK_EQ(refusal([&] { a.assign(indirect); }), "assign()" + message);
    CHECK_ELEMENTS(front, Ints{10, 10});
}

TEST_CASE("a write to other elements leaves an expression usable" * doctest::test_suite("brief")) {
    const Array<int, 2> m = iota<int, 2>({4, 3});
    const auto column = m.transposed().row(0) + 1;
    m.transposed().row(1).fill(-1);
    m.slice({}, {2, 3}) += 5;
    CHECK_ELEMENTS(column, Ints{1, 4, 7, 10});
    m.slice({3, 4}, {0, 1}).fill(0);
    CHECK_THROWS_AS(sum(column), LaunchError);

    const Array<int> a = iota<int>(60);
    const auto middle = a.slice({20, 23}) * 2;
    for (int k = 0; k < 17; ++k) a.slice({40, 60}).fill(k);
    for (int k = 0; k < 17; ++k) a.slice({k, k + 1}).fill(k);
    CHECK_ELEMENTS(middle, Ints{40, 42, 44});
    a.slice({22, 60}).fill(0);
    for (int k = 0; k < 17; ++k) a.slice({40, 60}).fill(k);
    CHECK_THROWS_AS(sum(middle), LaunchError);
}

TEST_CASE("a sum fuses only with a product that has no name, as in a kernel") {
    const int n = 1000;
    const Array<float> a = random_normal<float>(n, 1), b = random_normal<float>(n, 2), c = random_normal<float>(n, 3);
    const Array<float> fused(n), both(n), rounded = a * b;
    launch(n, [&](const Index& i) {
        fused[i] = (a[i] * b[i]) + c[i];
        both[i] = (a[i] * c[i]) - (b[i] * c[i]);
    });
    const std::vector<float> unfused = (rounded + c).to_vector();
    REQUIRE_NE(first_difference(fused.to_vector(), unfused), none);
    CHECK_ELEMENTS((a * b) + c, fused.to_vector());
    CHECK_ELEMENTS(transform([](auto x, auto y) { return x * y; }, a, b) + c, fused.to_vector());
    CHECK_ELEMENTS((a * c) - (b * c), both.to_vector());
    const Array<float> updated = c.clone();
    updated += a * b;
    CHECK_ELEMENTS(updated, fused.to_vector());

    auto p = a * b;
    CHECK_ELEMENTS(p - p, std::vector<float>(n)); // NOLINT(misc-redundant-expression)
    CHECK_ELEMENTS(p - rounded, std::vector<float>(n));
    CHECK_ELEMENTS(p + c, unfused);
    CHECK_ELEMENTS(decltype(p){p} + c, unfused);
    updated.assign(c);
    updated += p;
    CHECK_ELEMENTS(updated, unfused);

    const auto pairs = [](const Array<float>& x) { return x.as<Vec<float, 2>>(); };
    CHECK_ELEMENTS(Array((pairs(a) * pairs(b)) + pairs(c)).as<float>(), fused.to_vector());
    CHECK_ELEMENTS(sum(a.reshape(-1, 500) * b.reshape(-1, 500), 1),
                   matmul(a.reshape(-1, 1, 500), b.reshape(-1, 500, 1)).to_vector());
    const auto rows = a.reshape(-1, 100) * b.reshape(-1, 100);
    const std::vector<float> plain_sums = sum(+rounded.reshape(-1, 100), 1).to_vector();
    CHECK_ELEMENTS(sum(rows, 1), plain_sums);
    CHECK_NE(first_difference(sum(a.reshape(-1, 100) * b.reshape(-1, 100), 1).to_vector(), plain_sums), none);
}

Expression<int, 1> looked_up(const Array<int>& indices, int gain) {
    const Ints table{10, 20, 30};
    const Array<int> offsets(Ints{1, 2, 3});
    return transform([&](auto i) { return (constant(table)[i] * gain) + offsets[i]; }, indices);
}

TEST_CASE("transform keeps what it captured when it was called" * doctest::test_suite("brief")) {
    const Array<int> a(Ints{2, 0, 1});
    int gain = 2;
    Ints table{10, 20, 30};
    Array<int> offsets(Ints{1, 2, 3});
    const auto kept = transform([&](auto i) { return (constant(table)[i] * gain) + offsets[i]; }, a);
    gain = 3;
    table.assign(3, 0);
    offsets = Array<int>(3);
    CHECK_ELEMENTS(kept, Ints{63, 21, 42});

    const auto twice = looked_up(a, 2), tenfold = looked_up(a, 10);
    CHECK_ELEMENTS(tenfold - twice, Ints{240, 80, 160});
    CHECK_EQ(sum(twice), 126);

    const auto before = stats().compiles;
    for (int k = 0; k < 10; ++k) CHECK_ELEMENTS(looked_up(a, k), Ints{(30 * k) + 3, (10 * k) + 1, (20 * k) + 2});
    CHECK_LE(stats().compiles - before, 2);
}

TEST_CASE("the function of a transform may use all of the language") {
    const Array<int, 2> m = iota<int, 2>({5, 4});
    const Array<int> other = 100 * iota<int>(4);
    const Ints digits{3, 1, 4, 1, 5};
    const auto function = [&](const Var<int>& x) {
        const View<int> row = select(x % 2 == 0, m.row(x % 5), View<int>(other));
        const View<int> spare = local<int>(4);
        Var<Vec<int, 4>> parts = row.as<Vec<int, 4>>()[0];
        for (auto k : range(3, -1, -1)) {
            $if (k == x % 4 && row[k] > 0) {
                $continue;
            }
            spare[k] = parts[k] + constant(digits)[k];
        }
        parts[x % 4] += call([&] {
            $if (x > 6) {
                $return(spare[1]);
            }
            return spare[2] * 2;
        });
        LAMBENT_ASSERT(x < 100);
        return parts.x + (2 * parts.y) + (3 * parts.z) + (4 * parts.w);
    };
    const Array<int> expected(20);
    launch(20, [&](const Index& i) { expected[i] = function(i); });
    const auto lazy = transform(function, iota<int>(20));
    CHECK_ELEMENTS(lazy, expected.to_vector());
    CHECK_ELEMENTS(inclusive_scan(lazy), inclusive_scan(expected).to_vector());
    CHECK_THROWS_WITH_AS(transform(function, iota<int>(101)).to_vector(), doctest::Contains("x < 100"), KernelError);

    const auto counting = [](Var<int> x) {
        int count = 0;
        $if (x > 0) {
            x -= ++count;
        }
        return x + count;
    };
    CHECK_THROWS_AS(transform(counting, other).to_vector(), TraceError);
    CHECK_THROWS_WITH_AS(transform([&](auto x) { return atomic_add(other[0], x); }, m),
                         doctest::Contains("use launch()"), TraceError);
}

TEST_CASE("an operator that writes or prints names its line") {
    const Array<int> a(3), b(4);
    const auto names_line = [](const std::function<void()>& call, int line = __builtin_LINE()) {
        const std::string place = "expressions.cpp:" + std::to_string(line) + " ";
        CHECK_THROWS_WITH_AS(call(), doctest::Contains(place.c_str()), Error);
    };
    names_line([&] { a += b; });
    names_line([&] { a -= b * 2; });
    names_line([&] { a *= b; });
    names_line([&] { a /= b; });
    names_line([&] { a %= b; });
    names_line([&] { a &= b; });
    names_line([&] { a |= b; });
    names_line([&] { a ^= b; });
    names_line([&] { a <<= b; });
    names_line([&] { a.slice({0, 1}) >>= b; });
    names_line([&] { a.slice({0, 2}) = b; });
    names_line([&] { a.slice({0, 2}) = a + b; });
    std::ostringstream text;
    names_line([&] { text << a + b; });
}

TEST_CASE("transform takes structs, Vecs and control flow") {
    const Array<Affine> maps(std::vector<Affine>{{2, 1}, {3, 5}});
    const auto apply = [](const Var<Affine>& map, const Var<Vec<int, 2>>& point) {
        Var<Vec<int, 2>> moved = point * cast<int>(map.scale);
        $if (map.shift > 1) {
            moved.y += cast<int>(map.shift);
        }
        return moved;
    };
    const Array<Vec<int, 2>> points = transform(apply, maps, Vec<int, 2>{10, 20});
    CHECK_ELEMENTS(points.as<int>(), Ints{20, 40, 30, 65});
}

TEST_CASE("a host number that changes costs one more compile") {
    const Array<std::int16_t> a(100);
    const auto before = stats().compiles;
    for (int step = 1; step <= 20; ++step) a += step;
    CHECK_LE(stats().compiles - before, 2);
    CHECK_EQ(a.read(99), 210);
}

TEST_CASE("a long chain of operations needs no deep stack, and a shared part is computed once") {
    Expression<unsigned, 1> chain = iota<unsigned>(2);
    for (int k = 0; k < 20'000; ++k) chain = ~chain;
    CHECK_ELEMENTS(chain, std::vector<unsigned>{0, 1});

    Expression<unsigned, 1> doubled = iota<unsigned>(2);
    for (int k = 0; k < 31; ++k) doubled = doubled + doubled;
    CHECK_ELEMENTS(doubled, std::vector<unsigned>{0, 1U << 31});
}

TEST_CASE("an expression prints as its array does") {
    std::ostringstream text;
    text << iota<int>(3) + 10;
    CHECK_EQ(text.str(), to_string(Array<int>(Ints{10, 11, 12})));
}

TEST_CASE("an expression runs where its arrays are, and never across devices") {
    const Device other(Device::preferred().name() == "check" ? "cpu" : "check");
    const Array<int> here(3), there(3, other);
    CHECK(Array(there + iota<int>(3)).device() == other);
    CHECK(Array(iota<int>(3, other)).device() == other);
    CHECK_THROWS_AS(Array(here + there), LaunchError);
    CHECK_THROWS_AS(here.assign(there + 1), LaunchError);
    CHECK_THROWS_AS(sort_by_key(here, there), LaunchError);
    CHECK_THROWS_AS(matmul(here, there), LaunchError);
    CHECK_THROWS_AS(launch(1, [&](const Index&) { sum(here); }), TraceError);
}

TEST_CASE("the forms that do not wait can be recorded in a Graph") {
    const Array<int> a(Ints{3, 1, 2}), running(3);
    const Array<int64_t> total(1);
    const Graph graph([&] {
        sort(a);
        inclusive_scan_into(running, a);
        sum_into(total, running);
    });
    graph.replay();
    CHECK_EQ(total.read(0), 10);
    a.copy_from(Ints{30, 20, 10});
    graph.replay();
    CHECK_EQ(total.read(0), 100);
}

} // namespace
} // namespace lambent::test
