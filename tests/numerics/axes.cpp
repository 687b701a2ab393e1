// Views, reductions, scans and sorts along axes, and the arrays that are made from positions.

#include "tests/numerics/support.hpp"

#include <lambent/fft.hpp>

using namespace lambent;
using namespace lambent::test;

TEST_CASE("permuted reorders the axes of an Array and of a View" * doctest::test_suite("brief")) {
    const Array<int, 3> t = iota<int, 3>({2, 3, 4});
    const Array<int, 3> turned = t.permuted(-1, 0, 1);
    CHECK(turned.shape() == Shape<3>(4, 2, 3));
    CHECK_EQ(turned.shape(-1), 3);
    CHECK_EQ((t + 1).shape(-3), 2);
    CHECK_EQ(turned.read(3, 1, 2), 23);
    const Array<int, 3> seen = generate(turned.shape(), [&](Index k, Index i, Index j) {
        const View<int, 3> view = View(t).permuted(2, 0, 1);
        return view(k, i, j) + cast<int>(view.shape(-1)) - 3;
    });
    CHECK(seen.to_vector() == turned.to_vector());
    CHECK_EQ(refusal<Error>([&] { t.permuted(0, 2, -1); }), "permuted() needs each axis once, but got axis 2 twice");
    CHECK_EQ(refusal<Error>([&] { t.permuted(0, 1, 3); }), "permuted() needs an axis from -3 to 2, but got 3");
    CHECK_EQ(refusal<Error>([&] { t.shape(-4); }), "shape() needs an axis from -3 to 2, but got -4");
}

TEST_CASE("keepdims leaves the reduced axes with one element") {
    const Array<int, 3> t = iota<int, 3>({2, 3, 4});
    CHECK(sum(t, 1, keepdims).shape() == Shape<3>(2, 1, 4));
    CHECK(sum(t, keepdims).read(0, 0, 0) == 276);
    CHECK(argmax(t, {0, 2}, keepdims).shape() == Shape<3>(1, 3, 1));
    CHECK(reduce(t, 0, max, -1, keepdims).to_vector() == vector{3, 7, 11, 15, 19, 23});
    CHECK(sum(t - reduce_min(t, 2, keepdims)) == 36);
    const Array<double, 3> out({1, 3, 1});
    mean_into(out, t, {0, 2}, keepdims);
    CHECK(out.to_vector() == vector{7.5, 11.5, 15.5});
}

TEST_CASE("statistics, scans and sorts along an axis of any view equal the host's") {
    std::minstd_rand random(1);
    const auto one_round = [&](const Tuning&) {
        const Array<int, 3> t = random_view<int>(random, is_referee() ? 40 : 300);
        const vector<int> values = numbers<int>(t.size(), -3, 9);
        t.copy_from(values);
        const int axis = static_cast<int>(random() % 3);
        INFO(t.shape(0), " ", t.shape(1), " ", t.shape(2), ", axis ", axis);
        vector<double> means, variances;
        vector<int64_t> counts, order(t.size());
        vector<int> sums(t.size()), earlier(t.size()), sorted(t.size());
        each_line(t.shape(), axis, [&](const vector<int64_t>& line) {
            const auto n = static_cast<double>(line.size());
            int total = 0, squares = 0, largest = 5;
            vector<int64_t> ranked(line.size());
            std::iota(ranked.begin(), ranked.end(), 0);
            std::ranges::sort(ranked, {}, [&](int64_t k) { return std::pair(values[line[k]], k); });
            for (std::size_t k = 0; k < line.size(); ++k) {
                const int value = values[line[k]];
                sums[line[k]] = total += value;
                earlier[line[k]] = std::exchange(largest, std::max(largest, value));
                squares += value * value;
                order[line[k]] = ranked[k];
                sorted[line[k]] = values[line[ranked[k]]];
            }
            means.push_back(total / n);
            variances.push_back(((n * squares) - (1.0 * total * total)) / (n * n));
            counts.push_back(std::ranges::count_if(line, [&](int64_t k) { return values[k] != 0; }));
        });
        CHECK_ELEMENTS(mean(t, axis), means);
        CHECK_LT(relative_error(variance(t, axis).to_vector(), variances), 1e-14);
        CHECK_ELEMENTS(count_nonzero(t, axis), counts);
        CHECK(all_of(any_of(t, axis) == (count_nonzero(t, axis) > 0)));
        CHECK(all_of(all_of(t, axis) == (count_nonzero(t, axis) == t.shape(axis))));
        CHECK_ELEMENTS(inclusive_scan(t, axis - 3), sums);
        CHECK_ELEMENTS(exclusive_scan(t, axis) + t, sums);
        CHECK_ELEMENTS(exclusive_scan(t, 5, max, axis), earlier);
        CHECK_ELEMENTS(argsort(t, axis), order);
        const Array<int, 3> copy = t.clone(), negated = -t;
        sort_by_key(t, negated, axis);
        CHECK_ELEMENTS(t, sorted);
        CHECK_ELEMENTS(-negated, sorted);
        inclusive_scan_into(copy, copy, axis);
        CHECK_ELEMENTS(copy, sums);
    };
    for (int round = 0; round < (is_referee() ? 1 : 5); ++round) in_each_form(one_round);
}

