#pragma once

#include "backends/src/driver.hpp"

#include <optional>

namespace lambent::jit {
struct Execution;
}

namespace lambent::backends {

using jit::Schedule;

enum class Listing : std::uint8_t { llvm, assembly };

/// Turns IR into code for one target. It needs no device, and is safe from any thread.
class Compiler {
public:
    virtual ~Compiler() = default;

    /// Everything besides the kernel that decides the code, such as the processor and its features. `make_compiler`
    /// makes the same compiler again from it.
    virtual std::string target() const = 0;

    /// The schedule that is likely to be the fastest.
    virtual Schedule guess(const jit::Kernel& kernel) const = 0;
    /// That one, and then each other that is legal and may be faster.
    std::vector<Schedule> schedules(const jit::Kernel& kernel) const;

    /// Throws DeviceError if the kernel needs something that the target lacks. The schedule is the guess unless given.
    Executable compile(const jit::Kernel& kernel, const std::optional<Schedule>& schedule = {}) const;
    /// A readable form of what `compile` makes, or an empty string if this target has no such form.
    std::string list(const jit::Kernel& kernel, Listing listing, const std::optional<Schedule>& schedule = {}) const {
        return translate(kernel, schedule ? *schedule : guess(kernel), listing).code;
    }
    /// What remarks on the kernel go by. Unless a back end knows better, that is a GPU's warps.
    virtual jit::Execution execution(const jit::Kernel& kernel, const Schedule& schedule) const;

protected:
    /// It may repeat some.
    virtual std::vector<Schedule> alternatives(const jit::Kernel& kernel, const Schedule& guess) const = 0;
    /// With a listing, that is the code.
    virtual Executable translate(const jit::Kernel& kernel, const Schedule& schedule,
                                 std::optional<Listing> listing) const = 0;
};

/// The compiler for a Driver::target() or a Compiler::target(). Throws Error if that is not one of the back end's.
std::unique_ptr<Compiler> make_compiler(std::string_view backend, std::string_view target);

/// The one for a device, which is made once.
const Compiler& compiler_of(const Driver& driver);

} // namespace lambent::backends
