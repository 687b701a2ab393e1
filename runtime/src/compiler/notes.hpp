#pragma once

// The traces that the disk cache keeps beside its kernels, from which an export compiles for other devices.

#include "runtime/src/launch/programs.hpp"

namespace lambent::detail {

/// Keeps the trace of a kernel that has been loaded. `trace_key` is as for `load_or_compile`.
void note_launch(const Ingredients& ingredients, const dsl::Hash& trace_key);

} // namespace lambent::detail
