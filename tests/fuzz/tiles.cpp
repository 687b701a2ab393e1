// Runs random tile programs on devices, and on the model of the tensor cores, and compares them with `check`.

#include "tests/tiles/model.hpp"

#include "runtime/src/launch/programs.hpp"

#include <lambent/tile.hpp>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include <chrono>
#include <deque>
#include <map>
#include <random>

using namespace lambent;

namespace {

using Real = Tile<float>;
using Extents = std::array<int, 2>;

/// What a program's parts share while it is traced.
struct Scope {
    std::deque<Real> variables;
    std::deque<Var<int>> counters;
};

using Expression = std::function<Real(Scope&)>;
using Statement = std::function<void(Scope&)>;
using Number = std::function<Var<int>(Scope&)>;

/// The seed decides all of it, and the device only where its arrays are. Every product is of small whole numbers, and
/// so exact in any order.
class Program {
public:
    Program(std::uint64_t seed, Device device) : engine_(seed), device_(device) {
        const bool is_tidy = chance(70);
        threads_ = is_tidy ? pick({32, 64, 128, 128, 128, 256, 256}) : pick({4, 7, 32, 48, 96, 128, 160});
        for (int& extent : extents_)
            extent = is_tidy ? pick({16, 32, 32, 48, 64, 64, 128}) : pick({1, 2, 5, 8, 16, 24, 33, 64});
        if (extents_[0] + extents_[1] + extents_[2] > 200) extents_[2] = 32;
        for (int& extent : extents_) extent = std::min(extent, std::max(32, threads_));
        is_plain_ = chance(25);
        if (is_plain_) {
            threads_ = pick({128, 128, 256});
            extents_ = {pick({64, 64, 128}), pick({48, 64, 96}), 64};
        }
        blocks_ = {pick({1, 1, 2}), pick({1, 1, 2})};
        math = chance(10) ? Math::strict : Math::standard;
        for (int count = pick({2, 3, 4}); count > 0; --count) {
            const Extents shape = any_shape();
            first_values_.push_back(chance(50) ? Expression() : leaf(shape));
            shapes_.push_back(shape);
        }
        body_ = block(0, pick({1, 2, 3}));
        for (std::size_t k = 0; k < shapes_.size(); ++k) ends_.push_back(store(variable(k), shapes_[k]));
    }

    Grid grid() const { return {{blocks_[0], blocks_[1]}, threads_}; }

    void trace() const {
        Scope scope;
        for (std::size_t k = 0; k < shapes_.size(); ++k) {
            Real& made = scope.variables.emplace_back(tile<float>(shapes_[k][0], shapes_[k][1]));
            if (first_values_[k]) made = first_values_[k](scope);
        }
        body_(scope);
        for (const Statement& end : ends_) end(scope);
    }

    std::vector<double> results() const {
        std::vector<double> all;
        for (const auto& read : readers_) read(all);
        return all;
    }

    Math math;

private:
    int below(std::size_t count) { return static_cast<int>(engine_() % count); }
    bool chance(int percent) { return below(100) < percent; }
    int pick(std::initializer_list<int> choices) { return choices.begin()[below(choices.size())]; }
    int any_extent() { return extents_[below(extents_.size())]; }
    Extents any_shape() { return chance(50) ? Extents{extents_[0], extents_[1]} : Extents{any_extent(), any_extent()}; }

    /// Calls `work` with a zero of a type that products take.
    template <class Work>
    auto with_any_type(Work work) {
        switch (is_plain_ && chance(60) ? 3 + below(2) : below(7)) {
        case 0: return work(std::int8_t{});
        case 1: return work(0.0f);
        case 2: return work(0.0);
        case 3: return work(BFloat16{});
        default: return work(Half{});
        }
    }

    /// Two matrices of about that shape, which lie in their memory in one of several ways.
    template <class T>
    Array<T, 3> array(Extents shape, bool is_output) {
        const int way = chance(is_plain_ ? 92 : 65) ? 0 : below(6);
        const int rows = chance(2) ? 0 : std::max(shape[0] - pick({0, 0, 1, 7}), 1);
        const int columns = std::max(shape[1] - pick({0, 0, 0, 3, 16}), 1);
        const int lines = way == 1 ? columns : rows, width = way == 1 ? rows : columns;
        const int step = way == 2 ? 2 : 1, first = way == 3 ? 1 : 0;
        const int pitch = (((width * step) + 16) / 16 * 16) + (way == 4 ? 1 : 0);
        std::vector<T> values(std::size_t{2} * lines * pitch);
        for (T& value : values) value = static_cast<T>(below(9) - 4);
        const Array<T, 3> whole = Array<T>(values, device_).reshape(2, lines, pitch);
        if (is_output) {
            readers_.emplace_back([whole](std::vector<double>& all) {
                for (const T value : whole.to_vector()) all.push_back(static_cast<double>(value));
            });
        }
        const Array<T, 3> part = whole.slice({}, {{}, {}, way == 5 ? -1 : 1}, {first, first + (width * step), step});
        return way == 1 ? part.permuted(0, 2, 1) : part;
    }

