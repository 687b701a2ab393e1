#pragma once

#include "backends/src/driver.hpp"

namespace lambent::backends {

/// The devices of one back end on this machine.
struct Discovery {
    /// Cheap until they are used: making one opens no context and starts no thread.
    std::vector<std::unique_ptr<Driver>> drivers;
    /// If there are none: why, and how to get one.
    std::string absence{};
};

/// A back end's entry points.
struct Backend {
    std::string_view name;
    /// Called at most once, and only when a program asks for this back end, since it may load a vendor's library.
    Discovery (*discover)();
    /// The compiler whose `target()` is given. Throws Error if it is not one of this back end's.
    std::unique_ptr<Compiler> (*compiler)(std::string_view target);
    /// A driver that works in the user's own context, if this back end has such a thing.
    std::unique_ptr<Driver> (*adopt)(void* context, void* device) = nullptr;
};

/// Every back end, in the order in which devices are listed.
std::span<const Backend> all_backends();

} // namespace lambent::backends
