#include "backends/src/opencl/compiler/compiler.hpp"

#include "backends/src/opencl/compiler/c_source.hpp"
#include "backends/src/opencl/compiler/spirv.hpp"
#include "backends/src/opencl/opencl.hpp"
#include "jit/src/evaluate.hpp"

namespace lambent::backends::opencl {

Binary OpenclCompiler::compile(const jit::Kernel& kernel) const {
    const jit::StandardFloatMode mode;
    const Prepared prepared = prepare(kernel, target_);
    return {.code = target_.spirv ? spirv(prepared, target_, SpirvForm::binary) : c_source(prepared, target_),
            .figures = {{"shared_bytes", bytes_in(prepared.kernel, jit::Space::shared)}}};
}

std::string OpenclCompiler::list(const jit::Kernel& kernel, Listing listing) const {
    if (!target_.spirv) return listing == Listing::llvm ? "" : compile(kernel).code;
    return spirv(prepare(kernel, target_), target_, listing == Listing::llvm ? SpirvForm::llvm : SpirvForm::text);
}

std::unique_ptr<Compiler> make_compiler(std::string_view target) {
    return std::make_unique<OpenclCompiler>(parse_target(target));
}

} // namespace lambent::backends::opencl
