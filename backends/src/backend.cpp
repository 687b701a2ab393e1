#include "backends/src/backend.hpp"

namespace lambent::backends {

std::span<const Backend> all_backends() {
    static const std::vector<Backend> backends{};
    return backends;
}

} // namespace lambent::backends
