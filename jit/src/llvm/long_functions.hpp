#pragma once

// Many of LLVM's steps take more than linear time in the length of a function or of a basic block. These keep a kernel
// that a host loop has unrolled from meeting that.

#include <span>
#include <vector>

namespace llvm {
class AllocaInst;
class Function;
class Instruction;
class Use;
} // namespace llvm

namespace lambent::jit {

/// A value, and some of its uses.
struct LateUses {
    llvm::Instruction* value;
    std::vector<llvm::Use*> uses;
};

// Where far more values than any processor has registers are alive over a long way, as in deeply nested branches, both
// SSA construction and register allocation are quadratic. These two find such values, so that they can stay in memory.
// In any other function they find none.

/// Takes them out of `variables`.
std::vector<llvm::AllocaInst*> take_crowded_variables(llvm::Function& function,
                                                      std::vector<llvm::AllocaInst*>& variables);
/// Each with the uses that lie far from it.
std::vector<LateUses> crowded_values(llvm::Function& function);

/// Turns variables that are only loaded and stored into SSA values, in time proportional to their live ranges.
void promote_variables(llvm::Function& function, std::span<llvm::AllocaInst* const> variables);

/// Moves pieces of a very long function into functions of their own.
void outline_pieces(llvm::Function& function);

/// Cuts long basic blocks into shorter ones, which no pass joins again.
void split_long_blocks(llvm::Function& function);

} // namespace lambent::jit
