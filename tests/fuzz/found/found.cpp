// Each mistake of the compiler's that the fuzzer has found, as the smallest kernel that shows it.

#include "tests/support/support.hpp"

using namespace lambent;

TEST_CASE("a block's sum is right when it holds the kernel's first bounds check") {
    const Array<float> out(64);
    const auto sum = [&] {
        const Var<float> total = block_sum(1.0f);
        out[thread_idx().x] = total;
    };
    launch(Grid{.blocks = {1}, .threads = {64}}, sum);
    CHECK(out.to_vector() == std::vector<float>(64, 64));
}

TEST_CASE("a loop that counts down to a negated bound stops there") {
    const Array<int> radius(std::vector{-9, 0, 6});
    const Array<float> turns(3);
    launch(3, [&](Index i) {
        const Var<int> end = -radius[i];
        Var<float> count = 0;
        $for (Var<int> j = 14, j > end, --j) {
            count += 1;
        }
        turns[i] = count;
    });
    CHECK(turns.to_vector() == std::vector<float>{5, 14, 20});
}

TEST_CASE("a block of one thread runs what follows a barrier once") {
    const Array<int, 2> cells({2, 2});
    const Array<int> votes(1), old(1);
    const auto exchange = [&] {
        const Index i = global_idx().x;
        atomic_store(cells(i, 1), 1);
        const Var<std::uint32_t> vote = ballot(cells(i, i) < -4);
        const Var<int> before = atomic_exchange(cells(i, 1), 0);
        votes[i] = vote;
        old[i] = before;
    };
    launch(Grid{.blocks = {1}, .threads = {1}}, exchange);
    CHECK(old.read(0) == 1);
}

TEST_CASE("a block of two threads moves whole records") {
    const Array<Vec<float, 4>> points(std::vector<Vec<float, 4>>{{1, 2, 3, 4}, {}, {5, 6, 7, 8}});
    const Array<Vec<float, 4>> out(3);
    launch(Grid{.blocks = {1}, .threads = {2}}, [&] { out[2 - (2 * thread_idx().x)] = points[2 * thread_idx().x]; });
    CHECK(out.as<float>().to_vector() == std::vector<float>{5, 6, 7, 8, 0, 0, 0, 0, 1, 2, 3, 4});
}

TEST_CASE("what is read before a barrier is not read again after it") {
    const Array<std::int8_t, 2> rows({128, 6});
    const Array<std::int8_t> before(128);
    launch(Grid{.blocks = {1}, .threads = {128}}, [&] {
        const Var<std::int8_t> old = rows(thread_idx().x, 0);
        sync_threads();
        rows(thread_idx().x, 0) = 1;
        before[thread_idx().x] = old;
    });
    CHECK(before.to_vector() == std::vector<std::int8_t>(128, 0));
}

TEST_CASE("a 64-bit integer may be cut to 16 bits and widened again") {
    const Array<std::uint64_t> in(std::vector<std::uint64_t>{0x1'2345'8002});
    const Array<int> out(1);
    launch(1, [&](Index i) { out[i] = cast<std::uint16_t>(in[i]) >> 1; });
    CHECK(out.read(0) == 0x4001);
}

TEST_CASE("a compare-and-exchange before a warp operation gives the old value") {
    const Array<int> out(32);
    launch(Grid{.blocks = {1}, .threads = {16}}, [&] {
        auto slots = shared<int>(16);
        auto t = thread_idx().x;
        slots[t] = t;
        Var<int> old = atomic_compare_exchange(slots[t], 1, 7);
        out[t + 16] = shuffle_up(old, 1);
        out[t] = old + slots[t];
    });
    CHECK(out.slice({0, 3}).to_vector() == std::vector{0, 8, 4});
    CHECK(out.slice({16, 19}).to_vector() == std::vector{0, 0, 1});
}

TEST_CASE("some threads may exit late in a kernel that a failed check could have ended early") {
    const Array<std::int64_t> in(192);
    for (const int leaver : {23, 8}) {
        const Array<int> rows(24);
        const auto mark = [&] {
            auto slots = shared<std::int64_t>(24);
            const Var<int> first = thread_idx().y * block_dim().x;
            slots[1] = View(in).reshape(2, 96)(0, 1);
            sync_threads();
            $if (first == leaver) $exit;
            rows[first] = 1;
        };
        launch(Grid{.blocks = {1}, .threads = {8, 3}}, mark);
        CHECK(rows.slice({0, 24, 8}).to_vector() == std::vector{1, leaver == 8 ? 0 : 1, 1});
    }
}

