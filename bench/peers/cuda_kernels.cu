// The kernels in kernels/cuda as nvcc builds them, by the names that NVRTC knows them by.

#include "bench/kernels/cuda/backprojection.cu"
#include "bench/kernels/cuda/black_scholes.cu"
#include "bench/kernels/cuda/dot.cu"
#include "bench/kernels/cuda/histogram.cu"
#include "bench/kernels/cuda/lattice_boltzmann.cu"
#include "bench/kernels/cuda/mandelbrot.cu"
#include "bench/kernels/cuda/nbody.cu"
#include "bench/kernels/cuda/softmax.cu"
#include "bench/kernels/cuda/stencil3d.cu"
#include "bench/kernels/cuda/tiled_matmul.cu"
#include "bench/kernels/cuda/transpose.cu"
#include "bench/kernels/cuda/triad.cu"
#include "bench/kernels/cuda/triad_float4.cu"

#include <map>
#include <string>

#define KERNEL(name) {#name, reinterpret_cast<const void*>(name)}

namespace bench {

const void* nvcc_kernel(const std::string& name) {
    static const std::map<std::string, const void*> kernels{
        KERNEL(triad),          KERNEL(triad_float4),      KERNEL(dot<32>),          KERNEL(dot<128>),
        KERNEL(dot<256>),       KERNEL(dot<1024>),         KERNEL(black_scholes),    KERNEL(mandelbrot),
        KERNEL(nbody),          KERNEL(stencil3d),         KERNEL(transpose<2>),     KERNEL(transpose<4>),
        KERNEL(transpose<8>),   KERNEL(transpose<16>),     KERNEL(tiled_matmul<16>), KERNEL(tiled_matmul<32>),
        KERNEL(histogram<32>),  KERNEL(histogram<128>),    KERNEL(histogram<256>),   KERNEL(histogram<1024>),
        KERNEL(softmax<1>),     KERNEL(softmax<2>),        KERNEL(softmax<4>),       KERNEL(softmax<8>),
        KERNEL(backprojection), KERNEL(lattice_boltzmann),
    };
    return kernels.at(name);
}

} // namespace bench