    Number origin(int extent) {
        const int axis = below(3), counter = loops_ > 0 && chance(70) ? below(loops_) : -1;
        const int shift = chance(85) ? 0 : pick({-16, -1, 3, 16});
        return [=](Scope& scope) {
            Var<int> first = detail::fixed(shift);
            if (axis < 2) first += (axis == 0 ? block_idx().x : block_idx().y) * detail::fixed(extent);
            if (counter >= 0) first += scope.counters[counter] * detail::fixed(extent);
            return first;
        };
    }

    template <class T>
    std::function<Tile<T>(Scope&)> load(Extents shape) {
        const int way = below(4), matrix = below(3);
        const Extents stored = way < 2 ? shape : Extents{shape[1], shape[0]};
        const int repeats = loops_ > 0 ? 4 : 2;
        const Array<T, 3> source = array<T>({repeats * stored[0], repeats * stored[1]}, false);
        const Number row = origin(stored[0]), column = origin(stored[1]);
        return [=](Scope& scope) {
            const View<T, 2> view = View(source).row(matrix == 2 ? block_idx().x : detail::fixed(matrix));
            const Var<int> y = row(scope), x = column(scope);
            if (way < 2) return load_tile(view, {y, x}, {shape[0], shape[1]});
            if (way == 2) return load_tile(view.transposed(), {x, y}, {shape[0], shape[1]});
            return load_tile(view, {y, x}, {stored[0], stored[1]}).transposed();
        };
    }

    static Expression variable(std::size_t number) {
        return [=](Scope& scope) { return scope.variables[number]; };
    }

    Expression leaf(Extents shape) {
        for (std::size_t k = 0; k < shapes_.size(); ++k) {
            if (shapes_[k] == shape && chance(60)) return variable(k);
        }
        const int way = below(6), number = below(7) - 3;
        if (way == 0) return [=](Scope&) { return tile<float>(shape[0], shape[1], number + block_idx().y); };
        if (way == 1) return [=](Scope&) { return Real(tile_index(tile<int>(shape[0], shape[1]), number & 1)); };
        return with_any_type([&]<class T>(T) { return Expression(load<T>(shape)); });
    }

    Expression expression(Extents shape, int depth) {
        if (depth == 0 || chance(20)) return leaf(shape);
        const int way = below(10), axis = below(2), kind = below(6);
        if (way == 0)
            return [a = expression({shape[1], shape[0]}, depth - 1)](Scope& scope) { return a(scope).transposed(); };
        const Expression a = expression(shape, depth - 1);
        if (way == 1) return [=](Scope& scope) { return sqrt(abs(a(scope))) * 0.3f; };
        if (way == 2) return by_element(a, kind);
        if (way == 3) {
            return [=, add = product(shape, depth - 1)](Scope& scope) {
                Real sums = small(a(scope));
                add(scope, sums);
                return sums;
            };
        }
        Extents other = shape;
        if (way < 7) other[axis] = way == 4 ? 1 : any_extent();
        const Expression b = expression(other, depth - 1);
        const int fold = way == 5 || way == 6 ? below(4) : -1;
        return [=](Scope& scope) -> Real {
            const Real x = a(scope), whole = b(scope);
            const Real y = fold < 0    ? whole
                           : fold == 0 ? reduce_max(whole, axis)
                           : fold == 1 ? reduce_min(whole, axis)
                                       : sum(whole, axis);
            if (kind == 0) return select(x < y, x, y - 1);
            if (kind == 1) return Real((cast<int>(x) ^ cast<int>(y)) % 5);
            return kind == 2 ? x * y : kind == 3 ? max(x, y) : x + y;
        };
    }

    static Real small(const Real& values) { return Real(cast<int>(values) % 7); }

