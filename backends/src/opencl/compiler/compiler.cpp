#include "backends/src/opencl/compiler/compiler.hpp"

#include "backends/src/opencl/compiler/c_declarations.hpp"
#include "backends/src/opencl/compiler/c_source.hpp"
#include "backends/src/opencl/compiler/spirv.hpp"
#include "backends/src/opencl/opencl.hpp"
#include "jit/src/evaluate.hpp"

namespace lambent::backends::opencl {

Executable OpenclCompiler::compile(const jit::Kernel& kernel) const {
    const jit::StandardFloatMode mode;
    const Prepared prepared = prepare(kernel, target_);
    Executable executable(kernel,
                          target_.spirv ? spirv(prepared, target_, SpirvForm::binary) : c_source(prepared, target_));
    const bool is_newer_c = !target_.spirv && needs_newer_c(prepared, target_);
    if (has(target_, Quirk::slow_header) && !target_.spirv && !is_newer_c)
        executable.prelude = c_declarations(prepared.kernel);
    executable.geometry.block = prepared.kernel.block;
    executable.geometry.cover = prepared.cover;
    executable.arguments = prepared.arguments;
    executable.words = prepared.words;
    for (const Argument& argument : prepared.arguments) {
        if (argument.kind == Argument::Kind::table)
            executable.buffers[argument.index].contents = kernel.buffers[argument.index].contents;
    }
    executable.figures = {{"shared_bytes", bytes_in(prepared.kernel, jit::Space::shared)},
                          {figure::local_bytes, prepared.local_bytes},
                          {figure::newer_c, is_newer_c ? 1 : 0},
                          {figure::fast_math, prepared.kernel.math == Math::fast ? 1 : 0}};
    return executable;
}

std::string OpenclCompiler::list(const jit::Kernel& kernel, Listing listing) const {
    if (!target_.spirv) return listing == Listing::llvm ? "" : compile(kernel).code;
    return spirv(prepare(kernel, target_), target_, listing == Listing::llvm ? SpirvForm::llvm : SpirvForm::text);
}

std::unique_ptr<Compiler> make_compiler(std::string_view target) {
    return std::make_unique<OpenclCompiler>(parse_target(target));
}

} // namespace lambent::backends::opencl
