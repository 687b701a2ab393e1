#pragma once

// Reads that the reverse sweep needs and cannot repeat go through a log in global memory, with a column for each
// thread.

#include "jit/src/passes/derivatives/activity.hpp"

namespace lambent::jit::derivatives {

/// The bytes of an entry that can hold any of these reads.
int log_word(const Kernel& kernel, std::span<const Value> reads);

/// The most entries that a thread can need for them, if the bounds of the loops give a number that wastes little.
std::optional<int> log_depth_for(const Activity& activity, std::span<const Value> reads);

/// Makes a kernel write what these reads give to the log. It leaves Variables.
void write_log(Kernel& kernel, std::span<const Value> reads, bool may_overflow);
/// Makes it take those values from the log. Their derivatives still go to where they were read.
void read_log(Kernel& kernel, std::span<const Value> reads, bool may_overflow);

/// Lets only the items or blocks run that have a column.
void confine_to_log(Kernel& kernel);

} // namespace lambent::jit::derivatives
