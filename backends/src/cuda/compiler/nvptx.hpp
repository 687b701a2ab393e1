#pragma once

#include "backends/src/cuda/compiler/machinery.hpp"
#include "backends/src/gpu/compiler/gpu.hpp"

#include <memory>
#include <string>

namespace llvm {
class IRBuilderBase;
class LLVMContext;
class Module;
class TargetMachine;
class Value;
} // namespace llvm

namespace lambent::backends::cuda {

/// A module whose one entry runs the plan's kernel. Math functions are left as calls of libdevice's.
std::unique_ptr<llvm::Module> emit_module(llvm::LLVMContext& context, const llvm::TargetMachine& machine,
                                          int capability, const gpu::Scheduled& scheduled, const Machinery& machinery);

/// Emits one of a kernel's machines, and gives its results. `buffers` holds the address of each of the kernel's.
std::vector<llvm::Value*> emit_machine(llvm::IRBuilderBase& builder, const Machine& machine,
                                       const std::vector<llvm::Value*>& operands,
                                       std::span<llvm::Value* const> buffers);

/// Hides the array of each load whose address comes from another load of that array, as in `a[a[i]]`.
///
/// The code generator merges loads that it proves to be neighbours, and never ends if one of them needs the other.
/// Loads at fixed distances from one hidden address still merge. Run no optimising pass afterwards.
void separate_chased_loads(llvm::Module& module);

/// The CUDA toolkit's library of math functions, as LLVM bitcode.
struct Libdevice {
    std::string path;    ///< Empty if there is none.
    std::string stamp;   ///< Its size and time, which tell versions apart with no need to read it.
    std::string absence; ///< Where it was looked for, and how to get it.
};

/// The file that LAMBENT_LIBDEVICE names, or else the first that is found in a toolkit.
Libdevice find_libdevice();

/// What find_libdevice gave when it was first asked.
const Libdevice& libdevice();

} // namespace lambent::backends::cuda
