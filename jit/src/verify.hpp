#pragma once

#include "jit/src/ir.hpp"

namespace lambent::jit {

/// Checks the rules of ir.hpp in linear time. Throws InternalError with the offending instruction and `after`, the
/// name of the step that produced the kernel.
void verify(const Kernel& kernel, std::string_view after);

/// The same, if LAMBENT_VERIFY is on.
void verify_if_asked(const Kernel& kernel, std::string_view after);

/// Runs a pass, whose first argument is the kernel.
#define LAMBENT_RUN(pass, kernel, ...)                                                                                 \
    (pass(kernel __VA_OPT__(, ) __VA_ARGS__), ::lambent::jit::verify_if_asked(kernel, #pass))

} // namespace lambent::jit
