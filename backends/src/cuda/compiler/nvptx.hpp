#pragma once

#include "backends/src/cuda/compiler/plan.hpp"

#include <memory>

namespace llvm {
class LLVMContext;
class Module;
class TargetMachine;
} // namespace llvm

namespace lambent::backends::cuda {

/// A module whose one entry runs the plan's kernel. Math functions are left as calls of libdevice's.
std::unique_ptr<llvm::Module> emit_module(llvm::LLVMContext& context, const llvm::TargetMachine& machine,
                                          int capability, const Plan& plan);

} // namespace lambent::backends::cuda
