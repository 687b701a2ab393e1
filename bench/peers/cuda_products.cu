#include "bench/peers/cuda_buffer.hpp"
#include "bench/peers/products.hpp"

#include <cublas_v2.h>

#include <array>
#include <dlfcn.h>

namespace bench {

std::optional<Call<std::byte>> cublas_product(Numbers numbers, std::span<const std::byte> a,
                                              std::span<const std::byte> b, Product sizes, bool is_right_transposed) {
    static void* const library = dlopen(("libcublas.so." + std::to_string(CUBLAS_VER_MAJOR)).c_str(), RTLD_NOW);
    if (!library) return std::nullopt;
    using Gemm = cublasStatus_t (*)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int, const void*,
                                    const void*, cudaDataType, int, long long, const void*, cudaDataType, int,
                                    long long, const void*, void*, cudaDataType, int, long long, int,
                                    cublasComputeType_t, cublasGemmAlgo_t);
    const auto create = reinterpret_cast<decltype(&cublasCreate_v2)>(dlsym(library, "cublasCreate_v2"));
    const auto destroy = reinterpret_cast<decltype(&cublasDestroy_v2)>(dlsym(library, "cublasDestroy_v2"));
    const auto gemm = reinterpret_cast<Gemm>(dlsym(library, "cublasGemmStridedBatchedEx"));
    cublasHandle_t created = nullptr;
    check(create(&created), "cublasCreate");

    struct Types {
        cudaDataType factor, result;
        cublasComputeType_t sum;
        std::size_t result_bytes;
        const void* one;
    };
    static constexpr float single = 1;
    static constexpr double wide = 1, zero = 0;
    static constexpr int whole = 1;
    const Types types = std::array{
        Types{CUDA_R_16F, CUDA_R_16F, CUBLAS_COMPUTE_32F, 2, &single},
        Types{CUDA_R_16BF, CUDA_R_16BF, CUBLAS_COMPUTE_32F, 2, &single},
        Types{CUDA_R_8I, CUDA_R_32I, CUBLAS_COMPUTE_32I, 4, &whole},
        Types{CUDA_R_64F, CUDA_R_64F, CUBLAS_COMPUTE_64F, 8,
              &wide}}.at(static_cast<std::size_t>(numbers));
    const int m = sizes.rows, k = sizes.inner, n = sizes.columns;
    const Buffer<std::byte> left(a), right(b), out(types.result_bytes * sizes.batch * m * n);
    const auto run = [=, handle = std::shared_ptr<cublasContext>(created, destroy)] {
        // Its matrices are column-major, so the operands change places.
        check(gemm(handle.get(), is_right_transposed ? CUBLAS_OP_T : CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, types.one,
                   right.begin(), types.factor, is_right_transposed ? k : n, k * n, left.begin(), types.factor, k,
                   m * k, &zero, out.begin(), types.result, n, m * n, sizes.batch, types.sum, CUBLAS_GEMM_DEFAULT),
              "cublasGemmEx");
    };
    return Call<std::byte>{"cublas", run, wait, [out] { return out.download(); }};
}

} // namespace bench
