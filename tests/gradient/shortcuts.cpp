// The ways in which a gradient saves work: that each is taken where it should be, and changes no result.

#include "tests/gradient/derivations.hpp"

using namespace lambent;
using namespace lambent::test;

namespace {

using Body = std::function<void()>;

/// How many adjoints the gradient of a launch writes whole.
std::size_t covered_by(const Body& body) { return derivation_of(body)->covered.size(); }

std::int64_t count_of(const detail::DerivedTrace& trace, detail::Op op) {
    return std::ranges::count(trace.tape.steps, op, &dsl::Step::op);
}

/// Leaves NaNs in the memory that the next arrays of this size will be given.
void spoil_free_memory(std::int64_t count) {
    vector<Array<double>> spoilt;
    for (int k = 0; k < 8; ++k) spoilt.emplace_back(count).fill(std::numeric_limits<double>::quiet_NaN());
}

struct Crowded {
    explicit Crowded(const jit::Givens::Crowd& crowd) { detail::forced_crowd = crowd; }
    ~Crowded() { detail::forced_crowd.reset(); }
    Crowded(const Crowded&) = delete;
    Crowded& operator=(const Crowded&) = delete;
};

} // namespace

TEST_CASE("an adjoint needs no zeros only if a kernel is sure to write all of it") {
    constexpr int rows = 6, columns = 64;
    const Array<double> x = noise(rows * columns), out(rows * columns);
    const Array<double, 2> m = x.reshape(rows, columns), result = out.reshape(rows, columns);
    const auto check = [&](bool covers, const Body& body, int number = __builtin_LINE()) {
        CAPTURE(number);
        CHECK(covered_by(body) == (covers ? 1 : 0));
        // The second launch of two finds a fresh adjoint, and the first one that is not.
        for (const int launches : {1, 2}) {
            check_differences({x}, [&] {
                const Array<double> total(x.size());
                for (int k = 0; k < launches; ++k) {
                    out.fill(0);
                    body();
                    total += out;
                }
                spoil_free_memory(x.size());
                return total;
            });
        }
    };
    const auto by_rows = [&](int begin, int end, int step) -> Body {
        return [=] {
            launch(rows, [&](Index y) {
                Real last;
                for (auto k : range(begin, end, step)) result(y, k) = last = sin(m(y, k) + last);
            });
        };
    };
    const auto by_warps = [&](int end) -> Body {
        return [=] {
            launch(Grid{{1, rows}, {32}}, [&] {
                for (auto k : range(thread_idx().x, end, 32)) result(block_idx().y, k) = sin(m(block_idx().y, k));
            });
        };
    };
    check(true, [&] { launch(x.size(), [&](Index i) { out[i] = sin(x[i]); }); });
    check(true, [&] { launch(x.size() / 2, [&](Index i) { out[i] = x[2 * i] * x[(2 * i) + 1]; }); });
    check(true, [&] { launch(x.size() - 2, [&](Index i) { out[i] = x[i] * x[i + 1] * x[i + 2]; }); });
    check(true, [&] { launch(x.size(), [&](Index i) { out[i] = sin(x[(i + 5) % (rows * columns)]); }); });
    check(true, by_rows(0, columns, 1));
    check(true, by_rows(columns - 1, -1, -1));
    check(true, by_warps(columns));

    check(false, [&] { launch(x.size() - 1, [&](Index i) { out[i] = sin(x[i]); }); });
    check(false, [&] { launch(x.size(), [&](Index i) { out[i] = sin(x[i / 2]); }); });
    check(false, [&] { launch(x.size() - 3, [&](Index i) { out[i] = x[i] * x[i + 2]; }); });
    check(false, [&] {
        launch(x.size(), [&](Index i) {
            $if (i == 7) $exit;
            out[i] = sin(x[i]);
        });
    });
    check(false, [&] {
        launch(rows, [&](Index y) {
            for (auto k : range(columns)) {
                $if (k == y + 40) $break;
                result(y, k) = sin(m(y, k));
            }
        });
    });
    check(false, by_rows(0, columns, 2));
    check(false, by_rows(columns - 1, 0, -1));
    check(false, by_warps(columns - 1));
}

TEST_CASE("a kernel that covers a view leaves the rest of its array's gradient zero") {
    Array<double> x = noise(40), out(20);
    for (const Array<double>& part : {x.slice({0, 20}), x.slice({0, 40, 2})}) {
        check_differences({x}, [&] {
            launch(20, [&](Index i) { out[i] = sin(part[i]); });
            spoil_free_memory(40);
            return out;
        });
    }
}

TEST_CASE("a loop whose bounds show it to be short is run once and then reversed, and a long one from checkpoints") {
    int items = 0; // Bounds that change between launches of one size would count as unknown.
    for (const int step : {1, 3, -7}) {
        for (const int rounds : {0, 1, 256, 257, 320}) {
            CAPTURE(step);
            CAPTURE(rounds);
            Array<double> x = noise(++items), out(items);
            const auto body = [&] {
                launch(items, [&](Index i) {
                    Real y = x[i];
                    const int begin = step > 0 ? 2 : rounds * -step, end = begin + (rounds * step);
                    const auto counts = step == 1 ? range(begin, end) : range(begin, end, step);
                    for (auto k : counts) y += 0.01 * sin(y + k);
                    out[i] = y;
                });
            };
            const std::int64_t loops = count_of(*derivation_of(body)->reverse, detail::Op::begin_loop);
            CHECK((rounds > 256 ? loops > 2 : loops <= 2));
            check_differences({x}, [&] {
                body();
                return out;
            });
        }
    }
}

