#include "jit/src/llvm/codegen.hpp"

#include "jit/src/evaluate.hpp"

#include <lambent/error.hpp>

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/PassInfo.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

#include <algorithm>
#include <mutex>

namespace lambent::jit {
namespace {

/// How LLVM's functions take a triple.
using TripleArgument = std::conditional_t<LLVM_VERSION_MAJOR >= 21, llvm::Triple, std::string>;

llvm::TargetLibraryInfoImpl no_library(const llvm::TargetMachine& machine) {
    llvm::TargetLibraryInfoImpl library(machine.getTargetTriple());
    library.disableAllFunctions();
    return library;
}

/// Keeps errors, on which LLVM's own handler would end the process, and drops warnings and remarks.
class ErrorCollector final : public llvm::DiagnosticHandler {
public:
    std::string errors;

    bool handleDiagnostics(const llvm::DiagnosticInfo& diagnostic) override {
        if (diagnostic.getSeverity() != llvm::DS_Error) return true;
        llvm::raw_string_ostream stream(errors);
        llvm::DiagnosticPrinterRawOStream printer(stream);
        diagnostic.print(printer);
        return true;
    }
};

/// Leaves passes out of a target's own pipeline, for which LLVM has only global options.
class SelectivePassManager final : public llvm::legacy::PassManager {
public:
    explicit SelectivePassManager(std::span<const std::string_view> skipped) : skipped_(skipped) {}

    void add(llvm::Pass* given) override {
        std::unique_ptr<llvm::Pass> pass(given);
        const llvm::PassInfo* known = llvm::Pass::lookupPassInfo(pass->getPassID());
        if (known != nullptr && std::ranges::count(skipped_, std::string_view(known->getPassArgument())) != 0) return;
        PassManager::add(pass.release());
    }

private:
    std::span<const std::string_view> skipped_;
};

} // namespace

void initialize_llvm() {
    static std::once_flag once;
    std::call_once(once, [] {
        llvm::InitializeNativeTarget();
        llvm::InitializeNativeTargetAsmPrinter();
        LLVMInitializeNVPTXTargetInfo();
        LLVMInitializeNVPTXTarget();
        LLVMInitializeNVPTXTargetMC();
        LLVMInitializeNVPTXAsmPrinter();
    });
}

const llvm::Target& find_target(std::string_view triple) {
    initialize_llvm();
    std::string problem;
    const llvm::Target* target = llvm::TargetRegistry::lookupTarget(TripleArgument(std::string(triple)), problem);
    if (target == nullptr) throw DeviceError("LLVM cannot compile for " + std::string(triple) + ": " + problem);
    return *target;
}

std::unique_ptr<llvm::TargetMachine> make_target_machine(std::string_view triple, std::string_view processor,
                                                         std::string_view features, llvm::CodeGenOptLevel level) {
    llvm::TargetOptions options;
    options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
    return std::unique_ptr<llvm::TargetMachine>(
        find_target(triple).createTargetMachine(TripleArgument(std::string(triple)), processor, features, options,
                                                llvm::Reloc::PIC_, llvm::CodeModel::Small, level));
}

void set_target(llvm::Module& module, const llvm::TargetMachine& machine) {
    module.setTargetTriple(TripleArgument(machine.getTargetTriple().str()));
    module.setDataLayout(machine.createDataLayout());
}

void run_passes(llvm::Module& module, llvm::TargetMachine& machine, std::string_view pipeline) {
    const StandardFloatMode mode; // LLVM folds some operations, such as sqrt, with the host's own arithmetic
    llvm::LoopAnalysisManager loops;
    llvm::FunctionAnalysisManager functions;
    llvm::CGSCCAnalysisManager call_graphs;
    llvm::ModuleAnalysisManager modules;
    llvm::PassBuilder builder(&machine);
    functions.registerPass([&] { return llvm::TargetLibraryAnalysis(no_library(machine)); });
    builder.registerModuleAnalyses(modules);
    builder.registerCGSCCAnalyses(call_graphs);
    builder.registerFunctionAnalyses(functions);
    builder.registerLoopAnalyses(loops);
    builder.crossRegisterProxies(loops, functions, call_graphs, modules);

    llvm::ModulePassManager passes;
    if (llvm::Error error = builder.parsePassPipeline(passes, pipeline)) {
        throw InternalError("LLVM refused a list of passes: " + llvm::toString(std::move(error)));
    }
    passes.run(module, modules);
}

std::string emit_code(llvm::Module& module, llvm::TargetMachine& machine, llvm::CodeGenFileType kind,
                      std::span<const std::string_view> skipped, llvm::MachineModuleInfoWrapperPass* functions) {
    const StandardFloatMode mode;
    auto handler = std::make_unique<ErrorCollector>();
    const std::string& errors = handler->errors;
    module.getContext().setDiagnosticHandler(std::move(handler));

    llvm::SmallString<0> code;
    {
        llvm::raw_svector_ostream stream(code);
        SelectivePassManager passes(skipped);
        passes.add(new llvm::TargetLibraryInfoWrapperPass(no_library(machine))); // the manager owns its passes
        if (machine.addPassesToEmitFile(passes, stream, nullptr, kind, true, functions)) {
            throw InternalError("LLVM cannot write this kind of file for " + machine.getTargetTriple().str());
        }
        passes.run(module);
    }
    if (!errors.empty()) throw InternalError("LLVM could not generate code: " + errors);
    return std::string(code);
}

void verify_module(const llvm::Module& module) {
    std::string problems;
    llvm::raw_string_ostream stream(problems);
    if (llvm::verifyModule(module, &stream)) throw InternalError("the LLVM module is not valid: " + problems);
}

std::string print_module(const llvm::Module& module) {
    std::string text;
    llvm::raw_string_ostream stream(text);
    module.print(stream, nullptr);
    return text;
}

} // namespace lambent::jit