    Expression by_element(const Expression& operand, int kind) {
        const Array<float> table(std::vector<float>{3, -1, 4, 1, -5, 2, 6}, device_);
        const auto function = [=](Var<float> x, Var<int> column) {
            Var<float> result = x;
            if (kind % 3 == 0) result += table[cast<unsigned>(cast<int>(x)) % 7];
            $if (x > 0) {
                if (kind % 2 == 0) result = table[column % 7];
                for (auto round : range(column & 3)) result += round;
            }
            return result;
        };
        return [=](Scope& scope) {
            const Real x = operand(scope);
            return transform(function, x, tile_index(x, 1));
        };
    }

    template <class T>
    std::function<Tile<T>(Scope&)> factor(Extents shape, int depth) {
        if (chance(is_plain_ ? 85 : 70)) return load<T>(shape);
        return [a = expression(shape, depth)](Scope& scope) { return cast<T>(small(a(scope))); };
    }

    /// Adds a product to whole numbers.
    std::function<void(Scope&, Real&)> product(Extents shape, int depth) {
        const int inner = any_extent();
        return with_any_type([&]<class T>(T) {
            const auto a = factor<T>({shape[0], inner}, depth), b = factor<T>({inner, shape[1]}, depth);
            return std::function([=](Scope& scope, Real& sums) {
                const Tile<T> left = a(scope), right = b(scope);
                if constexpr (std::is_same_v<T, double> || std::is_integral_v<T>) {
                    Tile<decltype(T() * T())> own = sums;
                    mma(own, left, right);
                    sums = own;
                } else {
                    mma(sums, left, right);
                }
            });
        });
    }

    Statement store(const Expression& value, Extents shape) {
        return with_any_type([&]<class T>(T) {
            const Array<T, 3> out = array<T>({blocks_[1] * shape[0], blocks_[0] * shape[1]}, true);
            const int matrix = below(2), shift = pick({0, 0, 0, 0, -1, 16});
            return Statement([=](Scope& scope) {
                const Index y = block_idx().y * std::int64_t{shape[0]}, x = block_idx().x * std::int64_t{shape[1]};
                store_tile(View(out).row(matrix), {y, x + shift}, value(scope));
            });
        });
    }

    Statement loop(const std::function<Statement()>& make_body) {
        const int way = below(4), rounds = pick({0, 1, 2, 3, 5, 7});
        ++loops_;
        const Statement body = make_body();
        --loops_;
        return [=](Scope& scope) {
            const Var<int> count = rounds + block_idx().x;
            const auto run = [&](const Var<int>& counter) {
                scope.counters.push_back(counter);
                body(scope);
                scope.counters.pop_back();
            };
            if (way == 0) {
                for (auto round : range(count)) run(round);
            } else if (way == 1) {
                for (auto round : range(0, 16 * count, 16)) run(round >> 4);
            } else if (way == 2) {
                for (auto round : range(count - 1, -1, -1)) run(round);
            } else {
                for (auto round : range(count)) {
                    run(round);
                    $if (round * round > 2 + block_idx().y) {
                        $break;
                    }
                }
            }
        };
    }

    /// Each thread changes some elements of a tile, in shared memory.
    Statement through_shared(std::size_t target) const {
        const Extents shape = shapes_[target];
        return [=, threads = threads_](Scope& scope) {
            const auto memory = shared<float>(shape[0], shape[1]);
            store_tile(memory, {0, 0}, scope.variables[target]);
            for (auto k : range(thread_idx().x, shape[0] * shape[1], threads))
                memory(k / shape[1], k % shape[1]) += k % 3;
            scope.variables[target] = load_tile(memory, {-1, 0}, {shape[0], shape[1]});
        };
    }

    Statement statement(int depth) {
        const int way = below(depth >= 2 ? 5 : is_plain_ ? 18 : 12);
        const std::size_t target = below(shapes_.size());
        const Extents shape = shapes_[target];
        if (way == 0) return store(expression(shape, 1), shape);
        if (way == 1 && shape[0] * shape[1] <= 2048 && !std::exchange(has_shared_, true)) return through_shared(target);
        if (way < 5) return [=, value = expression(shape, 2)](Scope& scope) { scope.variables[target] = value(scope); };
        if (way < 7) return loop([&] { return block(depth + 1, pick({1, 2})); });
        if (way == 7) {
            const Statement then = block(depth + 1, 1), otherwise = block(depth + 1, below(2));
            return [=](Scope& scope) {
                $if ((block_idx().x + (scope.counters.empty() ? block_idx().y : scope.counters.back())) % 2 == 0) {
                    then(scope);
                } else {
                    otherwise(scope);
                }
            };
        }
        const Statement add_all = loop([&] {
            return Statement([=, add = product(shape, 0)](Scope& scope) { add(scope, scope.variables[target]); });
        });
        return [=](Scope& scope) {
            scope.variables[target] = small(scope.variables[target]);
            add_all(scope);
        };
    }

