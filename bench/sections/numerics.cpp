// Launch totals, transforms and sparse products against the usual libraries of each device.

#include "bench/peers/numerics.hpp"
#include "bench/kernels/problem.hpp"

#include <lambent/fft.hpp>
#include <lambent/sparse.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

namespace bench {
namespace {

using namespace lambent;
using std::int64_t;

template <class T>
Array<T> random_array(const Session& session, int64_t count, int seed) {
    const Array<T> values(uninitialized, count, session.device());
    values.assign(random_uniform<T>(count, seed) - T(0.5));
    return values;
}

/// A size for a test, a CPU or a GPU.
int pick(const Session& session, int tiny, int cpu, int gpu) {
    return session.quick() ? tiny : session.device().info().is_gpu ? gpu : cpu;
}

/// Times Lambent against its peers, once their results have agreed. One that is absent is from `library`.
template <class T>
void compare(Session& session, const Case& what, const std::function<void()>& run,
             const std::function<std::vector<T>()>& results, const std::vector<std::optional<Call<T>>>& peers,
             const std::string& library) {
    std::vector<Version> versions{session.ours(run)};
    run();
    for (const std::optional<Call<T>>& peer : peers) {
        if (!peer) {
            session.skip(library, library == "fftw"    ? "apt install libfftw3-single3 libfftw3-double3"
                                  : library == "eigen" ? "apt install libeigen3-dev"
                                                       : "put the CUDA toolkit's lib64 on LD_LIBRARY_PATH");
            continue;
        }
        peer->run();
        peer->wait();
        const std::vector<T> ours = results(), theirs = peer->results();
        double wrong = 0, all = 0;
        for (std::size_t k = 0; k < ours.size(); ++k) {
            wrong += std::pow(ours[k] - theirs.at(k), 2);
            all += std::pow(theirs[k], 2);
        }
        if (!(wrong <= (sizeof(T) == 4 ? 1e-10 : 1e-22) * all)) return session.fail(what.name + ": the results differ");
        versions.push_back({peer->name, peer->run, peer->wait});
    }
    session.compare(what, versions);
}

void time_residual(Session& session, const Numerics& peers) {
    if (!session.wants("residual")) return;
    const int n = pick(session, 70, 2048, 8192);
    const auto u = random_array<double>(session, int64_t{n} * n, 1).reshape(n, n),
               f = random_array<double>(session, int64_t{n} * n, 2).reshape(n, n);
    double total = 0;
    const auto run = [&] {
        total = launch_sum({n - 2, n - 2}, [&](Index j, Index i) {
            auto y = j + 1, x = i + 1;
            auto r = f(y, x) + u(y - 1, x) + u(y + 1, x) + u(y, x - 1) + u(y, x + 1) - (4 * u(y, x));
            return r * r;
        });
    };
    compare<double>(
        session, {"residual", fmt::format("{0} x {0} doubles", n), 16.0 * n * n}, run,
        [&] { return std::vector{total}; }, {peers.residual(u.to_vector(), f.to_vector(), n)}, "");
}

template <class T>
void time_transform(Session& session, const Numerics& peers, const std::string& shape_name, const Spectral& what) {
    const std::string name = shape_name + (sizeof(T) == 4 ? "_float" : "_double");
    if (!session.wants(name)) return;
    lambent::Shape<3> shape(1, what.batch, 1);
    std::ranges::copy(what.shape, shape.end() - std::ssize(what.shape));
    const Array<T> parts = random_array<T>(session, 2 * shape[0] * shape[1] * shape[2], 1);
    const Array<std::complex<T>, 3> in = parts.template as<std::complex<T>>().reshape(shape[0], shape[1], shape[2]),
                                    out(shape, session.device());
    const detail::Axes axes = what.shape.size() == 1   ? detail::Axes(2)
                              : what.shape.size() == 2 ? detail::Axes(1, 2)
                                                       : detail::Axes(0, 1, 2);
    const auto transform = std::get<sizeof(T) / 8>(std::pair(peers.single_fft, peers.double_fft));
    compare<T>(
        session, {name, fmt::format("{} of {}", what.batch, fmt::join(what.shape, " x "))},
        [&] { fft_into(out, in, axes); }, [&] { return out.template as<T>().to_vector(); },
        {transform(parts.to_vector(), what)}, session.backend() == "cpu" ? "fftw" : "cufft");
}

void time_convolution(Session& session, const Numerics& peers) {
    if (!session.wants("convolution") || peers.convolution == nullptr) return;
    using Complex = std::complex<float>;
    const int length = 1024, batch = pick(session, 3, 2048, 32'768);
    const Array<float> parts = random_array<float>(session, int64_t{2} * length * batch, 1),
                       factors = random_array<float>(session, int64_t{2} * length, 2);
    const Array<Complex, 2> in = parts.as<Complex>().reshape(batch, length), out(in.shape(), session.device());
    const auto run = [&] {
        fft_into(out, in);
        ifft_into(out, out * factors.as<Complex>());
    };
    compare<float>(
        session, {"convolution", fmt::format("{} of {}", batch, length)}, run,
        [&] { return out.as<float>().to_vector(); },
        {peers.convolution(parts.to_vector(), factors.to_vector(), {{length}, batch})}, "cufft");
}

/// `length(row)` entries, of which number k is in `column(row, k)`.
void time_product(Session& session, const Numerics& peers, const char* name, int rows,
                  const std::function<int(int)>& length, const std::function<int(int, int)>& column) {
    if (!session.wants(name)) return;
    SparseRows host{{0}, {}, {}};
    for (int row = 0; row < rows; ++row) {
        for (int k = 0, count = length(row); k < count; ++k) host.columns.push_back(column(row, k));
        std::sort(host.columns.begin() + host.starts.back(), host.columns.end());
        host.starts.push_back(static_cast<int>(host.columns.size()));
    }
    const Array<double> values = random_array<double>(session, host.starts.back(), 1),
                        x = random_array<double>(session, rows, 2), y(rows, session.device());
    host.values = values.to_vector();
    const auto matrix = SparseMatrix<double>::from_csr(rows, rows, Array(host.starts, session.device()),
                                                       Array(host.columns, session.device()), values);
    std::vector others{peers.sparse_product(host, x.to_vector())};
    if (peers.sparse_loop != nullptr) others.push_back(peers.sparse_loop(host, x.to_vector()));
    compare<double>(
        session, {name, fmt::format("{} rows, {} doubles", rows, values.size())}, [&] { matmul_into(y, matrix, x); },
        [&] { return y.to_vector(); }, others, session.backend() == "cpu" ? "eigen" : "cusparse");
}

void time_products(Session& session, const Numerics& peers) {
    const int side = pick(session, 12, 80, 160), rows = side * side * side;
    const std::array steps{0, 1, -1, side, -side, side * side, -side * side};
    const auto anywhere = [&](int row, int k) { return static_cast<int>(rows * noise(k + 2, row)); };
    time_product(
        session, peers, "stencil_rows", rows, [](int) { return 7; },
        [&](int row, int k) { return (row + steps[k] + rows) % rows; });
    time_product(
        session, peers, "random_rows", rows, [](int row) { return 1 + static_cast<int>(24 * noise(1, row)); },
        anywhere);
    time_product(
        session, peers, "power_law_rows", rows,
        [&](int row) { return static_cast<int>(std::min(rows / 4.0, 2 * std::pow(1 - noise(1, row), -0.85))); },
        anywhere);
}

void against_libraries(Session& session) {
    Numerics peers{};
    if (session.backend() == "cpu") peers = host_numerics();
#ifdef LAMBENT_BENCH_CUDA
    if (session.device().name().starts_with("cuda")) peers = cuda_numerics();
#endif
    if (peers.residual == nullptr) return;
    time_residual(session, peers);
    const int batch = pick(session, 3, 2048, 32'768), plane = pick(session, 32, 2048, 2048),
              cube = pick(session, 8, 256, 256);
    for (const auto& [name, what] : {std::pair<const char*, Spectral>{"fft_1024", {{1024}, batch}},
                                     {"fft_1000", {{1000}, batch}},
                                     {"fft_plane", {{plane, plane}}},
                                     {"fft_cube", {{cube, cube, cube}}}}) {
        time_transform<float>(session, peers, name, what);
        time_transform<double>(session, peers, name, what);
    }
    time_convolution(session, peers);
    time_products(session, peers);
}

const Section section("numerics", "launch_sum, FFTs and sparse products, against the usual libraries",
                      against_libraries);

} // namespace
} // namespace bench
