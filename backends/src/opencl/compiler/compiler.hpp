#pragma once

#include "backends/src/compiler.hpp"
#include "backends/src/opencl/compiler/prepare.hpp"

namespace lambent::backends::opencl {

/// Makes OpenCL C or SPIR-V, which the device's own driver then builds.
class OpenclCompiler final : public Compiler {
public:
    explicit OpenclCompiler(Target target) : target_(std::move(target)) {}

    std::string target() const override { return print(target_); }
    Schedule guess(const jit::Kernel& kernel) const override;
    jit::Execution execution(const jit::Kernel& kernel, const Schedule& schedule) const override;

protected:
    std::vector<Schedule> alternatives(const jit::Kernel& kernel, const Schedule& guess) const override;
    Executable translate(const jit::Kernel& kernel, const Schedule& schedule,
                         std::optional<Listing> listing) const override;

private:
    Target target_;
};

/// The kernel as an OpenCL C program.
std::string c_source(const Prepared& prepared, const Target& target);

/// Whether that program uses something that OpenCL C 1.2 lacks: sub-groups, or a fence for the whole device.
bool needs_newer_c(const Prepared& prepared, const Target& target);

/// Declares the built-in functions of OpenCL C 1.2 that `c_source` may call for this kernel, as Clang's own header
/// does.
std::string c_declarations(const jit::Kernel& kernel);

enum class SpirvForm : std::uint8_t { binary, text, llvm };

/// Whether this build's LLVM has the SPIR-V back end.
bool can_make_spirv();

/// The kernel as a SPIR-V module for OpenCL, or as the LLVM module that it is made from. Throws DeviceError unless
/// can_make_spirv.
std::string spirv(const Prepared& prepared, const Target& target, SpirvForm form);

} // namespace lambent::backends::opencl
