#pragma once

#include "jit/src/ir.hpp"

#include <map>

namespace lambent::backends {

/// A compiled kernel, in a form that can be stored and loaded by another process.
struct Binary {
    std::string code;
    /// Named figures: those that the back end needs in order to launch it, and those worth showing, such as
    /// "registers", "shared_bytes" and "spill_bytes".
    std::map<std::string, std::int64_t> figures{};
};

enum class Listing : std::uint8_t { llvm, assembly };

/// Turns IR into code for one target. It needs no device, and is safe from any thread.
class Compiler {
public:
    virtual ~Compiler() = default;

    /// Everything besides the kernel that decides the code, such as the processor and its features. Backend::compiler
    /// makes the same compiler again from it.
    virtual std::string target() const = 0;

    /// Whether it wants kernels after jit::optimize. The referee does not.
    virtual bool wants_optimized() const { return true; }

    /// Throws DeviceError if the kernel needs something that the target lacks.
    virtual Binary compile(const jit::Kernel& kernel) const = 0;

    /// A readable form of what `compile` makes, or an empty string if this target has no such form.
    virtual std::string list(const jit::Kernel& kernel, Listing listing) const = 0;
};

} // namespace lambent::backends
