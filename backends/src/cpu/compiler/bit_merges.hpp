#pragma once

namespace llvm {
class Function;
} // namespace llvm

namespace lambent::backends::cpu {

/// For AVX-512: keeps LLVM from putting a mask on an instruction that merges the bits of two numbers. Up to 22.1 it can
/// give that instruction the wrong truth table (llvm-project issue 157929).
void keep_bit_merges_unmasked(llvm::Function& function);

} // namespace lambent::backends::cpu
