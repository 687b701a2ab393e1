// Launches for LAMBENT_CAPTURE to take. Usage: replay_subject SCENE [NAME]
// A comment that starts with "at" marks a line that a test expects a message to name.

#include <lambent/lambent.hpp>

#include <functional>
#include <iostream>
#include <map>
#include <numeric>

using namespace lambent;

namespace {

struct Body {
    float mass;
    std::int16_t charge;
};
LAMBENT_STRUCT(Body, mass, charge);

template <class T>
Array<T> ramp(int size) {
    std::vector<T> values(size);
    std::iota(values.begin(), values.end(), T{});
    return Array<T>(values);
}

void steps(const LaunchOptions& options) {
    const Array<int> counts = ramp<int>(4);
    for (int step = 1; step <= 3; ++step) launch(4, [&](Index i) { counts[i] += 10 * step; }, options); // at steps
    std::cout << counts << '\n';
}

void race(const LaunchOptions& options) {
    const Array<float> in = ramp<float>(64), out(64);
    const auto pair_sums = [&] {
        const auto tile = shared<float>(64);
        const Var<int> t = thread_idx().x;
        tile[t] = in[t];
        sync_threads();
        const Var<float> pair = tile[t] + tile[(t + 1) % 64]; // at race read
        tile[t] = pair;                                       // at race write
        sync_threads();
        out[t] = tile[t];
    };
    launch(Grid{{1}, {64}}, pair_sums, options);
}

/// The race is there only if the capture keeps the overlap.
void overlap(const LaunchOptions& options) {
    const Array<int> all = ramp<int>(100), to = all.slice({1, 100}), from = all.slice({0, 99});
    launch(99, [&](Index i) { to[i] = from[i]; }, options);
}

/// The overrun stays within the allocation, so the program does no harm.
void overrun(LaunchOptions options) {
    const Array<float> in = ramp<float>(16).slice({0, 8}), out(8);
    options.bounds_check = false;
    launch(8, [&](Index i) { out[i] = in[i + 1]; }, options); // at overrun
}

/// Strides of every sign, a struct, a Vec, a table, a Kernel's number, a print and an assertion.
void mixed(const LaunchOptions& options) {
    const Array<float, 2> field = ramp<float>(24).reshape(4, 6).slice({{}, {}, -1}, {1, 6, 2});
    const Array<Body> bodies(std::vector<Body>{{1, 1}, {2, -1}, {3, 2}, {4, -2}});
    const Array<Vec<float, 2>> pairs(4);
    const Array<Half> halves(4);
    const Array<int> none;
    const Kernel kernel(
        [](Index i, View<const float, 2> in, View<Body> body, View<Vec<float, 2>> pair, View<Half> half,
           View<const int> empty, Var<float> gain) {
            const auto weights = constant(std::array{1.0f, 0.5f, 0.25f});
            const auto kept = local<float>(3);
            Var<float> total = cast<float>(empty.size());
            for (auto j : range(in.shape(1))) {
                kept[j] = in(i, j) * weights[j];
                total += kept[j];
            }
            $assert(total > 0);
            $if (i == 3) print("total {:.2f}\n", total);
            body[i].mass = gain * total / body[i].charge;
            pair[i].x = sqrt(total);
            pair[i].y = max(total, 20.0f);
            half[i] = total;
        },
        options);
    kernel(4, field, bodies, pairs, halves, none, 2.0f);
}

void inexact(const LaunchOptions& options) {
    const Array<float> in = ramp<float>(1000), out(1000);
    launch(1000, [&](Index i) { out[i] = sin(in[i]) * exp(in[i] / 500); }, options);
}

void graph(const LaunchOptions& options) {
    const Array<int> counts(4);
    Graph([&] { launch(4, [&](Index i) { counts[i] += 1; }, options); }).replay();
}

/// Each lane of a vector reads before any writes, where `check` takes the items in turn.
void tickets(const LaunchOptions& options) {
    const Array<int> next(1), out(64);
    launch(64, [&](Index i) { out[i] = atomic_add(next[0], 1) + (64 * atomic_add(next[0], 1)); }, options);
}

} // namespace

int main(int argc, char** argv) {
    const std::map<std::string, std::function<void(const LaunchOptions&)>> scenes{
        {"steps", steps}, {"race", race},       {"overlap", overlap}, {"overrun", overrun},
        {"mixed", mixed}, {"inexact", inexact}, {"graph", graph},     {"tickets", tickets}};
    try {
        scenes.at(argv[1])({.name = argv[argc - 1]});
        Device::preferred().wait();
    } catch (const Error& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