TEST_CASE("a function of a product with a NaN is a NaN") {
    const Array<float> in(std::vector{2.5F}), out(6);
    launch(1, [&](Index i) {
        const Var<float> product = in[i] * std::numeric_limits<float>::quiet_NaN();
        int place = 0;
        for (const auto& result :
             {round(product), rint(product), trunc(product), floor(product), ceil(product), exp(product)})
            out[place++] = result;
    });
    for (const float result : out.to_vector()) CHECK(std::isnan(result));
}

TEST_CASE_TEMPLATE("a remainder that a driver can foresee to be a NaN is stored", T, float, double) {
    const Array<T> in(std::vector<T>{7});
    for (const bool nearest : {false, true}) {
        CAPTURE(nearest);
        const auto rest = [&](const Var<T>& a, const Var<T>& b) -> Var<T> {
            return nearest ? remainder(a, b) : fmod(a, b);
        };
        const Array<T> out(2);
        launch(1, [&](Index i) {
            Var<T> endless = std::numeric_limits<T>::infinity(), chained = 0;
            $for (Var<int> turn = 0, turn < 3, ++turn) {
                endless = rest(endless, cast<T>(turn + 1));
                chained = in[i] * rest(chained, cast<T>(turn));
            }
            out[0] = endless;
            out[1] = chained;
        });
        for (const T result : out.to_vector()) CHECK(std::isnan(result));
    }
}

TEST_CASE("bits of two numbers may be merged in only some lanes") {
    const auto merge = [](int form, const auto& x, const auto& y) {
        constexpr std::uint32_t low = 0xffff;
        const auto real = [](const auto& bits) { return bit_cast<float>(bits); };
        switch (form) {
        case 0: return (x & low) | (y & ~low);
        case 1: return (y & ~low) | (x & low);
        case 2: return (x & 0x0ff00ff0U) + (y & 0xf00ff00fU);
        case 3: return (x & 0x0ff00ff0U) ^ (y & 0xf00ff00fU);
        case 4: return ((x >> 12) << 12) | (y % 4096U);
        case 5: return ((x >> 12) << 12) + (y % 4096U);
        default: return bit_cast<std::uint32_t>(copysign(real(x), real(y)));
        }
    };
    constexpr int size = 64;
    std::vector<std::uint32_t> words(2 * size);
    for (std::uint32_t k = 0; k < words.size(); ++k) words[k] = (k * 0x9e3779b9U) & 0xbfffffffU;
    const Array<std::uint32_t, 2> in({2, size}, words);
    const Array<std::uint32_t> out(size);
    for (int form = 0; form < 7; ++form) {
        for (const int kept : {0, 1}) {
            CAPTURE(form);
            CAPTURE(kept);
            const auto choose = [&](const auto& x, const auto& y) {
                return select(x < y, merge(form, x, y), kept == 0 ? x : y);
            };
            launch(Grid{.blocks = {size / 16}, .threads = {16}}, [&] { // one register of AVX-512
                const Index i = global_idx().x;
                out[i] = choose(Var<std::uint32_t>(in(0, i)), Var<std::uint32_t>(in(1, i)));
            });
            std::vector<std::uint32_t> expected(size);
            for (int i = 0; i < size; ++i) expected[i] = choose(words[i], words[size + i]);
            CHECK(out.to_vector() == expected);
        }
    }
}

TEST_CASE("each thread runs once in a block whose rows have one thread") {
    const Array<std::uint64_t> count(1);
    const Array<float> limit(std::vector{3.0F});
    for (const std::uint32_t mode : {2U, 3U}) { // the second makes it a parameter
        launch(Grid{.blocks = {1}, .threads = {1, 2, 2}}, [&] {
            auto slots = shared<float>(4);
            const Var<int> own = (thread_idx().z * 2) + thread_idx().y;
            atomic_add(count[0], 1UL);
            $if (cast<std::uint32_t>(limit[0]) < 7U) {
                $for (Var<int> step = 0, step < 16 && Var<std::uint32_t>(mode) != 1U, ++step) slots[own] = step;
            }
        });
    }
    CHECK(count.read(0) == 8);
}

