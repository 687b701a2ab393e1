#include "backends/src/opencl/compiler/compiler.hpp"

#include "backends/src/opencl/opencl.hpp"
#include "jit/src/evaluate.hpp"
#include "jit/src/passes/passes.hpp"
#include "jit/src/passes/tiles/tiles.hpp"
#include "jit/src/remarks.hpp"
#include "jit/src/verify.hpp"

namespace lambent::backends::opencl {

/// Tiles leave this much to the expansions that follow, and to the driver.
constexpr std::int64_t reserved_shared_bytes = 1024;

// A driver for CPUs vectorises and unrolls for itself.
Schedule OpenclCompiler::guess(const jit::Kernel& kernel) const {
    return target_.cpu || has_tiles(kernel) ? Schedule{} : gpu::guess_schedule(kernel);
}

jit::Execution OpenclCompiler::execution(const jit::Kernel& kernel, const Schedule& schedule) const {
    jit::Execution seen = Compiler::execution(kernel, schedule);
    seen.is_gpu = !target_.cpu;
    seen.registers = 0;
    return seen;
}

std::vector<Schedule> OpenclCompiler::alternatives(const jit::Kernel& kernel, const Schedule& guess) const {
    if (has_tiles(kernel)) return {};
    std::vector<Schedule> others = gpu::other_schedules(kernel, target_.cpu ? gpu::guess_schedule(kernel) : guess);
    for (Schedule& other : others) other.block = target_.cpu ? guess.block : other.block;
    return others;
}

Executable OpenclCompiler::translate(const jit::Kernel& kernel, const Schedule& schedule,
                                     std::optional<Listing> listing) const {
    const jit::StandardFloatMode mode;
    jit::Kernel threads = kernel;
    if (has_tiles(kernel)) {
        LAMBENT_RUN(jit::spread_tiles, threads, target_.shared_bytes - reserved_shared_bytes);
        jit::optimize_code(threads);
    }
    const Prepared prepared = prepare(threads, schedule, target_);
    if (listing == Listing::llvm) return {kernel, target_.spirv ? spirv(prepared, target_, SpirvForm::llvm) : ""};
    const SpirvForm form = listing ? SpirvForm::text : SpirvForm::binary;
    Executable executable(kernel, target_.spirv ? spirv(prepared, target_, form) : c_source(prepared, target_));
    const bool is_newer_c = !target_.spirv && needs_newer_c(prepared, target_);
    if (has(target_, Quirk::slow_header) && !target_.spirv && !is_newer_c)
        executable.prelude = c_declarations(prepared.kernel);
    executable.geometry = prepared.geometry;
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

std::unique_ptr<Compiler> make_compiler(std::string_view target) {
    return std::make_unique<OpenclCompiler>(parse_target(target));
}

} // namespace lambent::backends::opencl
