// The parallel algorithms against the usual libraries of each device.

#include "bench/harness/session.hpp"
#include "bench/peers/libraries.hpp"

#include <lambent/lambent.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace bench {
namespace {

using namespace lambent;
using std::int64_t;
using std::uint32_t;

/// One device's sizes and peers.
struct Contest {
    Session& session;
    Libraries libraries;
    int64_t size;
    int side; ///< Of a matrix.

    Array<float> floats(int64_t count, int seed) const {
        const Array<float> values(uninitialized, count, session.device());
        values.assign(random_uniform<float>(count, seed) - 0.25F);
        return values;
    }

    Array<uint32_t> words() const {
        const Array<uint32_t> values(uninitialized, size, session.device());
        values.assign(random_integers<int64_t>(size, int64_t{1} << 32, 1));
        return values;
    }

    template <class T, int Rank>
    Call<T> ours(const Array<T, Rank>& out, std::function<void()> run) const {
        return {"lambent", std::move(run), [out] { out.device().wait(); }, [out] { return out.to_vector(); }};
    }

    /// Runs each call once, and throws unless its results are right.
    template <class T>
    std::vector<Version> checked(const std::vector<Call<T>>& calls, const auto& is_right) const {
        std::vector<Version> versions;
        for (const Call<T>& call : calls) {
            call.reset();
            call.run();
            call.wait();
            if (!is_right(call.results())) throw std::runtime_error(call.name + " gave a wrong result");
            versions.push_back({call.name, call.run, call.wait, call.note});
        }
        return versions;
    }

