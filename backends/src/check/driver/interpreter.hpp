#pragma once

#include "backends/src/check/driver/allocations.hpp"
#include "backends/src/check/driver/script.hpp"
#include "backends/src/driver.hpp"

namespace lambent::backends::check {

/// Runs a launch on one fixed schedule, and throws a KernelError for the first mistake. Items, blocks, warps and lanes
/// each go in order, and a thread runs until it ends or has to wait for others.
void interpret(const Script& script, const Launch& launch, Allocations& allocations);

/// How many of the IR's operations this process has interpreted. Constants and parameters do not count.
std::int64_t operations_run();

} // namespace lambent::backends::check