TEST_CASE("a launch that reads what it wrote fills its log as it runs, if the bounds tell how deep that is") {
    constexpr int rows = 5, columns = 50;
    Array<double, 2> m = noise(rows * columns).reshape(rows, columns), out({rows, columns});
    const auto body = [&] {
        launch(rows, [&](Index y) {
            for (auto k : range(columns)) out(y, k) = sin(m(y, k));
            for (auto k : range(columns - 2, -1, -1)) out(y, k) = out(y, k) * cos(out(y, k + 1));
        });
    };
    CHECK(derivation_of(body)->known_log_depth == 2 * (columns - 1));
    const auto launches_in_backward = [&](std::int64_t budget) {
        GradientTape tape({m}, body, {.budget = budget});
        const auto before = stats().launches;
        tape.backward(out.row(2).slice({0, 1}));
        return std::pair(stats().launches - before, tape.gradient(m).to_vector());
    };
    // An eighth of the smaller budget cannot hold the log.
    const auto [few, from_kept] = launches_in_backward(0);
    const auto [more, from_repeated] = launches_in_backward(24 * rows * columns * sizeof(double) / 2);
    CHECK(few < more);
    CHECK_LT(distance(from_kept, from_repeated), 1e-14);
    check_differences({m}, [&] {
        body();
        return out;
    });
}

TEST_CASE("items that load the same elements in a loop add up their sums first" * doctest::test_suite("brief")) {
    using Triple = Vec<double, 3>;
    const Array<double> reals = noise(3 * 70), weights = noise(70, 2);
    const Array<Triple> points = reals.as<Triple>();
    for (const bool has_warps : {false, true}) {
        for (const std::array<int, 2> shape : {std::array{128, 3}, std::array{7, 10}}) {
            CAPTURE(has_warps);
            CAPTURE(shape[0]);
            const Crowded crowded({.members = 3, .has_warps = has_warps});
            Array<double, 2> out({shape[0], shape[1]});
            const auto body = [&] {
                launch({shape[0], shape[1]}, [&](Index y, Index x) {
                    const Var<Triple> own = points[((y * 10) + x) % 70];
                    Real total;
                    for (auto k : range(70)) {
                        const Var<Triple> other = points[k];
                        total += weights[k] * sin((own.x * other.y) + (own.y * other.z)) * other.x;
                        $if (own.z > other.z) total += cos(total / 50) * weights[k];
                    }
                    out(y, x) = total;
                });
            };
            const auto derivation = derivation_of(body);
            REQUIRE(derivation->reverse_domain);
            CHECK(derivation->reverse_domain->rank == (has_warps ? 0 : 2));
            CHECK(count_of(*derivation->reverse, detail::Op::shuffle_xor) == (has_warps ? 6 : 0));
            check_differences({reals, weights}, [&] {
                body();
                return out;
            });
        }
    }
}

TEST_CASE("the common sums of a small array are spread over columns") {
    const Crowded crowded({.columns = 8, .most_bytes = 100});
    const Array<double> all = noise(14), x = noise(100, 2), out(100);
    const auto check = [&](const Array<double>& weights, bool spreads, bool has_blocks) {
        const auto each = [&](const Index& i) { out[i] = (weights[1] * sin(x[i] * weights[i % 7])) + weights[6]; };
        const auto body = [&] {
            if (has_blocks)
                launch(Grid{{5}, {20}}, [&] { each(global_idx().x); });
            else
                launch(100, each);
        };
        const auto derivation = derivation_of(body);
        CHECK(std::ranges::count(derivation->reverse->arrays, jit::Part::columns, &detail::DerivedTrace::Array::part) ==
              (spreads ? 1 : 0));
        check_differences({all, x}, [&] {
            body();
            return out * all.slice({4, 5});
        });
    };
    check(all.slice({3, 10}), true, false);
    check(all.slice({3, 10}), true, true);
    check(all.slice({0, 14, 2}), false, false);
    check(all, false, false);
}

TEST_CASE("sums along loaded segments are atomic only if those are out of order") {
    const Crowded crowded({.has_slow_atomics = true});
    Array<double> values = noise(12), out(4);
    // `check` would find a race if plain sums met. Only in the first case do no two segments share an element.
    for (const vector<int>& bounds : {vector{0, 3, 3, 10, 12}, vector{0, 5, 2, 7, 12}, vector{4, 12, 12, 0, 5}}) {
        const Array<int> starts(bounds);
        const auto walk = [&](int extra, int scale) -> Body {
            return [=] {
                launch(4, [&](Index row) {
                    Real total;
                    for (auto k : range(starts[row], min(starts[row + 1] + extra, 12)))
                        total += sin((scale == 1 ? values[k] : values[k / scale]) * (row + 1));
                    out[row] = total;
                });
            };
        };
        CHECK(derivation_of(walk(0, 1))->survey);
        CHECK_FALSE(derivation_of(walk(0, 2))->survey);
        for (const Body& body : {walk(0, 1), walk(1, 1), walk(0, 2)}) {
            check_differences({values}, [&] {
                body();
                return out;
            });
        }
    }
}
