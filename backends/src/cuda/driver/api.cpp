#include "backends/src/cuda/driver/api.hpp"

#include <fmt/format.h>

#include <dlfcn.h>

namespace lambent::backends::cuda {

std::string Api::describe(Result result) const {
    const char* name = nullptr;
    const char* text = nullptr;
    if (error_name(result, &name) != Result::success || error_text(result, &text) != Result::success) {
        return fmt::format("CUDA error {}", static_cast<int>(result));
    }
    return fmt::format("{} ({})", text, name);
}

std::string load_api(Api& api) {
    void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) return "libcuda.so.1 was not found; it comes with NVIDIA's driver";

    const char* missing = nullptr;
    const auto find = [&]<class Function>(Function& function, const char* symbol) {
        function = reinterpret_cast<Function>(dlsym(library, symbol));
        if (function == nullptr) missing = symbol;
    };
    find(api.encode_tensor_map, "cuTensorMapEncodeTiled");
    missing = nullptr;
#define LAMBENT_CUDA_FIND(name, symbol, ...) find(api.name, #symbol);
    LAMBENT_CUDA_FUNCTIONS(LAMBENT_CUDA_FIND)
#undef LAMBENT_CUDA_FIND
    if (missing == nullptr) return {};
    return fmt::format("NVIDIA's driver lacks {}; install release 470 (CUDA 11.4) or a later one", missing);
}

} // namespace lambent::backends::cuda
