// The kernels in kernels/cuda and kernels/portable, as nvcc builds them.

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

#include "bench/kernels/preludes/cuda.h"

#define NAMED(name) {#name, reinterpret_cast<const void*>(name)}

namespace bench {
namespace {

std::map<std::string, const void*>& all_kernels() {
    static std::map<std::string, const void*> kernels{
        NAMED(triad),          NAMED(triad_float4),      NAMED(dot<32>),          NAMED(dot<128>),
        NAMED(dot<256>),       NAMED(dot<1024>),         NAMED(black_scholes),    NAMED(mandelbrot),
        NAMED(nbody),          NAMED(stencil3d),         NAMED(transpose<2>),     NAMED(transpose<4>),
        NAMED(transpose<8>),   NAMED(transpose<16>),     NAMED(tiled_matmul<16>), NAMED(tiled_matmul<32>),
        NAMED(histogram<32>),  NAMED(histogram<128>),    NAMED(histogram<256>),   NAMED(histogram<1024>),
        NAMED(softmax<1>),     NAMED(softmax<2>),        NAMED(softmax<4>),       NAMED(softmax<8>),
        NAMED(backprojection), NAMED(lattice_boltzmann),
    };
    return kernels;
}

#define LIST(name) const bool is_listed = all_kernels().emplace(name, reinterpret_cast<const void*>(run)).second;
#include "portable_kernels.inc"

} // namespace

const void* nvcc_kernel(const std::string& name) { return all_kernels().at(name); }

} // namespace bench