TEST_CASE("a few long lines are scanned in order, and sorted apart") {
    const int length = 700;
    const vector<Affine> maps = affine_maps(2 * int64_t{length});
    vector<Affine> composed = maps;
    for (int k = 1; k < 2 * length; ++k) composed[k] = k == length ? maps[k] : compose(composed[k - 1], maps[k]);
    vector<float> keys = noise<float>(2 * int64_t{length});
    keys[3] = not_a_number;
    const Array<float, 2> unsorted({2, length}, keys);
    keys[3] = INFINITY;
    std::sort(keys.begin(), keys.begin() + length);
    std::sort(keys.begin() + length, keys.end());
    keys[length - 1] = not_a_number;
    in_each_form([&](const Tuning&) {
        CHECK_ELEMENTS(inclusive_scan(Array<Affine, 2>({2, length}, maps), compose, 1), composed);
        CHECK(exclusive_scan(full({2, length}, 1), 1).slice({}, {{}, {}, length - 1}).to_vector() ==
              vector{0, length - 1, 0, length - 1});
        const Array<float, 2> lines = unsorted.clone();
        sort(lines);
        CHECK_ELEMENTS(lines, keys);
    });
}

TEST_CASE("statistics are stable, and follow NumPy with NaNs and with nothing" * doctest::test_suite("brief")) {
    CHECK_EQ(variance(cast<float>(iota<int>(3000) % 3) + 1e7F), doctest::Approx(2.0 / 3));
    const Array<float> nothing(0), odd(vector<float>{0, not_a_number});
    CHECK(std::isnan(mean(nothing)));
    CHECK(std::isnan(variance(odd)));
    CHECK((all_of(nothing) && !any_of(nothing) && any_of(odd) && !all_of(odd)));
    const Array<std::complex<float>> z(vector<std::complex<float>>{{1, 2}, {3, -2}});
    CHECK(mean(z) == 2.0F);
    CHECK(variance(z) == 5.0F);
}

