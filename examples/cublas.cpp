// Two layers of a neural network on one CUDA stream: cuBLAS multiplies, and a Lambent kernel in between adds the bias
// and applies the activation. Nothing is copied, and the host waits only at the end.

#include "example.hpp"

#include <lambent/interop.hpp>

#include <cublas_v2.h>
#include <cuda_runtime_api.h>

using namespace lambent;

namespace {

void require(int status) {
    if (status != 0) throw std::runtime_error("a call of CUDA or cuBLAS gave the error " + std::to_string(status));
}

// One function serves the kernel and the host's check.
auto activate(auto x) { return x / (1.0f + exp(-x)); }

} // namespace

int main(int argc, char** argv) {
    setenv("LAMBENT_DEVICE", "cuda", 1);
    const int n = example::start(argc, argv, "Runs a kernel between two cuBLAS calls.", {"Rows", 2048, 1, 1 << 14});

    std::mt19937 random;
    std::normal_distribution<float> normal(0, 1 / std::sqrt(static_cast<float>(n)));
    std::vector<float> host_input(n * n), host_weights(n * n), host_bias(n);
    for (auto* values : {&host_input, &host_weights, &host_bias}) {
        for (float& value : *values) value = normal(random);
    }

    // The program's own stream and memory, which Lambent wraps...
    cudaStream_t stream = nullptr;
    cublasHandle_t cublas = nullptr;
    float* scratch = nullptr;
    require(cudaStreamCreate(&stream));
    require(cublasCreate(&cublas));
    require(cublasSetStream(cublas, stream));
    require(cudaMalloc(reinterpret_cast<void**>(&scratch), sizeof(float) * n * n));
    std::vector<float> result(n * n);
    {
        const Queue queue = wrap_cuda_stream(stream);
        const Array<float, 2> hidden = wrap_cuda_pointer(scratch, n * n).reshape(n, n);

        // ...and Lambent's arrays, which cuBLAS uses. Given the queue, cuda_pointer puts it behind their uploads.
        const Array<float, 2> input({n, n}, host_input), weights({n, n}, host_weights), output({n, n});
        const Array<float> bias(host_bias);
        const auto multiply = [&](const Array<float, 2>& to, const Array<float, 2>& from) {
            // cuBLAS is column-major, so the factors change places.
            const float one = 1, zero = 0;
            require(cublasSgemm(cublas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, cuda_pointer(weights, queue), n,
                                cuda_pointer(from, queue), n, &zero, cuda_pointer(to, queue), n));
        };

        multiply(hidden, input);
        queue.launch({n, n}, [&](Index y, Index x) { hidden(y, x) = activate(hidden(y, x) + bias[x]); });
        multiply(output, hidden);
        queue.copy(result, output);
    }
    require(cudaFree(scratch));
    require(cublasDestroy(cublas));
    require(cudaStreamDestroy(stream));

    double worst = 0, largest = 0;
    for (const int y : {0, n / 2, n - 1}) {
        std::vector<double> middle(host_bias.begin(), host_bias.end()), expected(n);
        for (int k = 0; k < n; ++k) {
            for (int x = 0; x < n; ++x) middle[x] += double{host_input[y * n + k]} * host_weights[k * n + x];
        }
        for (int k = 0; k < n; ++k) {
            for (int x = 0; x < n; ++x) expected[x] += activate(middle[k]) * host_weights[k * n + x];
        }
        for (int x = 0; x < n; ++x) {
            worst = std::max(worst, std::abs(result[y * n + x] - expected[x]));
            largest = std::max(largest, std::abs(expected[x]));
        }
    }
    example::check(worst < 1e-4 * largest, "three rows of the output are the host's");
}