    Statement block(int depth, int count) {
        std::vector<Statement> statements(count);
        for (Statement& each : statements) each = statement(depth);
        return [=](Scope& scope) {
            for (const Statement& each : statements) each(scope);
        };
    }

    std::mt19937_64 engine_;
    Device device_;
    int threads_ = 0, loops_ = 0;
    bool is_plain_ = false; ///< It keeps close to what the fastest instructions need.
    bool has_shared_ = false;
    std::array<int, 3> extents_{};
    Extents blocks_{};
    std::vector<Extents> shapes_; ///< Of the variables.
    std::vector<Expression> first_values_;
    Statement body_;
    std::vector<Statement> ends_;
    std::vector<std::function<void(std::vector<double>&)>> readers_;
};

/// `place` is a device, or a compute capability of the model as in "sm_90".
std::vector<double> run(std::uint64_t seed, const std::string& place, std::map<std::string, int>& tally) {
    const bool is_model = place.starts_with("sm_");
    const Program program(seed, Device(is_model ? "check" : place));
    const auto body = [&] { program.trace(); };
    const std::uint64_t schedule = seed % 2 == 0 ? 0 : seed / 2;
    if (is_model) {
        for (const std::string& kind :
             test::launch_on_model(std::stoi(place.substr(3)), schedule, program.grid(), body, program.math))
            ++tally[fmt::format("{} with {}", place, kind)];
    } else {
        detail::schedule_number = schedule;
        launch(program.grid(), body, {.math = program.math});
    }
    return program.results();
}

/// Gives what went wrong, or nothing.
std::string compare(std::uint64_t seed, const std::vector<std::string>& places, std::map<std::string, int>& tally) {
    const std::vector<double> expected = run(seed, "check", tally);
    for (const std::string& place : places) {
        try {
            const std::vector<double> found = run(seed, place, tally);
            const auto is_same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
            const auto [wanted, got] = std::ranges::mismatch(expected, found, is_same);
            if (wanted != expected.end())
                return fmt::format("{} has {} for {}, as result {}", place, *got, *wanted, wanted - expected.begin());
        } catch (const LaunchError& error) {
            if (std::string_view(error.what()).find("use smaller tiles") == std::string_view::npos) throw;
            ++tally["too large for " + place];
        }
    }
    return {};
}

} // namespace

int main(int argc, char** argv) try {
    std::uint64_t first = 0, count = 1000, seconds = 1'000'000;
    std::vector<std::string> places{"cpu"};
    CLI::App command("Compares random tile programs with the check device.");
    command.add_option("places", places, "Devices, or sm_80 and sm_90 for the model of their tensor cores");
    command.add_option("--seed", first, "The first program");
    command.add_option("--count", count, "How many programs");
    command.add_option("--seconds", seconds, "Stop after this long, if that comes first");
    CLI11_PARSE(command, argc, argv);
    setenv("LAMBENT_CACHE_SIZE", "0", 1);
    for (const std::string& place : places) {
        const auto is_it = [&](const Device& device) { return device.name().starts_with(place); };
        if (place.starts_with("sm_") || std::ranges::any_of(Device::all(), is_it)) continue;
        fmt::print("skipped: there is no device {}\n", place);
        return 77;
    }

    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(seconds);
    std::map<std::string, int> tally;
    std::uint64_t seed = first, failures = 0;
    for (; seed < first + count && std::chrono::steady_clock::now() < deadline; ++seed) {
        std::string problem;
        try {
            problem = compare(seed, places, tally);
        } catch (const Error& error) {
            problem = error.what();
        }
        if (!problem.empty()) fmt::print("seed {}: {}\n", seed, problem);
        failures += problem.empty() ? 0 : 1;
        std::fflush(stdout);
    }
    fmt::print("{} programs from seed {}, {} failures\n", seed - first, first, failures);
    for (const auto& [what, number] : tally) fmt::print("  {}: {}\n", what, number);
    return failures == 0 ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
