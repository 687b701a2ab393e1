#pragma once

#include "backends/src/cpu/compiler/plan.hpp"

namespace lambent::backends::cpu {

/// Roughly what one item, or one block, costs. The driver divides a launch by it.
struct Estimate {
    Estimate(const jit::Kernel& kernel, const Plan& plan);

    std::int64_t work = 0;           ///< At most, in simple operations; or 0 if a loop has no known bound.
    std::int64_t streamed_bytes = 0; ///< What it writes to buffers that may stream.
};

} // namespace lambent::backends::cpu