TEST_CASE("a rounded short float survives a barrier before it") {
    const Array<std::uint8_t, 2> rows({2, 9}, std::vector<std::uint8_t>(18, 9));
    const Array<BFloat16> out(64);
    launch(Grid{.blocks = {1}, .threads = {64}}, [&] {
        const Var<int> row = thread_idx().x / 32;
        sync_threads();
        out[thread_idx().x] = round(cast<BFloat16>(rows(row, 2)));
    });
    for (const BFloat16 rounded : out.to_vector()) CHECK(static_cast<float>(rounded) == 9);
}

TEST_CASE("a choice between a negative zero and one keeps the zero's sign") {
    const Array<float> in(std::vector{2.0F, 0.0F}), out(4);
    launch(2, [&](Index i) {
        out[i] = -cast<float>(in[i] < 1.0F);
        out[i + 2] = select(in[i] > 1.0F, -0.0F, 1.0F);
    });
    CHECK(out.as<std::uint32_t>().to_vector() == std::vector{0x80000000U, 0xbf800000U, 0x80000000U, 0x3f800000U});
}

TEST_CASE("a large integer with few significant bits overflows a Half") {
    const Array<std::uint32_t> in(std::vector{5U});
    const Array<float> out(2);
    launch(1, [&](Index i) {
        out[0] = cast<float>(cast<Half>(in[i] << 23U));
        out[1] = cast<float>(cast<Half>(cast<std::int64_t>(in[i] & 15U) * -65536));
    });
    constexpr float infinity = std::numeric_limits<float>::infinity();
    CHECK(out.to_vector() == std::vector{infinity, -infinity});
}

TEST_CASE_TEMPLATE("every thread makes every turn of a loop that starts with an atomic on shared memory", T,
                   std::int64_t, float, double) {
    constexpr int threads = 64;
    for (const int turns : {2, 3, 7, 23}) { // the second makes it a parameter
        const Array<T> out(threads);
        launch(Grid{.blocks = {1}, .threads = {threads}}, [&] {
            auto slots = shared<T>(4 * threads);
            const Var<int> own = 4 * thread_idx().x; // several threads to a bank
            slots[own] = 0;
            Var<int> turn = 0;
            $while (true) {
                atomic_add(slots[own], T{1});
                turn += 1;
                $if (turn * turn >= turns * turns) $break;
            }
            out[thread_idx().x] = slots[own];
        });
        CHECK(out.to_vector() == std::vector(threads, static_cast<T>(turns)));
    }
}

