#pragma once

#include "backends/src/driver.hpp"

// Every back end, in the order in which devices are listed: X(name, Backend::adopt).
#define LAMBENT_BACKENDS(X) X(cpu, nullptr) X(cuda, nullptr) X(opencl, opencl::adopt) X(check, nullptr)

namespace lambent::backends {

class Compiler;

/// The devices of one back end on this machine.
struct Discovery {
    /// Cheap until they are used: making one opens no context and starts no thread.
    std::vector<std::unique_ptr<Driver>> drivers;
    /// If there are none: why, and how to get one.
    std::string absence{};
};

/// The entry points of a back end's driver.
struct Backend {
    std::string_view name;
    /// Called at most once, and only when a program asks for this back end, since it may load a vendor's library.
    Discovery (*discover)();
    /// A driver that works in the user's own context, if this back end has such a thing.
    std::unique_ptr<Driver> (*adopt)(void* context, void* device) = nullptr;
};

std::span<const Backend> all_backends();

#define LAMBENT_DECLARE(name, adopt)                                                                                   \
    namespace name {                                                                                                   \
    Discovery discover();                                                                                              \
    std::unique_ptr<Compiler> make_compiler(std::string_view target);                                                  \
    }
LAMBENT_BACKENDS(LAMBENT_DECLARE)
#undef LAMBENT_DECLARE

} // namespace lambent::backends
