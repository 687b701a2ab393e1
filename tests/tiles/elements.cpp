#include "support.hpp"

#include <cmath>

namespace lambent::test {
namespace {

using std::max;

/// What `f(row, column)` gives for each element.
std::vector<double> table(int rows, int columns, const std::function<double(int, int)>& f) {
    std::vector<double> values(static_cast<std::size_t>(rows) * columns);
    for (int k = 0; k < rows * columns; ++k) values[k] = f(k / columns, k % columns);
    return values;
}

TEST_CASE("a load reads zeros past every edge, and a store stops at them") {
    const Array<int, 2> in = Array<int>(ramp<int>(12)).reshape(3, 4), out({5, 6}), frame = full({4, 4}, -1);
    launch(Grid{1, 32}, [&] {
        store_tile(out, {0, 0}, load_tile(in, {-1, -1}, {5, 6}) + 100);
        store_tile(frame.slice({1, 3}, {1, 3}), {-2, 1}, tile<int>(20, 20, 7));
    });
    CHECK(doubles(out) == table(5, 6, [](int y, int x) {
              return y >= 1 && y <= 3 && x >= 1 && x <= 4 ? 100 + ((y - 1) * 4) + x - 1 : 100;
          }));
    CHECK(doubles(frame) == table(4, 4, [](int y, int x) { return (y == 1 || y == 2) && x == 2 ? 7 : -1; }));
}

TEST_CASE("operators and functions work by element, and broadcast") {
    const Array<float, 2> out({20, 37});
    const Array<bool, 2> mask({20, 37});
    for (const float factor : {2.0f, 3.0f}) {
        launch(Grid{1, {8, 8}}, [&] {
            const auto rows = tile_index(tile<Half>(20, 1), 0), columns = tile_index(tile<int>(1, 37), -1);
            Tile<float> t = rows * factor - columns;
            t += max(t, t.transposed().transposed() * 2);
            t = select(rows < 3 || !(columns > 4 && columns != 9), sqrt(t * t), -t);
            store_tile(out, {0, 0}, t);
            store_tile(mask, {0, 0}, (t > 0).transposed().transposed());
            CHECK(t.shape(0) * t.shape(-1) == 20 * 37);
        });
        const std::vector<double> expected = table(20, 37, [&](int y, int x) {
            const double first = (y * static_cast<double>(factor)) - x, t = first + max(first, 2 * first);
            return y < 3 || x <= 4 || x == 9 ? std::abs(t) : -t;
        });
        CHECK(doubles(out) == expected);
        CHECK(doubles(mask) == table(20, 37, [&](int y, int x) { return expected[(y * 37) + x] > 0; }));
    }
}

/// In the order that the manual gives.
float ordered_sum(const std::vector<float>& terms) {
    std::array<float, 16> classes{};
    for (std::size_t k = 0; k < terms.size(); ++k) classes.at(k % 16) += terms[k];
    const auto pair = [&](int k) {
        return (classes.at(k) + classes.at(k + 8)) + (classes.at(k + 1) + classes.at(k + 9));
    };
    return (pair(0) + pair(2)) + (pair(4) + pair(6));
}

TEST_CASE("sums have the same bits for any block, along either axis") {
    constexpr int rows = 41, columns = 70;
    const Array<float, 2> in = random_normal<float, 2>({rows, columns}, 1), across({rows, 1}), down({1, columns});
    std::vector<float> row_sums(rows), column_sums(columns);
    for (int y = 0; y < rows; ++y) row_sums[y] = ordered_sum(in.row(y).to_vector());
    for (int x = 0; x < columns; ++x) column_sums[x] = ordered_sum(in.transposed().row(x).to_vector());
    for (const int threads : {32, 200}) {
        launch(Grid{1, threads}, [&] {
            const auto t = load_tile(in, {0, 0}, {rows, columns});
            store_tile(across, {0, 0}, sum(t, 1));
            store_tile(down, {0, 0}, sum(t, -2));
        });
        CHECK(across.to_vector() == row_sums);
        CHECK(down.to_vector() == column_sums);
    }
}

TEST_CASE("an extreme is NaN if any element is, and integers are added in 64 bits") {
    const Array<float, 2> in = Array<float>(std::vector<float>{-3, -1, -2, 5, NAN, 4}).reshape(2, 3), out({2, 2});
    const Array<std::int64_t, 2> total({1, 1});
    launch(Grid{1, 32}, [&] {
        const auto t = load_tile(in, {0, 0}, {2, 3});
        store_tile(out, {0, 0}, reduce_max(t, 1));
        store_tile(out, {0, 1}, reduce_min(cast<Half>(t), 1));
        store_tile(total, {0, 0}, sum(sum(tile<int>(8, 4, 1 << 30), 0), 1));
    });
    const std::vector<float> found = out.to_vector();
    CHECK((found[0] == -1 && found[1] == -3 && std::isnan(found[2]) && std::isnan(found[3])));
    CHECK(total.read(0, 0) == std::int64_t{1} << 35);
}

TEST_CASE("transform may branch, loop and read arrays") {
    const Array<int> squares(std::vector{0, 1, 4, 9, 16});
    const Array<int, 2> out({5, 19});
    launch(Grid{1, 64}, [&] {
        const auto like = tile<int>(5, 19);
        const auto steps = [&](Var<int> row, Var<int> n, const Var<int>& bonus) {
            Var<int> count = squares[row] + bonus;
            $while (n > 1) {
                n = select(n % 2 == 0, n / 2, 3 * n + 1);
                ++count;
            }
            return count;
        };
        store_tile(out, {0, 0}, transform(steps, tile_index(like, 0), tile_index(like, 1), 1000));
    });
    CHECK(doubles(out) == table(5, 19, [](int y, int n) {
              int count = (y * y) + 1000;
              for (; n > 1; ++count) n = n % 2 == 0 ? n / 2 : (3 * n) + 1;
              return count;
          }));
}

TEST_CASE("tiles are variables, which loops carry and swap") {
    const Array<int, 2> out({18, 18});
    launch(Grid{1, 32}, [&] {
        auto a = tile_index(tile<int>(18, 18), 0), b = tile<int>(18, 18, 1);
        for (auto round : range(View(out).shape(0) - 13)) {
            const auto old = a;
            a = b.transposed();
            b = old + b;
            $if (round == 2) {
                b = 0;
            }
        }
        store_tile(out, {0, 0}, a * 100 + b);
    });
    std::vector<double> a = table(18, 18, [](int y, int) { return y; }), b(a.size(), 1);
    for (int round = 0; round < 5; ++round) {
        const auto next =
            table(18, 18, [&](int y, int x) { return round == 2 ? 0 : a[(y * 18) + x] + b[(y * 18) + x]; });
        a = table(18, 18, [&](int y, int x) { return b[(x * 18) + y]; });
        b = next;
    }
    CHECK(doubles(out) == table(18, 18, [&](int y, int x) { return (a[(y * 18) + x] * 100) + b[(y * 18) + x]; }));
}

TEST_CASE("tiles mix with threads, shared memory and what the kernel itself has stored, with no barrier") {
    const Array<int, 2> out({8, 8});
    const Array<int> counter(1), diagonal(8);
    launch(Grid{1, 64}, [&] {
        const auto memory = shared<int>(8, 8);
        const auto ticket = shared<int>(1);
        const Var<int> thread = thread_idx().x;
        memory(thread / 8, thread % 8) = thread;
        $if (thread == 5) {
            ticket[0] = atomic_add(counter[0], 1) + 2;
        }
        const auto t = load_tile(memory, {0, 0}, {8, 8});
        store_tile(memory, {0, 0}, t * ticket[0]);
        store_tile(out, {0, 0}, t);
        store_tile(out, {0, 0}, load_tile(out, {0, 0}, {8, 8}).transposed());
        $if (thread >= 8) {
            $exit;
        }
        diagonal[thread] = memory(thread, thread) + out(thread, 0);
    });
    CHECK(doubles(out) == table(8, 8, [](int y, int x) { return (x * 8) + y; }));
    CHECK(doubles(diagonal) == table(1, 8, [](int, int k) { return 19 * k; }));
    CHECK(counter.read(0) == 1);
}

TEST_CASE("transform sees what threads wrote before it, and not what they write after it") {
    const Array<int, 2> out({16, 16});
    launch(Grid{1, 64}, [&] {
        const auto memory = shared<int>(64);
        memory[thread_idx().x] = thread_idx().x + 1;
        const auto read = [&](const Var<int>& column) { return memory[(63 - column) & 63]; };
        const auto t = transform(read, tile_index(tile<int>(16, 16), 1));
        memory[thread_idx().x] = -1;
        store_tile(out, {0, 0}, t);
    });
    CHECK(doubles(out) == table(16, 16, [](int, int x) { return 64 - x; }));
}

TEST_CASE("a tile operation orders the threads' own accesses on every device alike") {
    const Array<int, 2> in({16, 16}), out({16, 16});
    const Array<int> numbers(64);
    launch(Grid{1, 64}, [&] {
        const auto memory = shared<int>(64);
        const Var<int> thread = thread_idx().x;
        memory[thread] = thread + numbers[thread];
        store_tile(out, {0, 0}, load_tile(in, {0, 0}, {16, 16}));
        numbers[thread] = memory[63 - thread];
    });
    CHECK(doubles(numbers) == table(1, 64, [](int, int x) { return 63 - x; }));
}

TEST_CASE("a Kernel takes tiles of a chosen view, and a Graph replays it") {
    const Kernel copy([](View<float, 2> out, View<const float, 2> a, View<const float, 2> b) {
        const Var<int> top = block_idx().x * 4;
        store_tile(out, {top, 0},
                   load_tile(select(top == 0, a, b), {top, 0}, {4, 4}) + load_tile(out, {top, 0}, {4, 4}));
    });
    const Array<float, 2> out({8, 4}), a = full({8, 4}, 1.0f), b = full({8, 4}, 10.0f);
    const Graph graph([&] { copy(Grid{2, 32}, out, a, b); });
    graph.replay();
    graph.replay();
    CHECK(doubles(out) == table(8, 4, [](int y, int) { return y < 4 ? 2 : 20; }));
}

} // namespace
} // namespace lambent::test
