#pragma once

// The steps from an LLVM module to code that every target takes. None of them sets a global option of LLVM's.

#include <llvm/Support/CodeGen.h>

#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace llvm {
class MachineModuleInfoWrapperPass;
class Module;
class Target;
class TargetMachine;
} // namespace llvm

namespace lambent::jit {

/// Registers the targets that are linked in, once for the process. The functions below do so themselves.
void initialize_llvm();

/// Throws DeviceError if LLVM has no such target.
const llvm::Target& find_target(std::string_view triple);

/// A machine for position-independent code that fuses arithmetic only where an instruction's own flags allow it.
/// One thread may use it at a time, and making one is cheap.
std::unique_ptr<llvm::TargetMachine> make_target_machine(std::string_view triple, std::string_view processor,
                                                         std::string_view features,
                                                         llvm::CodeGenOptLevel level = llvm::CodeGenOptLevel::Default);

/// Gives a module the machine's triple and data layout.
void set_target(llvm::Module& module, const llvm::TargetMachine& machine);

/// Runs passes named as for `opt -passes=`, such as "function(early-cse,instcombine<no-verify-fixpoint>)".
/// The passes take no function for one of the C library's, so they neither fold nor introduce a call of one.
void run_passes(llvm::Module& module, llvm::TargetMachine& machine, std::string_view pipeline);

/// An object file or assembly text. Throws InternalError with what the code generator reported, if it failed.
/// `skipped` names optional passes of the code generator, as `llc` does. It takes over `functions`, if there is one, as
/// the place where it keeps the machine code.
std::string emit_code(llvm::Module& module, llvm::TargetMachine& machine, llvm::CodeGenFileType kind,
                      std::span<const std::string_view> skipped = {},
                      llvm::MachineModuleInfoWrapperPass* functions = nullptr);

/// Throws InternalError if the module breaks a rule of LLVM's.
void verify_module(const llvm::Module& module);

/// The module as LLVM's assembly language.
std::string print_module(const llvm::Module& module);

} // namespace lambent::jit