TEST_CASE("runs of equal keys are found and combined") {
    in_each_form([](const Tuning&) {
        vector<int> keys = numbers<int>(3000, 0, 2), firsts;
        std::fill_n(keys.begin() + 100, 1500, 7);
        const vector<Affine> maps = affine_maps(3000);
        vector<Affine> composed;
        vector<int64_t> lengths;
        for (std::size_t k = 0; k < keys.size(); ++k) {
            if (k > 0 && keys[k] == keys[k - 1]) {
                composed.back() = compose(composed.back(), maps[k]);
                ++lengths.back();
                continue;
            }
            firsts.push_back(keys[k]);
            composed.push_back(maps[k]);
            lengths.push_back(1);
        }
        const auto [found, counts] = reduce_by_key(strided(keys), full(3000, true));
        CHECK_ELEMENTS(found, firsts);
        CHECK_ELEMENTS(counts, lengths);
        CHECK_ELEMENTS(reduce_by_key(Array(keys) + 1, Array(maps), compose).values, composed);
    });
    const Array<float> mixed(vector<float>{2, not_a_number, -0.0F, 2, 0, not_a_number});
    CHECK_ELEMENTS(unique(mixed), vector<float>{-0.0F, 2, not_a_number});
    CHECK(unique(Array<int>(0)).size() == 0);
    const Array<int> a(vector{5, 1, 5, 3}), count(1);
    unique_into(a.slice({0, 2}), count, a);
    CHECK((a.to_vector() == vector{1, 3, 5, 3} && count.read(0) == 3));
    CHECK_EQ(refusal([&] { reduce_by_key(a, mixed); }),
             "reduce_by_key() needs a value for each of its 4 keys, but got 6");
}

TEST_CASE("a search finds the places that the standard library's does" * doctest::test_suite("brief")) {
    vector<int> sorted = numbers<int>(200, 0, 50);
    std::ranges::sort(sorted);
    vector<int64_t> lower, upper;
    for (int value = -2; value < 54; ++value) {
        lower.push_back(std::ranges::lower_bound(sorted, value) - sorted.begin());
        upper.push_back(std::ranges::upper_bound(sorted, value) - sorted.begin());
    }
    const Array<int> line = strided(sorted);
    CHECK_ELEMENTS(lower_bound(line, iota<int>(56) - 2), lower);
    CHECK_ELEMENTS(generate(56, [&](Index i) { return upper_bound(line, i - 1.5); }), upper);
    const Array<float> with_nan(vector<float>{1, not_a_number});
    CHECK(lower_bound(with_nan, with_nan).to_vector() == vector<int64_t>{0, 1});
    CHECK(upper_bound(Array<float>(0), with_nan).to_vector() == vector<int64_t>{0, 0});
}

TEST_CASE("arrays are made from positions and from pieces" * doctest::test_suite("brief")) {
    CHECK(generate({2, 3}, [](Index y, Index x) { return (10 * y) + x; }).to_vector() ==
          vector<int64_t>{0, 1, 2, 10, 11, 12});
    CHECK(full({1, 2}, Vec<int, 2>{1, 2}).to_vector() == vector<Vec<int, 2>>{{1, 2}, {1, 2}});
    CHECK(linspace(0, 1, 5).to_vector() == vector{0.0, 0.25, 0.5, 0.75, 1.0});
    CHECK(Array(linspace(0.1F, 0.7F, 100)).read(-1) == 0.7F);
    CHECK(linspace(3.0F, 9, 1).to_vector() == vector{3.0F});

    const Array<int, 2> m = iota<int, 2>({2, 3});
    const Array<int> indices(vector{2, 0});
    CHECK(take(m.transposed(), indices + 1).to_vector() == vector{4, 3});
    CHECK(take(m, indices, -1).to_vector() == vector{2, 0, 5, 3});
    CHECK(take(m, indices.reshape(2, 1) / 2, 0).to_vector() == vector{3, 4, 5, 0, 1, 2});
    CHECK(refusal<KernelError>([&] {
              take(indices, indices - 1).to_vector();
          }).find("index -1 in an array of size 2") != std::string::npos);

    CHECK(concatenate({m, m.slice({}, {0, 0}), m.slice({}, {2})}, 1).to_vector() == vector{0, 1, 2, 2, 3, 4, 5, 5});
    concatenate_into(m, {m.slice({1}) * 2, m.slice({0, 1})});
    CHECK(m.to_vector() == vector{6, 8, 10, 0, 1, 2});
    CHECK_EQ(refusal([&] { concatenate({m, m.transposed()}); }),
             "concatenate() needs shapes that differ only along axis 0, but got (2, 3) and (3, 2)");
    CHECK_EQ(refusal([] { linspace(0, 1, -1); }), "linspace() needs extents of 0 or more, but got the shape (-1)");
}

