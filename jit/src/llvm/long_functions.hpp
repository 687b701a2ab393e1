#pragma once

// Many of LLVM's steps take more than linear time in the length of a function or of a basic block. These keep a kernel
// that a host loop has unrolled from meeting that.

#include <span>

namespace llvm {
class AllocaInst;
class Function;
} // namespace llvm

namespace lambent::jit {

/// Turns variables that are only loaded and stored into SSA values, in time proportional to their live ranges.
void promote_variables(llvm::Function& function, std::span<llvm::AllocaInst* const> variables);

/// Moves pieces of a very long function into functions of their own.
void outline_pieces(llvm::Function& function);

/// Cuts long basic blocks into shorter ones, which no pass joins again.
void split_long_blocks(llvm::Function& function);

} // namespace lambent::jit
