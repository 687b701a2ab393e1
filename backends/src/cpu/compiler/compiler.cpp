#include "backends/src/compiler.hpp"

#include "backends/src/backend.hpp"
#include "backends/src/cpu/compiler/parts.hpp"
#include "backends/src/cpu/compiler/plan.hpp"
#include "backends/src/cpu/compiler/schedules.hpp"
#include "backends/src/cpu/entry.hpp"
#include "jit/src/evaluate.hpp"
#include "jit/src/llvm/codegen.hpp"
#include "jit/src/llvm/long_functions.hpp"
#include "jit/src/remarks.hpp"
#include "jit/src/waits.hpp"

#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

namespace lambent::backends::cpu {
namespace {

/// The code is vector code already, and Lambent's own passes have simplified it. These clean up after the emitter.
constexpr std::string_view usual_passes = "function(early-cse,simplifycfg,loop-mssa(licm),adce)";
constexpr std::string_view passes_without_hoisting = "function(early-cse,simplifycfg,adce)";

/// Scalar code has no lanes to spread the cost of its loops over.
constexpr std::string_view scalar_passes =
    "function(instcombine<no-verify-fixpoint>,loop-mssa(loop-rotate,licm),loop(indvars),simplifycfg)";
constexpr std::string_view vectorising_passes = "function(loop-vectorize,instcombine<no-verify-fixpoint>,simplifycfg)";
constexpr std::size_t long_scalar_kernel = 1000;

/// Past this many instructions, optimising would take LLVM many seconds.
constexpr std::size_t huge_kernel = 20'000;

/// Compiles a kernel to a relocatable object that defines its Entry.
class CpuCompiler final : public Compiler {
public:
    explicit CpuCompiler(Target target) : target_(std::move(target)) {}

    std::string target() const override { return target_.text(); }

    Schedule guess(const jit::Kernel& kernel) const override { return guess_schedule(kernel, target_); }

    // Under a schedule of one lane it is still the vectors that show how neighbouring items lie in memory.
    jit::Execution execution(const jit::Kernel& kernel, const Schedule& schedule) const override {
        const Plan plan(kernel, target_, schedule.width > 1 ? schedule.width : target_.vector_bytes() / 4);
        jit::Execution seen{plan.fastest().lanes, plan.width, false, schedule.width == 1, target_.vector_registers()};
        for (const Placement& placement : plan.placements) seen.tallied.push_back(placement.tallied != jit::no_value);
        return seen;
    }

protected:
    std::vector<Schedule> alternatives(const jit::Kernel& kernel, const Schedule& guess) const override {
        return other_schedules(kernel, target_, guess);
    }

    Executable translate(const jit::Kernel& source, const Schedule& schedule,
                         std::optional<Listing> listing) const override {
        const jit::Kernel kernel = apply_schedule(source, target_, schedule);
        Plan plan(kernel, target_, schedule.width);
        plan.gathers = schedule.gathers != 0;
        Executable executable(source, emit(kernel, plan, schedule, listing));
        executable.symbol = entry_symbol;
        if (!kernel.is_grid()) executable.geometry.packet_items = plan.width;
        const GridStride stride = find_grid_stride(kernel, plan.ranges).value_or(GridStride{});
        const Estimate estimate(kernel, plan);
        executable.figures = {{figure::scratch_bytes, plan.scratch_bytes},
                              {figure::work, estimate.work},
                              {figure::streamed_bytes, estimate.streamed_bytes},
                              {figure::tallies, plan.tallies},
                              {figure::updates, estimate.updates},
                              {figure::waits, jit::may_wait(source)},
                              {figure::shared_rounds, stride.rounds},
                              {figure::rounds_parameter, stride.parameter + 1}};
        return executable;
    }

private:
    std::string emit(const jit::Kernel& kernel, Plan& plan, const Schedule& schedule,
                     std::optional<Listing> listing) const {
        const jit::StandardFloatMode mode;
        const bool huge = kernel.code.size() > huge_kernel;
        const bool is_x86 = target_.triple.starts_with("x86_64");
        // The next level up only adds a second scheduler, which gains nothing and is quadratic in a block's stores.
        const auto machine = jit::make_target_machine(target_.triple, is_x86 ? "x86-64" : "generic", target_.features,
                                                      huge ? llvm::CodeGenOptLevel::None : llvm::CodeGenOptLevel::Less);
        llvm::LLVMContext context;
        llvm::Module module("kernel", context);
        jit::set_target(module, *machine);
        llvm::Function& function = emit_function(module, kernel, plan, target_);
        jit::verify_module(module);
        jit::outline_pieces(function);
        if (!huge) jit::run_passes(module, *machine, plan.has_many_barriers ? passes_without_hoisting : usual_passes);
        if (plan.runs_singly && !plan.has_barriers && kernel.code.size() <= long_scalar_kernel) {
            jit::run_passes(module, *machine, scalar_passes);
            if (schedule.unroll > 1) jit::run_passes(module, *machine, vectorising_passes);
        }
        for (llvm::Function& part : module) {
            if (target_.has_mask_registers()) keep_bit_merges_unmasked(part);
            if (!is_x86) keep_choices_of_reals(part);
            jit::split_long_blocks(part);
        }
        if (listing == Listing::llvm) return jit::print_module(module);
        std::vector<std::string_view> skipped;
        if (plan.has_many_barriers) skipped = {"early-machinelicm", "machinelicm"};
        using enum llvm::CodeGenFileType;
        return jit::emit_code(module, *machine, listing ? AssemblyFile : ObjectFile, skipped);
    }

    Target target_;
};

} // namespace

std::unique_ptr<Compiler> make_compiler(std::string_view target) {
    return std::make_unique<CpuCompiler>(Target::parse(target));
}

} // namespace lambent::backends::cpu