TEST_CASE("a launch's values are combined, and its body runs once for each item") {
    in_each_form([](const Tuning&) {
        for (const auto& [rows, columns] : {std::pair{1, 2500}, {11, 70}, {300, 3}, {0, 5}}) {
            CAPTURE(columns);
            const Array<int, 3> visits({2, rows, columns});
            const int64_t size = visits.size();
            const auto visit = [&](Index z, Index y, Index x) {
                visits(z, y, x) += 1;
                return cast<int>((((z * visits.shape(1)) + y) * visits.shape(2)) + x);
            };
            CHECK_EQ(launch_sum({2, rows, columns}, visit), size * (size - 1) / 2);
            const vector<Affine> maps = affine_maps(size);
            const Array<Affine> on_device(maps);
            const Affine all = launch_reduce(visits.shape(), Affine{3, 4}, compose,
                                             [&](Index z, Index y, Index x) { return on_device[visit(z, y, x)]; });
            CHECK(same_bits(all, std::accumulate(maps.begin(), maps.end(), Affine{3, 4}, compose)));
            CHECK(all_of(visits == 2));
        }
    });
}

TEST_CASE("a launch's total is pairwise, may stay on the device, and tells of mistakes" *
          doctest::test_suite("brief")) {
    const int n = is_referee() ? 20'000 : 20'000'000;
    CHECK_EQ(launch_sum(n, [](Index) { return 0.1F; }), doctest::Approx(0.1 * n).epsilon(1e-6));
    const Array<float> speeds(vector<float>{2, 8, 4}), step(1);
    const Graph graph([&] { launch_reduce_into(step, 3, 1.0F, min, [&](Index i) { return 1 / speeds[i]; }); });
    graph.replay();
    CHECK_EQ(step.read(0), 0.125F);
    CHECK(launch_sum({2, 2}, [](Index y, Index x) { return Var<Vec<int, 2>>{y, x + 1}; }) == Vec<int64_t, 2>{2, 6});
    CHECK(refusal<KernelError>([&] {
              launch_sum(3, [&](Index i) { return speeds[i - 1]; });
          }).find("index -1 in an array of size 3") != std::string::npos);
    const auto leaving = [](Index i) {
        $if (i == 1) $exit;
        return i;
    };
    CHECK(refusal<TraceError>([&] { launch_sum(3, leaving); }).find("cannot $exit") != std::string::npos);
}

TEST_CASE("an expression of hundreds of operations gives each algorithm what its stored values do") {
    const auto stirred = [](Index y, Index x) {
        Var<unsigned> state = cast<unsigned>((y * 1000) + x);
        for (unsigned round = 0; round < 100; ++round) state = (state * 2'654'435'761U) ^ (state >> 13);
        return cast<int>(state % 7);
    };
    const auto lazy = generate({3, 300}, stirred);
    const Array<int, 2> kept = lazy;
    const auto latter = [](auto, auto b) { return b; };
    in_each_form([&](const Tuning&) {
        CHECK_EQ(sum(lazy), sum(kept));
        CHECK_EQ(reduce(lazy, 0, latter), kept.read(2, 299));
        for (const int axis : {0, 1}) CHECK(sum(lazy, axis).to_vector() == sum(kept, axis).to_vector());
        CHECK(histogram(lazy, 7).to_vector() == histogram(kept, 7).to_vector());
    });
    CHECK(inclusive_scan(lazy, 1).to_vector() == inclusive_scan(kept, 1).to_vector());
    CHECK(matmul(lazy, kept.transposed()).to_vector() == matmul(kept, kept.transposed()).to_vector());
    CHECK(fft(lazy).to_vector() == fft(kept).to_vector());
    const auto row = generate({300}, [&](Index x) { return stirred(0, x); });
    const auto [keys, totals] = reduce_by_key(iota<int>(300) / 100, row);
    CHECK(totals.to_vector() == sum(kept.row(0).reshape(3, 100), 1).to_vector());
}
