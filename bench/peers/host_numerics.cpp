// FFTW is loaded on demand, so that the benchmark builds and starts without it.

#include "bench/peers/host_buffer.hpp"
#include "bench/peers/numerics.hpp"
#include "bench/peers/peer.hpp"

#include <oneapi/tbb/task_arena.h>

#include <dlfcn.h>

#include <complex>
#include <filesystem>
#include <numeric>

namespace bench {
namespace {

Call<double> residual(std::span<const double> u, std::span<const double> f, int side) {
    static const OpenMPEntry entry = build_openmp(R"(
extern "C" void entry(void** arrays) {
    const double *__restrict u = (double*)arrays[1], *__restrict f = (double*)arrays[2];
    const int n = *(int*)arrays[3];
    double total = 0;
#pragma omp parallel for reduction(+ : total)
    for (int y = 1; y < n - 1; ++y) {
#pragma omp simd reduction(+ : total)
        for (int x = 1; x < n - 1; ++x) {
            const int i = y * n + x;
            const double r = f[i] + u[i - n] + u[i + n] + u[i - 1] + u[i + 1] - 4 * u[i];
            total += r * r;
        }
    }
    *(double*)arrays[0] = total;
})");
    const HostBuffer<double> solution(u), source(f), out(u.first(1));
    return call("openmp", out, [=]() mutable {
        entry(std::array<void*, 4>{out.begin(), solution.begin(), source.begin(), &side}.data());
    });
}

Call<double> sparse_call(const char* name, OpenMPEntry entry, const SparseRows& matrix, std::span<const double> x) {
    const HostBuffer<int> starts(matrix.starts), columns(matrix.columns);
    const HostBuffer<double> values(matrix.values), in(x), out(x);
    return call(name, out, [=, rows = static_cast<int>(x.size())]() mutable {
        entry(std::array<void*, 6>{out.begin(), starts.begin(), columns.begin(), values.begin(), in.begin(), &rows}
                  .data());
    });
}

std::optional<Call<double>> eigen_product(const SparseRows& matrix, std::span<const double> x) {
    if (!std::filesystem::exists("/usr/include/eigen3")) return std::nullopt;
    static const OpenMPEntry entry = build_openmp(R"(
#define NDEBUG
#include <eigen3/Eigen/SparseCore>
extern "C" void entry(void** arrays) {
    const int rows = *(int*)arrays[5], *starts = (int*)arrays[1];
    const Eigen::Map<const Eigen::SparseMatrix<double, Eigen::RowMajor>> a(rows, rows, starts[rows], starts,
                                                                          (int*)arrays[2], (double*)arrays[3]);
    Eigen::VectorXd::Map((double*)arrays[0], rows).noalias() = a * Eigen::VectorXd::Map((double*)arrays[4], rows);
})");
    return sparse_call("eigen", entry, matrix, x);
}

std::optional<Call<double>> sparse_loop(const SparseRows& matrix, std::span<const double> x) {
    static const OpenMPEntry entry = build_openmp(R"(
extern "C" void entry(void** arrays) {
    const int *__restrict starts = (int*)arrays[1], *__restrict columns = (int*)arrays[2], rows = *(int*)arrays[5];
    const double *__restrict values = (double*)arrays[3], *__restrict x = (double*)arrays[4];
    double* __restrict y = (double*)arrays[0];
#pragma omp parallel for schedule(dynamic, 4096)
    for (int row = 0; row < rows; ++row) {
        double total = 0;
        for (int k = starts[row]; k < starts[row + 1]; ++k) total += values[k] * x[columns[k]];
        y[row] = total;
    }
})");
    return sparse_call("openmp", entry, matrix, x);
}

/// A measured plan, on all cores. Making it overwrites both arrays.
template <class T>
std::function<void()> fftw_plan(const HostBuffer<T>& from, const HostBuffer<T>& to, const Spectral& what, int sign) {
    static const std::string prefix = sizeof(T) == 4 ? "fftwf_" : "fftw_";
    static void* const library = dlopen(sizeof(T) == 4 ? "libfftw3f_omp.so.3" : "libfftw3_omp.so.3", RTLD_NOW);
    if (library == nullptr) return nullptr;
    const auto find = []<class F>(const char* name, F* /*type*/) {
        return reinterpret_cast<F*>(dlsym(library, (prefix + name).c_str()));
    };
    using Plan = void*(int, const int*, int, T*, const int*, int, int, T*, const int*, int, int, int, unsigned);
    find("init_threads", static_cast<int (*)()>(nullptr))();
    find("plan_with_nthreads", static_cast<void (*)(int)>(nullptr))(tbb::this_task_arena::max_concurrency());
    const int points = std::accumulate(what.shape.begin(), what.shape.end(), 1, std::multiplies());
    constexpr unsigned measure = 0;
    const std::shared_ptr<void> plan(
        find("plan_many_dft", static_cast<Plan*>(nullptr))(static_cast<int>(what.shape.size()), what.shape.data(),
                                                           what.batch, from.begin(), nullptr, 1, points, to.begin(),
                                                           nullptr, 1, points, sign, measure),
        find("destroy_plan", static_cast<void (*)(void*)>(nullptr)));
    return [plan, from, to, execute = find("execute", static_cast<void (*)(void*)>(nullptr))] { execute(plan.get()); };
}

template <class T>
std::optional<Call<T>> fft(std::span<const T> points, const Spectral& what) {
    const HostBuffer<T> in(points), out(points);
    const std::function<void()> run = fftw_plan(in, out, what, -1);
    std::ranges::copy(points, in.begin());
    return run ? std::optional(call("fftw", out, run)) : std::nullopt;
}

} // namespace

Numerics host_numerics() { return {residual, fft<float>, fft<double>, nullptr, eigen_product, sparse_loop}; }

} // namespace bench
