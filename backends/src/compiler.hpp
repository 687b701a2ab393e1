#pragma once

#include "backends/src/driver.hpp"

namespace lambent::backends {

enum class Listing : std::uint8_t { llvm, assembly };

/// Turns IR into code for one target. It needs no device, and is safe from any thread.
class Compiler {
public:
    virtual ~Compiler() = default;

    /// Everything besides the kernel that decides the code, such as the processor and its features. `make_compiler`
    /// makes the same compiler again from it.
    virtual std::string target() const = 0;

    /// Throws DeviceError if the kernel needs something that the target lacks.
    virtual Executable compile(const jit::Kernel& kernel) const = 0;

    /// A readable form of what `compile` makes, or an empty string if this target has no such form.
    virtual std::string list(const jit::Kernel& kernel, Listing listing) const = 0;
};

/// The compiler for a Driver::target() or a Compiler::target(). Throws Error if that is not one of the back end's.
std::unique_ptr<Compiler> make_compiler(std::string_view backend, std::string_view target);

/// The one for a device, which is made once.
const Compiler& compiler_of(const Driver& driver);

} // namespace lambent::backends
