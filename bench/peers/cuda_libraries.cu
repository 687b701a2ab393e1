// Every call has its scratch memory ready before it is timed. cuBLAS is loaded on demand, so that the benchmark starts
// without it.

#include "bench/peers/cuda_buffer.hpp"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cublas_v2.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/system/cuda/execution_policy.h>
#include <thrust/transform_reduce.h>

#include <dlfcn.h>

namespace bench {
namespace {

using std::uint32_t;

/// `algorithm(scratch, bytes)` only says how many bytes it needs while `scratch` is null.
template <class T, class F>
Call<T> cub_call(const Buffer<T>& out, F algorithm) {
    std::size_t needed = 0;
    check(algorithm(nullptr, needed), "CUB");
    const auto run = [=, scratch = Buffer<char>(needed)] {
        std::size_t bytes = needed;
        check(algorithm(scratch.begin(), bytes), "CUB");
    };
    return {"cub", run, wait, [out] { return out.download(); }};
}

Call<float> sum(Floats values) {
    const Buffer<float> in(values), out(1);
    return cub_call(out, [=](void* scratch, std::size_t& bytes) {
        return cub::DeviceReduce::Sum(scratch, bytes, in.begin(), out.begin(), in.size());
    });
}

Call<uint32_t> inclusive_scan(Words values) {
    const Buffer<uint32_t> in(values), out(values.size());
    return cub_call(out, [=](void* scratch, std::size_t& bytes) {
        return cub::DeviceScan::InclusiveSum(scratch, bytes, in.begin(), out.begin(), in.size());
    });
}

Call<uint32_t> sort(Words keys) {
    const Buffer<uint32_t> in(keys), out(keys.size());
    return cub_call(out, [=](void* scratch, std::size_t& bytes) {
        return cub::DeviceRadixSort::SortKeys(scratch, bytes, in.begin(), out.begin(), in.size());
    });
}

// A new handle's math mode keeps all of a float's precision, so it does not use TF32.
std::optional<Call<float>> matmul(Floats a, Floats b, Product sizes) {
    static void* const library = dlopen(("libcublas.so." + std::to_string(CUBLAS_VER_MAJOR)).c_str(), RTLD_NOW);
    if (!library) return std::nullopt;
    const auto create = reinterpret_cast<decltype(&cublasCreate_v2)>(dlsym(library, "cublasCreate_v2"));
    const auto destroy = reinterpret_cast<decltype(&cublasDestroy_v2)>(dlsym(library, "cublasDestroy_v2"));
    const auto sgemm =
        reinterpret_cast<decltype(&cublasSgemmStridedBatched)>(dlsym(library, "cublasSgemmStridedBatched"));
    cublasHandle_t created = nullptr;
    check(create(&created), "cublasCreate");
    const Buffer<float> left(a), right(b), out(sizes.batch * sizes.rows * sizes.columns);
    const auto run = [=, handle = std::shared_ptr<cublasContext>(created, destroy)] {
        // Its matrices are column-major, so the operands change places.
        const float one = 1, zero = 0;
        const int m = sizes.rows, k = sizes.inner, n = sizes.columns;
        check(sgemm(handle.get(), CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, right.begin(), n, k * n, left.begin(), k,
                    m * k, &zero, out.begin(), n, m * n, sizes.batch),
              "cublasSgemm");
    };
    return Call<float>{"cublas", run, wait, [out] { return out.download(); }};
}

/// Saves Thrust a cudaMalloc and a cudaFree in each reduction.
struct Scratch {
    using value_type = char;

    char* allocate(std::ptrdiff_t bytes) {
        if (bytes > memory.size()) memory = Buffer<char>(bytes);
        return memory.begin();
    }
    void deallocate(char*, std::size_t) {}

    Buffer<char> memory{1};
};

struct Term {
    const float *a, *b, *c;

    __host__ __device__ float operator()(int i) const { return a[i] * b[i] + sinf(c[i]); }
};

Call<float> fused(Floats a, Floats b, Floats c) {
    const Buffer<float> x(a), y(b), z(c);
    const auto total = std::make_shared<float>();
    const auto run = [=, scratch = std::make_shared<Scratch>()] {
        const auto policy = thrust::cuda::par_nosync(*scratch);
        const thrust::counting_iterator<int> first(0);
        *total = thrust::transform_reduce(policy, first, first + x.size(), Term{x.begin(), y.begin(), z.begin()}, 0.0f,
                                          cuda::std::plus<float>());
    };
    return {"thrust", run, wait, [total] { return std::vector{*total}; }};
}

} // namespace

Libraries cuda_libraries(int device) {
    check(cudaSetDevice(device), "cudaSetDevice");
    return {sum, inclusive_scan, sort, matmul, fused};
}

} // namespace bench
