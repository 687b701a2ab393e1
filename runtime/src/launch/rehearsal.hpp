#pragma once

// An algorithm picks its kernels by the device and the size, but an export is made from one run on one device. So an
// algorithm can also follow plans that depend on neither, and a rehearsal finds a plan's kernels without running any.

#include "backends/src/shipping/fit.hpp"
#include "runtime/src/launch/programs.hpp"

#include <lambent/grid.hpp>

namespace lambent::detail {

struct Plan {
    backends::DeviceClass device_class = backends::DeviceClass::sse2;
    bool is_for_any_size = false;
};

/// Does one step of an algorithm by a plan, or without one in the way that is best for its device and size.
using PlannedWork = std::function<void(std::optional<Plan>)>;

using KernelVisitor = std::function<void(const Ingredients&)>;

/// Runs `work` so that it asks nothing of any device. `see` is shown each launch.
void rehearse(const std::function<void()>& work, const KernelVisitor& see);

/// Whether this thread is inside `rehearse`.
bool is_rehearsing();

/// Shows `see` a trace as it would be compiled for its first launch.
void with_ingredients(DeviceState& device, const dsl::Tape& tape, const dsl::LaunchFacts& facts,
                      const LaunchOptions& options, const KernelVisitor& see);

/// Does the work once. The folder `compiler` defines it, and notes the kernels of every plan for an export. So does
/// `compiler_absent`, which follows the best plan whose kernels it has.
void run_by_plan(DeviceState& device, const PlannedWork& work);

} // namespace lambent::detail
