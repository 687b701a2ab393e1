#pragma once

#include "jit/src/ir.hpp"

#include <memory>

namespace llvm {
class LLVMContext;
class Module;
class TargetMachine;
} // namespace llvm

namespace lambent::backends::cuda {

/// A module whose one entry runs a kernel that make_plan has prepared, in blocks of at most `block_threads`.
/// Math functions are left as calls of libdevice's.
std::unique_ptr<llvm::Module> emit_module(llvm::LLVMContext& context, const llvm::TargetMachine& machine,
                                          int capability, const jit::Kernel& kernel, std::int64_t block_threads);

} // namespace lambent::backends::cuda