    Case what(const char* name, const char* elements, double bytes_each) const {
        return {name, fmt::format("{} {}", size, elements), bytes_each * static_cast<double>(size)};
    }
};

/// The standard library adds long runs in `float` one by one, so this leaves it room.
auto is_near(double exact) {
    return [exact](const std::vector<float>& total) { return std::abs(total[0] - exact) < 1e-3 * std::abs(exact); };
}

void time_sum(const Contest& contest) {
    const Array<float> values = contest.floats(contest.size, 1), total(1, values.device());
    const std::vector<float> host = values.to_vector();
    const std::vector calls{contest.ours(total, [&] { sum_into(total, values); }), contest.libraries.sum(host)};
    contest.session.compare(contest.what("sum", "floats", 4),
                            contest.checked(calls, is_near(std::accumulate(host.begin(), host.end(), 0.0))));
}

void time_scan(const Contest& contest) {
    const Array<uint32_t> values = contest.words(), totals(contest.size, values.device());
    std::vector<uint32_t> host = values.to_vector();
    const std::vector calls{contest.ours(totals, [&] { inclusive_scan_into(totals, values); }),
                            contest.libraries.inclusive_scan(host)};
    std::partial_sum(host.begin(), host.end(), host.begin());
    contest.session.compare(contest.what("scan", "32-bit integers", 8),
                            contest.checked(calls, [&](const auto& results) { return results == host; }));
}

/// The same for any order of the same keys.
std::uint64_t fingerprint(const std::vector<uint32_t>& keys) {
    return std::transform_reduce(keys.begin(), keys.end(), std::uint64_t{0}, std::plus(), [](std::uint64_t key) {
        const std::uint64_t mixed = key * 0x9e37'79b9'7f4a'7c15;
        return mixed ^ (mixed >> 29);
    });
}

// Every run starts from unsorted keys, and putting those back is not timed.
void time_sort(const Contest& contest) {
    const Array<uint32_t> unsorted = contest.words(), keys = unsorted.clone();
    const std::vector<uint32_t> host = unsorted.to_vector();
    std::vector calls{contest.ours(keys, [&] { sort(keys); }), contest.libraries.sort(host)};
    calls[0].reset = [&] { keys.assign(unsorted); };
    contest.checked(calls, [&, expected = fingerprint(host)](const auto& results) {
        return std::ranges::is_sorted(results) && fingerprint(results) == expected;
    });
    std::vector<Timing> timings{{calls[0].name}, {calls[1].name}};
    for (int round = 0; round < contest.session.rounds(); ++round) {
        for (std::size_t k = 0; k < calls.size(); ++k) {
            if (round >= 3 && timings[k].median() > 0.3) continue;
            calls[k].reset();
            calls[k].wait();
            timings[k].seconds.push_back(seconds_of([&] {
                calls[k].run();
                calls[k].wait();
            }));
        }
    }
    contest.session.report(contest.what("sort", "random 32-bit keys", 0), std::move(timings));
}

void time_product(const Contest& contest, const char* name, Product sizes) {
    const int64_t m = sizes.rows, inner = sizes.inner, n = sizes.columns, batch = sizes.batch;
    const Array<float, 3> a = contest.floats(batch * m * inner, 1).reshape(batch, m, inner);
    const Array<float, 3> b = contest.floats(batch * inner * n, 2).reshape(batch, inner, n);
    const Array<float, 3> c({batch, m, n}, a.device());
    const std::vector<float> left = a.to_vector(), right = b.to_vector();
    std::vector calls{contest.ours(c, [&] { matmul_into(c, a, b); })};
    if (auto peer = contest.libraries.matmul(left, right, sizes)) {
        calls.push_back(std::move(*peer));
    } else if (contest.session.backend() == "cuda") {
        contest.session.skip("cublas", "put the CUDA toolkit's lib64 on LD_LIBRARY_PATH");
    } else {
        contest.session.skip("openblas", "apt install libopenblas0");
    }
    // One element of each row, within a bound that TF32 would miss.
    const auto is_right = [&](const std::vector<float>& product) {
        for (int64_t row = 0; row < batch * m; ++row) {
            const int64_t column = row * 101 % n;
            double exact = 0;
            for (int64_t k = 0; k < inner; ++k)
                exact += double{left[(row * inner) + k]} * right[(((row / m * inner) + k) * n) + column];
            if (!(std::abs(product[(row * n) + column] - exact) < 1e-5 * (1 + std::abs(exact)))) return false;
        }
        return true;
    };
    contest.session.compare(
        {name, fmt::format("{} of {} x {} by {} x {}", batch, m, inner, inner, n), 0, 2.0 * batch * m * inner * n},
        contest.checked(calls, is_right));
}

void time_matmul(const Contest& contest) {
    time_product(contest, "matmul", {contest.side, contest.side, contest.side});
}

// Both versions wait for the result, as Thrust's reduction must.
void time_fused(const Contest& contest) {
    const Array<float> a = contest.floats(contest.size, 1), b = contest.floats(contest.size, 2),
                       c = contest.floats(contest.size, 3);
    const std::vector<float> x = a.to_vector(), y = b.to_vector(), z = c.to_vector();
    double exact = 0;
    for (int64_t k = 0; k < contest.size; ++k) exact += (x[k] * y[k]) + std::sin(z[k]);
    float total = 0;
    const std::vector<Call<float>> calls{
        {"lambent", [&] { total = sum(a * b + sin(c)); }, [] {}, [&] { return std::vector{total}; }},
        contest.libraries.fused(x, y, z)};
    contest.session.compare(contest.what("fused", "of sum(a * b + sin(c))", 12),
                            contest.checked(calls, is_near(exact)));
}

std::optional<Libraries> libraries_of(Session& session) {
    if (session.backend() == "cpu") return host_libraries();
    if (session.backend() != "cuda") return std::nullopt;
#ifdef LAMBENT_BENCH_CUDA
    const std::string& name = session.device().name();
    return cuda_libraries(name == "cuda" ? 0 : std::stoi(name.substr(name.find(':') + 1)));
#else
    session.skip("cub", "configure with nvcc on the PATH");
    return std::nullopt;
#endif
}

void against_libraries(Session& session) {
    const std::optional<Libraries> libraries = libraries_of(session);
    if (!libraries) return;
    const bool is_small = session.device().info().compute_units < 8;
    const int power = session.quick() ? 16 : session.device().info().is_gpu ? 28 : is_small ? 25 : 27;
    const Contest contest{session, *libraries, int64_t{1} << power, session.quick() ? 256 : is_small ? 2048 : 4096};
    for (const auto& [name, measure] : {std::pair{"sum", &time_sum},
                                        {"scan", &time_scan},
                                        {"sort", &time_sort},
                                        {"matmul", &time_matmul},
                                        {"fused", &time_fused}}) {
        try {
            if (session.wants(name)) measure(contest);
        } catch (const std::exception& error) {
            session.fail(fmt::format("{}: {}", name, error.what()));
        }
    }
}

void thin_and_short(Session& session) {
    const std::optional<Libraries> libraries = libraries_of(session);
    if (!libraries) return;
    const Contest contest{session, *libraries, 10'000, 0};
    const int large = session.quick() ? 256 : 4096, wide = session.quick() ? 96 : 768;
    for (const auto& [name, sizes] : {std::pair<const char*, Product>{"vector_by_matrix", {1, wide, 4 * wide}},
                                      {"matrix_by_vector", {large, large, 1}},
                                      {"vocabulary", {1, wide, session.quick() ? 1001 : 50'257}},
                                      {"few_columns", {large, 64, 3}},
                                      {"few_rows", {16, large, large}},
                                      {"batch", {32, 32, 32, large}}}) {
        if (session.wants(name)) time_product(contest, name, sizes);
    }
    if (session.wants("sum")) time_sum(contest);
    if (session.wants("fused")) time_fused(contest);
    if (session.wants("sort")) time_sort(contest);
}

const Section thin("thin", "thin and batched products, and short sums and sorts, against the same", thin_and_short);
const Section section("algorithms", "sum, scan, sort, matmul and a fused sum, against the usual libraries",
                      against_libraries);

} // namespace
} // namespace bench
