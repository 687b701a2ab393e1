#include "backends/src/backend.hpp"

#include "backends/src/opencl/opencl.hpp"

namespace lambent::backends {

std::span<const Backend> all_backends() {
#define LAMBENT_ROW(name, adopt) Backend{#name, name::discover, adopt},
    static constexpr std::array backends{LAMBENT_BACKENDS(LAMBENT_ROW)};
#undef LAMBENT_ROW
    return backends;
}

} // namespace lambent::backends
