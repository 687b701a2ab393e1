#pragma once

// What `--target` names: devices that need not be there.

#include "backends/src/compiler.hpp"
#include "backends/src/shipping/fit.hpp"

#include <lambent/error.hpp>

namespace lambent::backends {

/// Code that a device can load.
struct Shipped {
    CodeKind kind;
    Executable executable;
};

struct ExportTarget {
    using Compile = std::function<Executable(const Compiler&)>;

    std::string name; ///< As it is best written.
    DeviceClass device_class = DeviceClass::sse2;
    DeviceInfo most{}; ///< The limits of the most capable device that it stands for.
    bool is_referee = false;
    /// Gives all that is shipped of the kernel that `compile` compiles. It is safe from any thread.
    std::function<std::vector<Shipped>(const Compile& compile)> make{};
};

/// The text is no target.
class UnknownTarget : public Error {
public:
    using Error::Error;
};

/// One name may stand for several. Throws UnknownTarget, or Error if this machine lacks a tool that it takes.
std::vector<ExportTarget> export_targets(std::string_view typed);

} // namespace lambent::backends
