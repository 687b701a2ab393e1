// Products on tensor cores against cuBLAS, and a user's tile kernel against cuBLAS and OpenBLAS.

#include "bench/harness/session.hpp"
#include "bench/peers/products.hpp"

#include <lambent/tile.hpp>

#include <fmt/core.h>

#include <cmath>
#include <cstring>

namespace bench {
namespace {

using namespace lambent;
using std::int64_t;

template <class T>
using ResultOf = std::conditional_t<std::is_integral_v<T>, int, T>;

template <class T>
constexpr Numbers numbers_of = std::is_same_v<T, Half>       ? Numbers::half
                               : std::is_same_v<T, BFloat16> ? Numbers::bfloat16
                               : std::is_integral_v<T>       ? Numbers::int8
                                                             : Numbers::f64;

/// Random operands, since a GPU multiplies zeros at a higher clock.
template <class T>
class Problem {
public:
    Problem(Session& session, Product sizes, bool is_right_transposed = false)
        : session_(session), sizes_(sizes), is_right_transposed_(is_right_transposed),
          a(random({sizes.batch, sizes.rows, sizes.inner}, 1)),
          b(is_right_transposed ? random({sizes.batch, sizes.columns, sizes.inner}, 2).permuted(0, 2, 1)
                                : random({sizes.batch, sizes.inner, sizes.columns}, 2)),
          c({sizes.batch, sizes.rows, sizes.columns}, session.device()), left_(a.to_vector()),
          right_((is_right_transposed ? b.permuted(0, 2, 1) : b).to_vector()) {}

    /// With `rectifies`, `run` leaves no negative result. The peer has only the product to do.
    void compare(const std::string& name, const std::function<void()>& run, bool rectifies = false) const {
        std::vector versions{session_.ours(run)};
        run();
        require_right("lambent", c.to_vector(), rectifies);
        // Products of one size class share their tuning, so there may be none left to wait for.
        if (rectifies || is_worth_tuning())
            session_.settle(versions.front(), std::chrono::seconds(rectifies ? 20 : 12));
        if (const auto peer = find_peer()) {
            peer->run();
            peer->wait();
            const auto bytes = peer->results();
            std::vector<ResultOf<T>> results(c.size());
            std::memcpy(static_cast<void*>(results.data()), bytes.data(), results.size() * sizeof(results[0]));
            require_right(peer->name, results, false);
            versions.push_back({peer->name, peer->run, peer->wait, peer->note});
        }
        const auto [m, inner, n, batch] = sizes_;
        session_.compare(
            {name, fmt::format("{} of {} x {} by {} x {}", batch, m, inner, inner, n), 0, 2.0 * batch * m * inner * n},
            versions);
    }

private:
    Array<T, 3> random(const Shape<3>& shape, int seed) const {
        const Array<T, 3> values(uninitialized, shape, session_.device());
        values.assign(random_normal<float, 3>(shape, seed) * (std::is_integral_v<T> ? 30.0F : 1.0F));
        return values;
    }

    bool is_worth_tuning() const { return 1.0 * sizes_.batch * sizes_.rows * sizes_.inner * sizes_.columns > 3e10; }

    auto find_peer() const {
        if constexpr (std::is_same_v<T, float>) {
            auto peer = host_libraries().matmul(left_, right_, sizes_);
            if (!peer) session_.skip("openblas", "apt install libopenblas0");
            return peer;
        } else {
            std::optional<Call<std::byte>> peer;
#ifdef LAMBENT_BENCH_CUDA
            peer = cublas_product(numbers_of<T>, as_bytes(std::span(left_)), as_bytes(std::span(right_)), sizes_,
                                  is_right_transposed_);
#endif
            if (!peer) session_.skip("cublas", "configure with nvcc on the PATH, and put its lib64 on LD_LIBRARY_PATH");
            return peer;
        }
    }

