// Plans and scratch memory are ready before a call is timed. cuFFT and cuSPARSE are loaded on demand.

#include "bench/peers/cuda_buffer.hpp"
#include "bench/peers/numerics.hpp"

#include <cub/block/block_reduce.cuh>
#include <cufft.h>
#include <cusparse.h>

#include <dlfcn.h>

#define FROM(library, name) reinterpret_cast<decltype(&name)>(dlsym(library, #name))

namespace bench {
namespace {

constexpr int threads = 256, rows_of_a_block = 8;

__global__ void residual_kernel(double* total, const double* __restrict__ u, const double* __restrict__ f, int n) {
    using Reduce = cub::BlockReduce<double, threads>;
    __shared__ Reduce::TempStorage room;
    const int x = 1 + blockIdx.x * threads + threadIdx.x, first = 1 + blockIdx.y * rows_of_a_block;
    double own = 0;
    for (int y = first; y < min(first + rows_of_a_block, n - 1) && x < n - 1; ++y) {
        const int i = y * n + x;
        const double r = f[i] + u[i - n] + u[i + n] + u[i - 1] + u[i + 1] - 4 * u[i];
        own += r * r;
    }
    own = Reduce(room).Sum(own);
    if (threadIdx.x == 0) atomicAdd(total, own);
}

Call<double> residual(std::span<const double> u, std::span<const double> f, int side) {
    const Buffer<double> solution(u), source(f), total(1);
    const auto result = std::make_shared<std::vector<double>>();
    const auto run = [=] {
        const dim3 blocks((side + threads - 3) / threads, (side + rows_of_a_block - 3) / rows_of_a_block);
        check(cudaMemsetAsync(total.begin(), 0, sizeof(double)), "cudaMemsetAsync");
        residual_kernel<<<blocks, threads>>>(total.begin(), solution.begin(), source.begin(), side);
        *result = total.download();
    };
    return {"cub", run, wait, [result] { return *result; }};
}

/// The function that transforms from one array to another, in a direction.
template <class T>
std::function<void(T*, T*, int)> cufft_plan(Spectral what) {
    static void* const library = dlopen(("libcufft.so." + std::to_string(CUFFT_VER_MAJOR)).c_str(), RTLD_NOW);
    if (!library) return nullptr;
    const std::shared_ptr<cufftHandle> plan(new cufftHandle, [](cufftHandle* done) {
        FROM(library, cufftDestroy)(*done);
        delete done;
    });
    check(FROM(library, cufftPlanMany)(plan.get(), static_cast<int>(what.shape.size()), what.shape.data(), nullptr, 1,
                                       0, nullptr, 1, 0, sizeof(T) == 4 ? CUFFT_C2C : CUFFT_Z2Z, what.batch),
          "cufftPlanMany");
    const auto execute = reinterpret_cast<cufftResult (*)(cufftHandle, T*, T*, int)>(
        dlsym(library, sizeof(T) == 4 ? "cufftExecC2C" : "cufftExecZ2Z"));
    return [=](T* from, T* to, int direction) { check(execute(*plan, from, to, direction), "cufftExec"); };
}

template <class T>
std::optional<Call<T>> fft(std::span<const T> points, const Spectral& what) {
    const auto transform = cufft_plan<T>(what);
    if (!transform) return std::nullopt;
    const Buffer<T> in(points), out(points.size());
    return Call<T>{"cufft", [=] { transform(in.begin(), out.begin(), CUFFT_FORWARD); }, wait,
                   [out] { return out.download(); }};
}

__global__ void multiply_kernel(float2* __restrict__ points, const float2* __restrict__ spectrum, int count, int length,
                                float scale) {
    const int i = blockIdx.x * threads + threadIdx.x;
    if (i >= count) return;
    const float2 a = points[i], b = spectrum[i % length];
    points[i] = {(a.x * b.x - a.y * b.y) * scale, (a.x * b.y + a.y * b.x) * scale};
}

std::optional<Call<float>> convolution(Floats points, Floats spectrum, const Spectral& what) {
    const auto transform = cufft_plan<float>(what);
    if (!transform) return std::nullopt;
    const Buffer<float> in(points), factors(spectrum), out(points.size());
    const auto run = [=] {
        const int count = in.size() / 2, length = factors.size() / 2;
        transform(in.begin(), out.begin(), CUFFT_FORWARD);
        multiply_kernel<<<(count + threads - 1) / threads, threads>>>(reinterpret_cast<float2*>(out.begin()),
                                                                      reinterpret_cast<float2*>(factors.begin()), count,
                                                                      length, 1.0f / length);
        transform(out.begin(), out.begin(), CUFFT_INVERSE);
    };
    return Call<float>{"cufft", run, wait, [out] { return out.download(); }};
}

std::optional<Call<double>> sparse_product(const SparseRows& rows, std::span<const double> x) {
    static void* const library = dlopen(("libcusparse.so." + std::to_string(CUSPARSE_VER_MAJOR)).c_str(), RTLD_NOW);
    if (!library) return std::nullopt;
    const Buffer<int> starts(rows.starts), columns(rows.columns);
    const Buffer<double> values(rows.values), in(x), out(x);
    cusparseHandle_t handle = nullptr;
    cusparseSpMatDescr_t matrix = nullptr;
    cusparseDnVecDescr_t from = nullptr, to = nullptr;
    check(FROM(library, cusparseCreate)(&handle), "cusparseCreate");
    check(FROM(library, cusparseCreateCsr)(&matrix, in.size(), in.size(), values.size(), starts.begin(),
                                           columns.begin(), values.begin(), CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                                           CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F),
          "cusparseCreateCsr");
    check(FROM(library, cusparseCreateDnVec)(&from, in.size(), in.begin(), CUDA_R_64F), "cusparseCreateDnVec");
    check(FROM(library, cusparseCreateDnVec)(&to, out.size(), out.begin(), CUDA_R_64F), "cusparseCreateDnVec");
    const std::shared_ptr<void> owner(nullptr, [=, kept = std::tuple(starts, columns, values, in)](void*) {
        FROM(library, cusparseDestroyDnVec)(from);
        FROM(library, cusparseDestroyDnVec)(to);
        FROM(library, cusparseDestroySpMat)(matrix);
        FROM(library, cusparseDestroy)(handle);
    });
    const auto with_operands = [=](auto function, auto last) {
        const double one = 1, zero = 0;
        check(function(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix, from, &zero, to, CUDA_R_64F,
                       CUSPARSE_SPMV_ALG_DEFAULT, last),
              "cusparseSpMV");
    };
    std::size_t bytes = 0;
    with_operands(FROM(library, cusparseSpMV_bufferSize), &bytes);
    const Buffer<char> scratch(bytes + 1);
    with_operands(FROM(library, cusparseSpMV_preprocess), scratch.begin());
    const auto run = [=, kept = owner, multiply = FROM(library, cusparseSpMV)] {
        with_operands(multiply, scratch.begin());
    };
    return Call<double>{"cusparse", run, wait, [out] { return out.download(); }};
}

} // namespace

Numerics cuda_numerics() { return {residual, fft<float>, fft<double>, convolution, sparse_product}; }

} // namespace bench
