#include "backends/src/cpu/compiler/compiler.hpp"

#include "backends/src/cpu/compiler/bit_merges.hpp"
#include "backends/src/cpu/compiler/estimate.hpp"
#include "backends/src/cpu/compiler/function.hpp"
#include "backends/src/cpu/cpu.hpp"
#include "backends/src/cpu/entry.hpp"
#include "jit/src/evaluate.hpp"
#include "jit/src/llvm/codegen.hpp"
#include "jit/src/llvm/long_functions.hpp"
#include "jit/src/passes/expand.hpp"
#include "jit/src/waits.hpp"

#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

namespace lambent::backends::cpu {
namespace {

/// The code is vector code already, and Lambent's own passes have simplified it. These clean up after the emitter.
constexpr std::string_view usual_passes = "function(early-cse,simplifycfg,loop-mssa(licm),adce)";
constexpr std::string_view passes_without_hoisting = "function(early-cse,simplifycfg,adce)";

/// Past this many instructions, optimising would take LLVM many seconds.
constexpr std::size_t huge_kernel = 20'000;

/// The kernel for one item or thread at a time, if a lane could wait for another of its packet.
std::optional<jit::Kernel> without_lanes(const jit::Kernel& kernel) {
    if (jit::find_wait_for_neighbour(kernel) == jit::no_value) return std::nullopt;
    jit::Kernel single = kernel;
    jit::separate_lanes(single);
    return single;
}

/// A kernel as an LLVM module that is ready for the code generator.
struct Translation {
    Translation(const jit::Kernel& source, const Target& target)
        : single(without_lanes(source)), kernel(single ? *single : source), plan(kernel, target, single.has_value()),
          module("kernel", context) {
        const jit::StandardFloatMode mode;
        const bool huge = kernel.code.size() > huge_kernel;
        const bool is_x86 = target.triple.starts_with("x86_64");
        // The next level up only adds a second scheduler, which gains nothing and is quadratic in a block's stores.
        machine = jit::make_target_machine(target.triple, is_x86 ? "x86-64" : target.processor, target.features,
                                           huge ? llvm::CodeGenOptLevel::None : llvm::CodeGenOptLevel::Less);
        jit::set_target(module, *machine);
        llvm::Function& function = emit_function(module, kernel, plan, target);
        jit::verify_module(module);
        jit::outline_pieces(function);
        if (!huge) jit::run_passes(module, *machine, plan.has_many_barriers ? passes_without_hoisting : usual_passes);
        for (llvm::Function& part : module) {
            if (target.has_mask_registers()) keep_bit_merges_unmasked(part);
            jit::split_long_blocks(part);
        }
    }

    std::string emit(llvm::CodeGenFileType kind) {
        std::vector<std::string_view> skipped;
        if (plan.has_many_barriers) skipped = {"early-machinelicm", "machinelicm"};
        return jit::emit_code(module, *machine, kind, skipped);
    }

    std::optional<jit::Kernel> single;
    const jit::Kernel& kernel;
    Plan plan;
    llvm::LLVMContext context;
    llvm::Module module;
    std::unique_ptr<llvm::TargetMachine> machine;
};

} // namespace

Executable CpuCompiler::compile(const jit::Kernel& kernel) const {
    Translation translation(kernel, target_);
    const Plan& plan = translation.plan;
    const Estimate estimate(translation.kernel, plan);
    Executable executable(kernel, translation.emit(llvm::CodeGenFileType::ObjectFile));
    executable.symbol = entry_symbol;
    if (!kernel.is_grid()) executable.geometry.packet_items = plan.width;
    executable.figures = {{figure::lanes, plan.width},
                          {figure::scratch_bytes, plan.scratch_bytes},
                          {figure::work, estimate.work},
                          {figure::streamed_bytes, estimate.streamed_bytes},
                          {figure::tallies, plan.tallies}};
    return executable;
}

std::string CpuCompiler::list(const jit::Kernel& kernel, Listing listing) const {
    Translation translation(kernel, target_);
    if (listing == Listing::llvm) return jit::print_module(translation.module);
    return translation.emit(llvm::CodeGenFileType::AssemblyFile);
}

std::unique_ptr<Compiler> make_compiler(std::string_view target) {
    return std::make_unique<CpuCompiler>(Target::parse(target));
}

} // namespace lambent::backends::cpu