    /// Looks at a few hundred elements.
    void require_right(const std::string& who, const std::vector<ResultOf<T>>& results, bool rectifies) const {
        const int64_t m = sizes_.rows, inner = sizes_.inner, n = sizes_.columns;
        const double unit = std::is_integral_v<T> ? 0 : 4 * static_cast<double>(std::numeric_limits<T>::epsilon());
        for (int64_t sample = 0; sample < 300; ++sample) {
            const int64_t at = c.size() - 1 - (sample * 1'000'003 % c.size()), row = at / n, column = at % n;
            double exact = 0;
            for (int64_t k = 0; k < inner; ++k) {
                const int64_t place = is_right_transposed_ ? (column * inner) + k : (k * n) + column;
                exact += static_cast<double>(left_[(row * inner) + k]) *
                         static_cast<double>(right_[(row / m * inner * n) + place]);
            }
            const double error =
                std::abs(static_cast<double>(results[at]) - (rectifies ? std::max(exact, 0.0) : exact));
            if (!(error <= unit * (std::abs(exact) + (sizeof(T) == 2 ? std::sqrt(inner) : static_cast<double>(inner)))))
                throw std::runtime_error(who + " gave a wrong result");
        }
    }

    Session& session_;
    Product sizes_;
    bool is_right_transposed_;

public:
    const Array<T, 3> a, b;
    const Array<ResultOf<T>, 3> c;

private:
    std::vector<T> left_, right_;
};

void attempt(Session& session, const std::string& name, const std::function<void()>& work) {
    try {
        if (session.wants(name)) work();
    } catch (const std::exception& error) {
        session.fail(fmt::format("{}: {}", name, error.what()));
    }
}

template <class T>
void time_matmul(Session& session, const std::string& name, Product sizes, bool is_right_transposed = false) {
    if (session.quick())
        sizes = {sizes.rows % 97 + 8, sizes.inner % 64 + 32, sizes.columns % 89 * 4 + 8, std::min(sizes.batch, 2)};
    attempt(session, name, [&] {
        const Problem<T> problem(session, sizes, is_right_transposed);
        problem.compare(name, [&] { matmul_into(problem.c, problem.a, problem.b); });
    });
}

/// The kernel of docs/tiles.md.
template <class T>
void time_short_kernel(Session& session, const std::string& name, int size) {
    attempt(session, name, [&] {
        const Problem<T> problem(session, {size, size, size});
        const Array<T, 2> a = problem.a.row(0), b = problem.b.row(0), out = problem.c.row(0);
        const auto run = [&] {
            launch(Grid{.blocks = {size / 128, size / 128}, .threads = {256}}, [&] {
                auto y = block_idx().y * 128, x = block_idx().x * 128;
                auto c = tile<float>(128, 128);
                for (auto k : range(0, size, 64))
                    mma(c, load_tile(a, {y, k}, {128, 64}), load_tile(b, {k, x}, {64, 128}));
                store_tile(out, {y, x}, cast<T>(max(c, 0.0F)));
            });
        };
        problem.compare(name, run, true);
    });
}

void on_tiles(Session& session) {
    if (session.backend() == "cpu") time_short_kernel<float>(session, "short_kernel", session.quick() ? 256 : 2048);
    if (session.backend() != "cuda") return;
    time_short_kernel<Half>(session, "short_kernel", session.quick() ? 256 : 4096);
    for (const int size : {4096, 8192}) {
        time_matmul<Half>(session, fmt::format("half_{}", size), {size, size, size});
        time_matmul<BFloat16>(session, fmt::format("bfloat16_{}", size), {size, size, size});
    }
    time_matmul<double>(session, "double", {4096, 4096, 4096});
    time_matmul<std::int8_t>(session, "int8", {4096, 4096, 4096});
    time_matmul<std::int8_t>(session, "int8_transposed", {4096, 4096, 4096}, true);
}

void in_odd_shapes(Session& session) {
    if (session.backend() != "cuda") return;
    for (const auto& [name, sizes] : {std::pair<const char*, Product>{"thousand", {1000, 1000, 1000}},
                                      {"misaligned", {4097, 4095, 4099}},
                                      {"ragged", {3000, 5000, 2200}},
                                      {"vocabulary", {2048, 768, 50'257}},
                                      {"few_rows", {16, 4096, 11'008}},
                                      {"tall", {65'536, 256, 128}},
                                      {"deep", {256, 65'536, 256}},
                                      {"shallow", {8192, 64, 8192}},
                                      {"heads", {512, 64, 512, 96}},
                                      {"small_batch", {64, 64, 64, 4096}}}) {
        time_matmul<Half>(session, name, sizes);
    }
}

const Section tiles("tiles", "products on tensor cores, and a short tile kernel, against cuBLAS and OpenBLAS",
                    on_tiles);
const Section shapes("shapes", "odd, thin and batched products of Half, against cuBLAS", in_odd_shapes);

} // namespace
} // namespace bench
