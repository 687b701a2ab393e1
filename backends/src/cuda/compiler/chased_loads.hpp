#pragma once

namespace llvm {
class Module;
} // namespace llvm

namespace lambent::backends::cuda {

/// Hides the array of each load whose address comes from another load of that array, as in `a[a[i]]`.
///
/// The code generator merges loads that it proves to be neighbours, and never ends if one of them needs the other.
/// Loads at fixed distances from one hidden address still merge. Run no optimising pass afterwards.
void separate_chased_loads(llvm::Module& module);

} // namespace lambent::backends::cuda
