// What a gradient costs: a tape round a kernel and its reverse sweep, against the plain launch.

#include "bench/kernels/problem.hpp"
#include "runtime/src/launch/programs.hpp"

#include <lambent/gradient.hpp>

#include <fmt/core.h>

#include <cmath>

namespace bench {
namespace {

using namespace lambent;
using std::int64_t;

template <class T>
Array<T> random_like(const Array<T>& model, int seed) {
    const Array<T> values(uninitialized, model.size(), model.device());
    values.assign(2 * random_uniform<T>(model.size(), seed) - 1);
    return values;
}

/// Throws unless `gradient` foretells how `measure` changes when `input` moves a little in a random direction.
template <class T>
void check_direction(const Array<T>& input, const Array<T>& gradient, T step, const std::function<double()>& measure) {
    const Array<T> start = input.clone(), move = step * random_like(input, 2) * min(abs(input), T(1));
    const Array<T> above = start + move, below = start - move;
    input.assign(above);
    double found = measure();
    input.assign(below);
    found -= measure();
    input.assign(start);
    // The terms have random signs, so their sum is judged by their norm.
    const auto terms = cast<double>(gradient) * (above - below);
    const double foretold = sum(terms), norm = std::sqrt(sum(terms * terms));
    if (std::abs(found - foretold) <= (sizeof(T) == 4 ? 0.03 : 1e-4) * norm) return;
    throw std::runtime_error(fmt::format("the gradient gives a change of {}, and differences {}", foretold, found));
}

/// Differentiates a problem by its inputs from `first` on, which all hold Ts.
template <class T>
void time_kernel(Session& session, const std::string& name, T step, int first = 0) {
    if (!session.wants(name)) return;
    try {
        const Problem problem(name, session.device(), session.quick() ? Problem::Size::tiny : Problem::Size::full);
        Version plain = our_version(session, problem, Stage::settled);
        plain.name = "plain";

        const Array<T> out = problem.output.as<T>(), seed = random_like(out, 1);
        std::vector<Array<T>> inputs, gradients;
        for (const auto& bytes : std::span(problem.input_arrays).subspan(first))
            inputs.push_back(bytes.template as<T>());
        const auto differentiate = [&] {
            gradients.clear();
            GradientTape tape({inputs.begin(), inputs.end()}, plain.run);
            tape.backward(out, seed);
            for (const Array<T>& input : inputs) gradients.push_back(tape.gradient(input));
        };
        const auto measure = [&] {
            out.fill(0);
            plain.run();
            return sum(cast<double>(out) * seed);
        };

        differentiate();
        Version taped = session.ours(differentiate, "with gradient");
        if (detail::tuning() != detail::Tuning::off) session.settle(taped);
        for (std::size_t k = 0; k < inputs.size(); ++k) check_direction(inputs[k], gradients[k], step, measure);
        session.compare({name, problem.what.size}, {plain, taped});
    } catch (const std::exception& error) {
        session.fail(fmt::format("{}: {}", name, error.what()));
    }
}

/// The time loop of a waveform inversion. It leaves the sum of the squares of what a row of receivers heard.
void propagate(const Array<float>& loss, const Array<float, 2>& speed, int steps) {
    const int n = speed.shape(0);
    Array<float, 2> now({n, n}, speed.device()), other({n, n}, speed.device());
    const Array<float> heard(n, speed.device());
    for (int t = 0; t < steps; ++t) {
        const float phase = 20.0f * t / steps - 3, pulse = phase * std::exp(-phase * phase);
        // The same span of time, in shorter steps.
        const float dt = 2.0f * n / steps;
        launch({n - 2, n - 2}, [&](Index j, Index i) {
            auto y = j + 1, x = i + 1;
            auto bend = now(y - 1, x) + now(y + 1, x) + now(y, x - 1) + now(y, x + 1) - 4 * now(y, x);
            auto push = speed(y, x) * speed(y, x) * bend + select(y == n / 4 && x == n / 2, pulse, 0.0f);
            other(y, x) = 2 * now(y, x) - other(y, x) + dt * dt * push;
        });
        std::swap(now, other);
        launch(n, [&](Index x) { heard[x] += now(3 * n / 4, x) * now(3 * n / 4, x); });
    }
    sum_into(loss, heard);
}

/// Two lengths of the loop within one budget.
void time_loop(Session& session) {
    if (!session.wants("time_loop")) return;
    const int n = session.quick() ? 8 : session.device().info().is_gpu ? 1024 : 256;
    const int few = session.quick() ? 32 : 2000, many = 10 * few;
    const int64_t field = int64_t{n} * n * sizeof(float), budget = 64 * field;
    const Array<float, 2> speed({n, n}, session.device());
    speed.fill(0.6f);
    const Array<float> loss(1, session.device());

    std::vector<Version> versions;
    for (const int steps : {few, many}) {
        const auto differentiate = [&, steps] {
            GradientTape tape({speed}, [&] { propagate(loss, speed, steps); }, {.budget = budget});
            tape.backward(loss);
            return std::pair(tape.gradient(speed), tape.stats());
        };
        const auto [gradient, stats] = differentiate();
        if (stats.peak_bytes > budget) session.fail("time_loop: the tape went over its budget");
        versions.push_back(session.ours(differentiate, fmt::format("{} steps", steps)));
        versions.back().note = fmt::format("{} launches, {} recomputed, {} bytes at most", stats.steps,
                                           stats.recomputed, stats.peak_bytes);
    }
    versions.back().note += fmt::format("; n log n gives {:.2f}", many * std::log(many) / (few * std::log(few)));
    for (const int steps : {few, many})
        versions.push_back(session.ours([&, steps] { propagate(loss, speed, steps); }, fmt::format("{} plain", steps)));
    for (Version& version : versions) version.aside = true;
    session.compare({"time_loop", fmt::format("{0} x {0} floats, a budget of {1} bytes", n, budget)}, versions);
}

void against_plain(Session& session) {
    if (session.backend() == "check" && !session.quick()) return;
    // The steps of the differences. A shorter one crosses fewer of a kernel's kinks, and magnifies its rounding.
    const float single = 2e-3f, short_single = 2e-4f;
    const double twice = 1e-9;
    time_kernel(session, "triad", single);
    time_kernel(session, "black_scholes", single);
    time_kernel(session, "stencil3d", single);
    time_kernel(session, "hotspot", single);
    time_kernel(session, "lattice_boltzmann", twice);
    time_kernel(session, "newton", twice);
    time_kernel(session, "thomas", twice);
    time_kernel(session, "nbody", single);
    time_kernel(session, "softmax", single);
    time_kernel(session, "layer_norm", single);
    time_kernel(session, "spmv", single, 2);
    time_kernel(session, "deposit", short_single);
    time_loop(session);
}

const Section section("gradients", "twelve kernels and a time loop with their gradients, against without",
                      against_plain);

} // namespace
} // namespace bench
