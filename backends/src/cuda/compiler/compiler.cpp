#include "backends/src/compiler.hpp"
#include "backends/src/cuda/compiler/nvptx.hpp"
#include "backends/src/cuda/compiler/tiles/ptx_cores.hpp"
#include "backends/src/cuda/compiler/tiles/tiles.hpp"
#include "backends/src/cuda/cuda.hpp"
#include "backends/src/gpu/ptx_repairs.hpp"
#include "jit/src/llvm/codegen.hpp"
#include "jit/src/passes/expand.hpp"
#include "jit/src/passes/passes.hpp"
#include "jit/src/verify.hpp"
#include "jit/src/waits.hpp"

#include <lambent/error.hpp>

#include <fmt/format.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Target/TargetMachine.h>

#include <charconv>
#include <ranges>
#include <utility>

namespace lambent::backends::cuda {
namespace {

constexpr std::string_view triple = "nvptx64-nvidia-cuda";

/// A compute capability, and the oldest version of PTX that serves for it: any driver that runs the GPU reads that.
struct Architecture {
    int capability;
    int ptx;
};

constexpr std::array<Architecture, 14> architectures{{{least_capability, 70},
                                                      {60, 70},
                                                      {61, 70},
                                                      {70, 70},
                                                      {75, 70},
                                                      {80, 70},
                                                      {86, 71},
                                                      {89, 78},
                                                      {90, 78},
                                                      {100, 86},
                                                      {103, 88},
                                                      {110, 90},
                                                      {120, 87},
                                                      {121, 88}}};

// The IR's own passes have done the rest, and the code generator and the assembler each optimise again.
constexpr std::string_view kernel_passes =
    "function(simplifycfg,instcombine<no-verify-fixpoint>,early-cse<memssa>,loop(loop-rotate),simplifycfg)";

constexpr std::string_view invariant_access_passes = "function(loop-mssa(licm<allowspeculation>),simplifycfg)";

// These shorten the arithmetic of addresses, in a time that grows with the cube of a chain of integers. Only small
// kernels that loop repay that.
constexpr std::array<std::string_view, 2> costly_passes{"slsr", "nary-reassociate"};
constexpr std::size_t most_instructions_for_costly_passes = 300;

// A local array stays in registers only if every index into it becomes a constant.
constexpr std::string_view local_array_passes =
    "function(loop(indvars,loop-unroll-full),sroa,instcombine<no-verify-fixpoint>,simplifycfg)";

// Libdevice holds each function in several variants, of which nvvm-reflect picks one.
constexpr std::string_view library_passes =
#if LLVM_VERSION_MAJOR >= 21
    "nvvm-reflect,"
#else
    "module(function(nvvm-reflect)),"
#endif
    "function(simplifycfg,sroa,instsimplify),always-inline,globaldce";

Architecture newest_architecture(int capability) {
    const auto machine = jit::make_target_machine(triple, "", "");
    for (const Architecture& architecture : architectures | std::views::reverse) {
        const std::string name = fmt::format("sm_{}", architecture.capability);
        if (architecture.capability <= capability && machine->getMCSubtargetInfo()->isCPUStringValid(name)) {
            return architecture;
        }
    }
    throw DeviceError(fmt::format("CUDA needs a GPU of compute capability 5.0 or later, but this one has {}.{}; "
                                  "choose another device, as with LAMBENT_DEVICE=cpu",
                                  capability / 10, capability % 10));
}

/// Whether some loop without a barrier goes to the same place in every round.
bool has_invariant_access(const jit::Kernel& kernel) {
    const jit::Regions regions(kernel.code);
    struct Loop {
        jit::Value begin;
        bool repeats_access = false;
        bool synchronises = false;
    };
    std::vector<Loop> open;
    for (jit::Value value = 0; value < kernel.code.size(); ++value) {
        const jit::Instruction& instruction = kernel[value];
        if (instruction.op == jit::Op::begin_loop) open.push_back({value});
        if (open.empty()) continue;
        Loop& loop = open.back();
        const jit::OpInfo& op = jit::info(instruction.op);
        loop.repeats_access |= op.typing == jit::Typing::memory && instruction.operands[0] < loop.begin;
        loop.synchronises |= op.effect == jit::Effect::syncs;
        if (value != regions.end(loop.begin)) continue;
        if (loop.repeats_access && !loop.synchronises) return true;
        open.pop_back();
    }
    return false;
}

/// Brings in the math functions that the module calls, and says whether it calls any.
bool link_libdevice(llvm::Module& module, const jit::Kernel& kernel) {
    const auto called = std::ranges::find_if(module, [](const llvm::Function& function) {
        return function.isDeclaration() && !function.isIntrinsic() && !function.use_empty();
    });
    if (called == module.end()) return false;
    if (libdevice().path.empty()) {
        throw DeviceError(fmt::format("on CUDA, {} needs the math library libdevice\n  {}",
                                      called->getName().substr(called->getName().rfind('_') + 1).str(),
                                      libdevice().absence));
    }
    auto file = llvm::MemoryBuffer::getFile(libdevice().path);
    if (!file) throw DeviceError("CUDA's libdevice cannot be read: " + file.getError().message());
    auto library = llvm::getOwningLazyBitcodeModule(std::move(*file), module.getContext());
    if (!library) throw DeviceError("CUDA's libdevice cannot be read: " + llvm::toString(library.takeError()));
    (*library)->setTargetTriple(module.getTargetTriple());
    (*library)->setDataLayout(module.getDataLayout());
    if (llvm::Linker::linkModules(module, std::move(*library), llvm::Linker::LinkOnlyNeeded)) {
        throw DeviceError("CUDA's libdevice cannot be linked");
    }

    const std::string entry = jit::symbol_name(kernel);
    for (llvm::Function& function : module) {
        if (!function.isDeclaration() && function.getName() != entry) {
            function.setLinkage(llvm::GlobalValue::InternalLinkage);
        }
    }
    module.addModuleFlag(llvm::Module::Override, "nvvm-reflect-ftz", kernel.math == Math::fast ? 1 : 0);
    return true;
}

class CudaCompiler final : public Compiler {
public:
    explicit CudaCompiler(int capability)
        : target_(fmt::format("sm_{} libdevice={}", capability, libdevice().stamp)), capability_(capability) {}

