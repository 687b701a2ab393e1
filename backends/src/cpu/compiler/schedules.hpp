#pragma once

// The schedules of `cpu`. Items run side by side in vector lanes, or with a width of 1 one after another. `unroll` then
// lets LLVM make vectors of a loop's rounds, where that changes no bit.

#include "backends/src/cpu/compiler/target.hpp"
#include "jit/src/ir.hpp"
#include "jit/src/schedule.hpp"

namespace lambent::backends::cpu {

jit::Schedule guess_schedule(const jit::Kernel& kernel, const Target& target);
std::vector<jit::Schedule> other_schedules(const jit::Kernel& kernel, const Target& target, const jit::Schedule& guess);

/// Does what the schedule asks of the IR.
jit::Kernel apply_schedule(jit::Kernel kernel, const Target& target, const jit::Schedule& schedule);

} // namespace lambent::backends::cpu
