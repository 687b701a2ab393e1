#pragma once

#include "backends/src/cpu/compiler/plan.hpp"

namespace llvm {
class Function;
class Module;
} // namespace llvm

namespace lambent::backends::cpu {

/// Adds the kernel's Entry to a module, in SSA form. Adds to the plan's scratch memory what outlives a barrier.
llvm::Function& emit_function(llvm::Module& module, const jit::Kernel& kernel, Plan& plan, const Target& target);

} // namespace lambent::backends::cpu
