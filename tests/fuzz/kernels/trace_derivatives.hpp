#pragma once

// Derivatives inside a kernel, all by one `double` whose own value does not matter.

#include "traced.hpp"

#include <functional>

namespace fuzz {

void trace_jvp(const std::function<void(const Traced& argument)>& f);
Traced trace_gradient(const std::function<Traced(const Traced& argument)>& f);

Traced trace_detach(const Traced& value);

/// The first operand, whose `double` changes with the argument by the second.
Traced trace_link(std::span<const Traced> operands, const Traced& argument);

/// In the middle of a `jvp`, which has no public way to it.
Traced trace_slope(const Traced& value);

} // namespace fuzz
