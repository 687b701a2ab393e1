#pragma once

// This folder is built in place of `compiler`, in the library that has no LLVM. Its kernels come from exports.

#include "runtime/src/shipping/file.hpp"

namespace lambent::shipping {

/// The exports of this process, which last as long as it does. Throws Error if the one that LAMBENT_KERNELS names, or
/// an embedded one, cannot be used.
std::vector<const Export*> shelved_exports();

/// Throws AbsentKernel. `what` was looked for, `cause` says why it is not there, and `cure` how to add it.
[[noreturn]] void fail_as_absent(const std::string& what, const std::string& cause, const std::string& cure = {});

} // namespace lambent::shipping
