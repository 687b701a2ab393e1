#pragma once

#include "backends/src/compiler.hpp"
#include "backends/src/opencl/target.hpp"

namespace lambent::backends::opencl {

/// Makes OpenCL C or SPIR-V, which the device's own driver then builds.
class OpenclCompiler final : public Compiler {
public:
    explicit OpenclCompiler(Target target) : target_(std::move(target)) {}

    std::string target() const override { return print(target_); }
    Executable compile(const jit::Kernel& kernel) const override;
    std::string list(const jit::Kernel& kernel, Listing listing) const override;

private:
    Target target_;
};

} // namespace lambent::backends::opencl