TEST_CASE("a NaN whose payload does not fit in a float is still a NaN there") {
    const Array<float> in(std::vector{7.0F}), out(2);
    const auto nan = std::bit_cast<double>(0xfff0'0000'0000'0001);
    launch(1, [&](Index i) {
        const auto table = constant(std::array{Half(7), Half(-3.5F)});
        out[0] = cast<float>(in[i] + nan);
        out[1] = cast<float>(cast<float>(table[i + 1]) + nan);
    });
    for (const float sum : out.to_vector()) CHECK(std::isnan(sum));
}

TEST_CASE_TEMPLATE("the magnitude of the lowest number is that number", T, std::int16_t, std::int32_t, std::int64_t) {
    constexpr T lowest = std::numeric_limits<T>::lowest();
    const Array<T> in(std::vector{lowest}), divisor(std::vector<T>{3});
    const Array<std::int64_t> out(3);
    launch(1, [&](Index i) {
        const Var<T> magnitude = cast<T>(abs(in[i]));
        out[0] = magnitude;
        out[1] = cast<std::int64_t>(magnitude > T{1});
        out[2] = magnitude % divisor[i];
    });
    CHECK(out.to_vector() == std::vector<std::int64_t>{lowest, 0, lowest % 3});
}

TEST_CASE("a short number that was raised to zero can be compared with zero") {
    const Array<std::int16_t> in(std::vector<std::int16_t>{257, -257});
    const Array<int> out(2);
    launch(2, [&](Index i) {
        const Var<int> turns = clamp(in[i] | 95, 0, 5);
        const Var<std::int8_t> first = cast<std::int8_t>(64 * in[i]);
        Var<int> ran = 0;
        for ([[maybe_unused]] auto turn : range(first, cast<std::int8_t>(first + turns), std::int8_t{3})) ran = 1;
        out[i] = ran;
    });
    CHECK(out.to_vector() == std::vector{1, 0});
}

TEST_CASE_TEMPLATE("what some items assign in or after a loop does not reach their neighbours", T, bool, std::int8_t,
                   float, std::int64_t) {
    constexpr int items = 64;
    const Array<int> turns(std::vector{2});
    const Array<float> scratch(3 * items);
    std::vector<int> expected(items);
    expected[0] = expected[1] = 1;
    const auto check = [&](auto choose) {
        const Array<int> out(items);
        launch(items, [&](Index i) {
            Var<T> chosen = T{0};
            choose(i, chosen, turns[0]);
            out[i] = cast<int>(chosen);
        });
        CHECK(out.to_vector() == expected);
    };
    check([&](Index i, Var<T>& chosen, Var<int> count) {
        for ([[maybe_unused]] auto turn : range(0, count, 1)) {
            scratch[3 * i] *= scratch[3 * i];
            $if (i > 1) $continue;
            chosen = T{1};
        }
    });
    check([&](Index i, Var<T>& chosen, Var<int> count) {
        for ([[maybe_unused]] auto turn : range(0, count, 1)) {
            scratch[3 * i] *= scratch[3 * i];
            chosen = select(i > 1, chosen, T{1});
        }
    });
    check([&](Index i, Var<T>& chosen, Var<int> count) {
        $if (i > 1) {
            for ([[maybe_unused]] auto turn : range(0, max(count, 1), 1)) scratch[3 * i] += scratch[3 * i];
        } else {
            for ([[maybe_unused]] auto turn : range(0, max(count, 1), 1)) scratch[3 * i] *= scratch[3 * i];
            chosen = T{1};
        }
    });
}

TEST_CASE("a loop that some threads run once before a barrier keeps its effect") {
    for (const int base : {8, -257}) { // the second makes it a parameter
        const Array<std::int64_t> out(48);
        const Array<int> passed(1);
        launch(Grid{.blocks = {1}, .threads = {24, 2}}, [&] {
            auto slots = shared<std::int64_t>(48);
            const Var<int> own = (thread_idx().y * 24) + thread_idx().x;
            slots[own] = 1;
            $for (Var<int> turn = 0, turn < own / 32, ++turn) slots[own] = std::int64_t{1} + (turn + base);
            passed[0] = shuffle(7, lane_id());
            out[own] = slots[own];
        });
        CHECK(out.read(31) == 1);
        CHECK(out.read(32) == base + 1);
    }
}

TEST_CASE("what some items of a row take from a choice of the whole row does not reach their neighbours") {
    const Array<int> in(std::vector{6});
    const Array<int, 2> out({3, 8}), scratch({8, 3});
    const auto columns = scratch.transposed();
    launch({3, 8}, [&](Index row, Index column) {
        Var<int> chosen = 0;
        for ([[maybe_unused]] auto turn : range(0, cast<int>(row), 1)) {
            const Var<int> offered = select(row != 1, 1, in[0]);
            columns(row, column) += columns(row, column);
            $if (column > 1) $continue;
            chosen = offered;
        }
        out(row, column) = chosen;
    });
    CHECK(out.row(1).to_vector() == std::vector{6, 6, 0, 0, 0, 0, 0, 0});
}

TEST_CASE("each way of a branch gives its own value, though that is the same for all who take it") {
    const Array<Half> in(std::vector{Half(8)}), first(96), second(96);
    for (const Half taken : {Half(5), Half(-0.25F)}) { // the second makes it a parameter
        launch(96, [&](Index i) {
            Var<Half> difference, total = Half(1);
            $if (i < 95) {
                total += in[0];
            } else {
                difference = total - taken;
            }
            first[i] = difference;
            second[i] = total;
        });
        CHECK(float(first.read(94)) == 0);
        CHECK(float(first.read(95)) == 1 - float(taken));
        CHECK(float(second.read(94)) == 9);
        CHECK(float(second.read(95)) == 1);
    }
}

TEST_CASE("stores that end the two ways of a branch go to their own arrays") {
    for (const int edge : {9, 2}) { // the second makes it a parameter
        const Array<Half> step(std::vector{Half(3)});
        const Array<int> counters(31), high(31), low(31);
        launch(31, [&](Index i) {
            atomic_exchange(counters[i], 1);
            $if (cast<int>(i) >= edge) {
                atomic_exchange(counters[i], cast<int>(cast<Half>(Var<int>(edge))));
                high[i] = 1;
            } else {
                atomic_add(counters[i], cast<int>(step[0]));
                low[i] = 1;
            }
        });
        std::vector<int> expected(31);
        std::fill_n(expected.begin(), edge, 1);
        CHECK(low.to_vector() == expected);
        for (int& flag : expected) flag = 1 - flag;
        CHECK(high.to_vector() == expected);
    }
}

TEST_CASE_TEMPLATE("whichever zero min or max gives, what is computed from it has the right sign", T, float, double) {
    const Array<std::uint8_t> in(40);
    const Array<T, 2> out({40, 8});
    launch(40, [&](Index i) {
        int place = 0;
        const Var<T> own = cast<T>(in[i]), common = cast<T>(in[0]);
        for (const Var<T>& zero : {own, common}) {
            out(i, place++) = max(zero, -T{0}) + T{0};
            out(i, place++) = abs(max(zero, -T{0}));
            out(i, place++) = abs(min(-zero, T{0}));
            out(i, place++) = copysign(max(-zero, zero), T{1});
        }
    });
    for (const T result : out.to_vector()) REQUIRE((result == 0 && !std::signbit(result)));
}

TEST_CASE("what only some threads did under a test of the whole block stays their own across a barrier") {
    std::vector<int> expected(100);
    for (int thread = 0; thread < 100; ++thread) expected[thread] = thread % 32 % 5 == 0 ? 0 : 1;
    const Grid grid{.blocks = {1}, .threads = {100}};
    for (const std::uint64_t mode : {65536U, 257U}) { // the second makes it a parameter
        const Array<int> stayed(100), noted(100);
        const auto unless_fifth = [&](const auto& leave) {
            const auto cells = shared<std::int64_t>(100);
            cells[thread_idx().x] = 1;
            $if (Var<std::uint64_t>(mode) != 1U) {
                $if (lane_id() % 5 < 1) leave();
            }
            atomic_max(cells[thread_idx().x], 1);
        };
        launch(grid, [&] {
            unless_fifth([] { $exit; });
            sync_threads();
            stayed[thread_idx().x] = 1;
        });
        CHECK(stayed.to_vector() == expected);
        launch(grid, [&] {
            Var<int> note = 1;
            call([&] {
                unless_fifth([&] {
                    note = 0;
                    $return();
                });
            });
            sync_threads();
            noted[thread_idx().x] = note;
        });
        CHECK(noted.to_vector() == expected);
    }
}

TEST_CASE("a shifted integer overflows a Half in a block of one thread, which has no vectors") {
    const Grid alone{.blocks = {1}, .threads = {1}};
    const Array<std::int16_t> in(std::vector<std::int16_t>{3});
    const Array<std::int64_t> whole(1);
    launch(alone, [&] { whole[0] = cast<std::int64_t>(cast<Half>(in[0] << 28)); });
    CHECK(whole.read(0) == std::numeric_limits<std::int64_t>::max());

    const Half infinity = std::numeric_limits<Half>::infinity();
    const Array<Half> halves(std::vector(3, infinity));
    for (const int factor : {75, 257}) { // the second makes it a parameter
        launch(alone, [&] {
            halves[1] = cast<Half>(in[0] << 28);
            halves[2] = halves[0] - cast<Half>(Var<int>(factor) << 24);
        });
        CHECK(halves.read(1) == infinity);
        CHECK(isnan(halves.read(2)));
    }
}

TEST_CASE("a signalling NaN is chosen and converted as any other NaN is") {
    constexpr int count = 40;
    const Array<std::uint32_t> bits(std::vector<std::uint32_t>(count, 0x7f80'0001));
    const Array<float> chosen(count), least(std::vector<float>(count, 2)), clamped(count);
    const Array<std::uint16_t> converted(count);
    launch(count, [&](Index i) {
        const Var<float> x = bit_cast<float>(bits[i]);
        chosen[i] = select(x > 1.0f, x, 1.0f);
        clamped[i] = min(max(x, 3.0f), 4.0f);
        converted[i] = cast<std::uint16_t>(x);
        atomic_min(least[i], x);
    });
    CHECK(chosen.to_vector() == std::vector<float>(count, 1));
    CHECK(clamped.to_vector() == std::vector<float>(count, 3));
    CHECK(converted.to_vector() == std::vector<std::uint16_t>(count, 0));
    CHECK(least.to_vector() == std::vector<float>(count, 2));
}
