// Every function that Lambent looks for. Those that cuda_driver.cpp does not define succeed and do nothing.

#include "backends/src/cuda/driver/api.hpp"

namespace lambent::backends::cuda {

#define MOCK_CUDA_DEFAULT(name, symbol, ...)                                                                           \
    extern "C" [[gnu::weak]] Result symbol(__VA_ARGS__) { return Result::success; }
LAMBENT_CUDA_FUNCTIONS(MOCK_CUDA_DEFAULT) // NOLINT(readability-identifier-naming): the names are CUDA's

} // namespace lambent::backends::cuda
