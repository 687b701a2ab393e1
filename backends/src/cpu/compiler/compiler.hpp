#pragma once

#include "backends/src/compiler.hpp"
#include "backends/src/cpu/compiler/target.hpp"

namespace lambent::backends::cpu {

/// Compiles a kernel to a relocatable object that defines its Entry.
class CpuCompiler final : public Compiler {
public:
    explicit CpuCompiler(Target target) : target_(std::move(target)) {}

    std::string target() const override { return target_.text(); }
    Executable compile(const jit::Kernel& kernel) const override;
    std::string list(const jit::Kernel& kernel, Listing listing) const override;

private:
    Target target_;
};

} // namespace lambent::backends::cpu
