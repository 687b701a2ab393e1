#pragma once

#include "jit/src/ir.hpp"

namespace lambent::jit {

/// Checks the rules of ir.hpp in linear time. Throws InternalError with the offending instruction and `after`, the
/// name of the step that produced the kernel.
void verify(const Kernel& kernel, std::string_view after);

} // namespace lambent::jit
