// A comment that starts with "slow" marks the line that `lambent cache explain` has to name, and gives the cause.

#include "bench/kernels/planted.hpp"

#include <random>

namespace bench::planted {
namespace {

using namespace lambent;

struct Particle {
    float mass;
    std::array<float, 15> rest;
};
LAMBENT_STRUCT(Particle, mass, rest);

/// Whole numbers below `limit` in no order, which every sum here keeps exact.
template <class T>
std::vector<T> noise(int count, unsigned limit) {
    std::minstd_rand random(1);
    std::vector<T> values(count);
    for (T& value : values) value = static_cast<T>(random() % limit);
    return values;
}

Work column(const Setup& setup) {
    const int side = setup.side;
    const Array<float> flat(side * side, setup.device);
    const Array<float, 2> in = Array<float>(noise<float>(side * side, 100), setup.device).reshape(side, side);
    const Array<float, 2> out = flat.reshape(side, side);
    const auto slow = [=](Index x, Index y) {
        out(y, x) = 2 * in(y, x); // slow column: stride
    };
    const auto mended = [=](Index y, Index x) { out(y, x) = 2 * in(y, x); };
    if (setup.is_mended) return {flat, [=] { launch({side, side}, mended, {.name = setup.name}); }};
    return {flat, [=] { launch({side, side}, slow, {.name = setup.name}); }};
}

/// Launches one of two bodies over the result's elements.
template <class Slow, class Mended>
Work either(const Setup& setup, const Array<float>& result, const Slow& slow, const Mended& mended) {
    if (setup.is_mended) return {result, [=] { launch(result.size(), mended, {.name = setup.name}); }};
    return {result, [=] { launch(result.size(), slow, {.name = setup.name}); }};
}

Work member(const Setup& setup) {
    const std::vector<float> host = noise<float>(setup.side * setup.side, 100);
    std::vector<Particle> records(host.size());
    for (std::size_t i = 0; i < host.size(); ++i) records[i].mass = host[i];
    const Array<Particle> particles(records, setup.device);
    const Array<float> masses(host, setup.device), out(host.size(), setup.device);
    const auto slow = [=](Index i) {
        out[i] = 2 * particles[i].mass; // slow member: stride
    };
    return either(setup, out, slow, [=](Index i) { out[i] = 2 * masses[i]; });
}

Work gather(const Setup& setup) {
    const int count = setup.side * setup.side;
    const std::vector<float> host = noise<float>(count, 100);
    const std::vector<int> places = noise<int>(count, count);
    std::vector<float> in_order(count);
    for (int i = 0; i < count; ++i) in_order[i] = host[places[i]];
    const Array<float> in(host, setup.device), ordered(in_order, setup.device), out(count, setup.device);
    const Array<int> place(places, setup.device);
    const auto slow = [=](Index i) {
        const Var<int> from = place[i];
        out[i] = 2 * in[from]; // slow gather: gather
    };
    return either(setup, out, slow, [=](Index i) { out[i] = 2 * ordered[i]; });
}

Work banks(const Setup& setup) {
    const int side = setup.side;
    const Array<float> flat(side * side, setup.device);
    const Array<float, 2> in = Array<float>(noise<float>(side * side, 100), setup.device).reshape(side, side);
    const Array<float, 2> out = flat.reshape(side, side);
    // The products of each tile's rows with one another.
    const auto products = [=] {
        const auto tile = shared<float>(32, setup.is_mended ? 33 : 32);
        const Var<int> x = thread_idx().x, left = 32 * block_idx().x, top = 32 * block_idx().y;
        for (int y = 0; y < 32; y += 8) tile(thread_idx().y + y, x) = in(top + thread_idx().y + y, left + x);
        sync_threads();
        for (auto y : range(thread_idx().y, 32, 8)) {
            Var<float> total;
            for (auto k : range(32)) total += tile(x, k) * tile(y, k); // slow banks: bank_conflict
            out(top + y, left + x) = total;
        }
    };
    return {flat, [=] { launch(Grid{{side / 32, side / 32}, {32, 8}}, products, {.name = setup.name}); }};
}

Work literal(const Setup& setup) {
    const Array<float> in(noise<float>(setup.side * setup.side, 100), setup.device), out(in.size(), setup.device);
    const auto slow = [=](Index i) {
        Var<float> level = in[i];
        for ([[maybe_unused]] auto round : range(64)) {
            level = level * 0.99 + 0.25; // slow literal: double
        }
        out[i] = level;
    };
    return either(setup, out, slow, [=](Index i) {
        Var<float> level = in[i];
        for ([[maybe_unused]] auto round : range(64)) level = level * 0.99f + 0.25f;
        out[i] = level;
    });
}

Work division(const Setup& setup) {
    const Array<unsigned> keys(noise<unsigned>(setup.side * setup.side, 1 << 30), setup.device);
    const Array<std::int64_t> bases(std::vector<std::int64_t>{3, 5, 7, 11, 13, 17, 19, 23}, setup.device);
    const Array<float> out(keys.size(), setup.device);
    const auto slow = [=](Index i) {
        Var<std::int64_t> key = keys[i], total = 0;
        for (auto k : range(bases.size())) {
            const Var<std::int64_t> base = bases[k];
            const auto rest = key % base; // slow division: long_division
            total += rest;
        }
        out[i] = total;
    };
    return either(setup, out, slow, [=](Index i) {
        Var<unsigned> key = keys[i], total = 0;
        for (auto k : range(bases.size())) total += key % cast<unsigned>(bases[k]);
        out[i] = total;
    });
}

// Under Math::strict, since `cpu` otherwise gives each of its threads a sum of its own.
Work total(const Setup& setup) {
    const Array<float> in(noise<float>(setup.side * setup.side, 2), setup.device), out(1, setup.device);
    const auto slow = [=] {
        atomic_add(out[0], in[global_idx().x]); // slow total: contended_atomic
    };
    const auto mended = [=] {
        const Var<float> part = block_sum(in[global_idx().x]);
        $if (thread_idx().x == 0) atomic_add(out[0], part);
    };
    const Grid grid{{in.size() / 256}, {256}};
    return {out, [=] {
                const LaunchOptions options{.name = setup.name, .math = Math::strict};
                out.fill(0);
                setup.is_mended ? launch(grid, mended, options) : launch(grid, slow, options);
            }};
}

Work branch(const Setup& setup) {
    const Array<float> in(noise<float>(setup.side * setup.side, 100), setup.device), out(in.size(), setup.device);
    const auto settle = [](Var<float> level, float gain) {
        for (int round = 0; round < 200; ++round) level = level * gain + 0.25f;
        return level;
    };
    const auto slow = [=](Index i) {
        $if (i / 4 % 2 == 0) { // slow branch: divergent_branch
            out[i] = settle(in[i], 0.99f);
        } else {
            out[i] = settle(-in[i], 0.98f);
        }
    };
    return either(setup, out, slow, [=](Index i) {
        // Of each 256 elements, the first 128 items take the even runs of four.
        const Index at = (i / 256 * 256) + (i % 128 / 4 * 8) + (i % 4);
        $if (i / 128 % 2 == 0) {
            out[at] = settle(in[at], 0.99f);
        } else {
            out[at + 4] = settle(-in[at + 4], 0.98f);
        }
    });
}

Work bounds(const Setup& setup) {
    const Array<int> start(noise<int>(setup.side * setup.side, 32), setup.device);
    const Array<int> next(noise<int>(32, 32), setup.device);
    const Array<float> out(start.size(), setup.device);
    const auto slow = [=](Index i) {
        Var<int> state = start[i];
        for ([[maybe_unused]] auto step : range(32)) {
            state = next[state]; // slow bounds: bounds_check
        }
        out[i] = state;
    };
    return either(setup, out, slow, [=](Index i) {
        Var<int> state = start[i];
        for ([[maybe_unused]] auto step : range(32)) state = next[state & 31];
        out[i] = state;
    });
}

Work spill(const Setup& setup) {
    constexpr int count = 400;
    const Array<float> in(noise<float>(setup.side * setup.side / 256, 100), setup.device), out(in.size(), setup.device);
    const int together = setup.is_mended ? 5 : count;
    const auto body = [=](Index i) {
        Var<float> sum = 0;
        for (auto first : range(0, count, together)) {
            std::vector<Var<float>> levels;
            levels.reserve(together);
            for (int k = 0; k < together; ++k) levels.emplace_back(in[i] + cast<float>(first + k));
            for ([[maybe_unused]] auto round : range(64)) { // slow spill: spill
                for (Var<float>& level : levels) level = level * 0.99f + 0.25f;
            }
            for (const Var<float>& level : levels) sum += level;
        }
        out[i] = sum;
    };
    return either(setup, out, body, body);
}

} // namespace

std::vector<Fault> faults() {
    return {{"column", column},   {"member", member},     {"gather", gather}, {"banks", banks, true},
            {"literal", literal}, {"division", division}, {"total", total},   {"branch", branch},
            {"bounds", bounds},   {"spill", spill}};
}

} // namespace bench::planted