    std::string target() const override { return target_; }

    // A block that waits at a barrier needs others beside it.
    Schedule guess(const jit::Kernel& kernel) const override {
        if (has_tiles(kernel)) return tile_schedules(kernel, capability_, true).front();
        Schedule schedule = gpu::guess_schedule(kernel);
        schedule.lean = jit::uses(kernel, jit::Op::barrier) ? 1 : 0;
        return schedule;
    }

protected:
    std::vector<Schedule> alternatives(const jit::Kernel& kernel, const Schedule& guess) const override {
        if (has_tiles(kernel)) return tile_schedules(kernel, capability_, false);
        std::vector<Schedule> others = gpu::other_schedules(kernel, guess);
        others.emplace_back(guess).lean ^= 1;
        others.emplace_back(guess).lean = 2;
        others.push_back({.block = guess.block, .lean = 1});
        return others;
    }

    Executable translate(const jit::Kernel& kernel, const Schedule& schedule,
                         std::optional<Listing> listing) const override {
        using Kind = jit::Argument::Kind;
        if (const jit::Value loop = capability_ < 70 ? jit::find_wait_for_neighbour(kernel) : jit::no_value;
            loop != jit::no_value) {
            throw jit::EndlessWait(kernel, loop, "before compute capability 7.0 the lanes of a warp run in step");
        }
        gpu::Scheduled scheduled = gpu::apply_schedule(kernel, schedule);
        auto& [code, geometry, numbers, groups_loads] = scheduled;
        Machinery machinery;
        if (has_tiles(kernel)) {
            expand_tiles(code, capability_, schedule, *make_ptx_cores(capability_, machinery));
            jit::optimize_code(code);
            machinery.resident = schedule.resident;
        }
        if (kernel.math != Math::fast) LAMBENT_RUN(jit::hide_inexact_operands, code);
        name_new_parameters(code, Kind::zero, numbers);
        if (!kernel.is_grid()) LAMBENT_RUN(jit::expand_extent, code);
        name_new_parameters(code, Kind::extent, numbers);
        for (std::uint32_t axis = 0; std::cmp_less(axis, code.rank); ++axis)
            numbers.push_back({Kind::first, axis, jit::Type::i64});

        Executable executable(kernel, emit(scheduled, machinery, listing));
        executable.geometry = geometry;
        executable.arguments = machinery.maps;
        if (!machinery.maps.empty())
            executable.figures["tensor_maps"] = std::ssize(machinery.maps) / std::int64_t{tensor_map_words};
        for (std::uint32_t index = 0; index < kernel.buffers.size(); ++index) {
            if (executable.buffers[index].is_global) executable.arguments.push_back({Kind::memory, index});
        }
        executable.arguments.insert(executable.arguments.end(), numbers.begin(), numbers.end());
        executable.figures["saves_registers"] = schedule.lean == 1 && groups_loads ? 0 : schedule.lean;
        executable.figures["shared_bytes"] = jit::bytes_in(has_tiles(kernel) ? code : kernel, jit::Space::shared);
        return executable;
    }

private:
    std::string emit(const gpu::Scheduled& scheduled, const Machinery& machinery,
                     std::optional<Listing> listing) const {
        const Architecture architecture = newest_architecture(capability_);
        const auto machine = machinery.needs_sm_90a
                                 ? jit::make_target_machine(triple, "sm_90a", "+ptx80")
                                 : jit::make_target_machine(triple, fmt::format("sm_{}", architecture.capability),
                                                            fmt::format("+ptx{}", architecture.ptx));
        llvm::LLVMContext context;
        const auto module = emit_module(context, *machine, architecture.capability, scheduled, machinery);
        jit::run_passes(*module, *machine, kernel_passes);
        if (has_invariant_access(scheduled.kernel)) jit::run_passes(*module, *machine, invariant_access_passes);
        if (jit::bytes_in(scheduled.kernel, jit::Space::local) != 0)
            jit::run_passes(*module, *machine, local_array_passes);
        // Linked last, so that the passes above move and merge whole calls, and have less code to walk.
        if (link_libdevice(*module, scheduled.kernel)) jit::run_passes(*module, *machine, library_passes);
        separate_chased_loads(*module);
        if (listing == Listing::llvm) return jit::print_module(*module);
        const bool repays = jit::uses(scheduled.kernel, jit::Op::begin_loop) &&
                            scheduled.kernel.code.size() <= most_instructions_for_costly_passes;
        const auto skipped = std::span(costly_passes).first(repays ? 0 : costly_passes.size());
        return ptx::repair(jit::emit_code(*module, *machine, llvm::CodeGenFileType::AssemblyFile, skipped));
    }

    std::string target_;
    int capability_;
};

} // namespace

std::unique_ptr<Compiler> make_compiler(std::string_view target) {
    constexpr std::string_view prefix = "sm_";
    int capability = 0;
    if (target.starts_with(prefix)) std::from_chars(target.data() + prefix.size(), target.end(), capability);
    if (capability <= 0) {
        throw Error(R"(the cuda back end needs a target such as "sm_90", not ")" + support::printable(target) + '"');
    }
    return std::make_unique<CudaCompiler>(capability);
}

} // namespace lambent::backends::cuda
