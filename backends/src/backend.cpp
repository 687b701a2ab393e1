#include "backends/src/backend.hpp"

#include "backends/src/check/check.hpp"
#include "backends/src/cpu/cpu.hpp"
#include "backends/src/cuda/cuda.hpp"
#include "backends/src/opencl/opencl.hpp"

namespace lambent::backends {

std::span<const Backend> all_backends() {
    static const std::vector<Backend> backends{
        {"cpu", cpu::discover, cpu::make_compiler},
        {"cuda", cuda::discover, cuda::make_compiler},
        {"opencl", opencl::discover, opencl::make_compiler, opencl::adopt},
        {"check", check::discover, check::make_compiler},
    };
    return backends;
}

} // namespace lambent::backends
