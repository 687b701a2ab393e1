#pragma once

// Bounds checks, from lower_subscripts until they are ordinary code.
//
// An access has a run of `checked_index` or `checked_place` operations, one for each axis, with one message. One that
// is marked `no_overflow` is known to pass, and stays only for what the message says of its axis.

#include "jit/src/builder.hpp"
#include "jit/src/conditions.hpp"
#include "jit/src/source.hpp"

#include <optional>

namespace lambent::jit {

/// Whose subscripts are checked.
enum class Checked : std::uint8_t { none, users, all };

struct Checking {
    Checked checked = Checked::users;
    /// With it, the checks that a kernel can do without are left out. Otherwise it stays as it was written.
    std::optional<Failures> failed{};
    /// Loads do not wait for the branches before them, as on a CPU.
    bool speculates = false;
};

/// How a kernel's accesses are kept in bounds, and how many of them each way.
struct Safety {
    Conditions conditions{};
    std::int64_t proved = 0, tested_at_launch = 0, tested_in_kernel = 0;
};

/// Turns subscripts into arithmetic, marks the sums and products that form an index as free of overflow, and puts
/// checks before the accesses. Adds a message to `source` for each.
void lower_subscripts(Kernel& kernel, Source& source, Checked checked);

/// Marks the checks that always pass, and those that do if the conditions hold. It trusts none of a class that
/// `failed`.
Safety prove_indices(Kernel& kernel, Failures failed);

/// Takes checks out of loops. A copy of the loop keeps them, and runs only if something may be wrong. Returns whether
/// it found any, and so whether there may be more in the loops inside.
bool check_around_loops(Kernel& kernel, bool speculates);

/// Moves the checks of loads together, so that they can share a branch.
void group_checks(Kernel& kernel);

/// Turns the checks that are left into a comparison, a report, and an exit or a skipped store.
void lower_checks(Kernel& kernel);

/// The unsigned type in which a check's index and extent can be compared.
Type comparison_type(const Instruction& check, std::span<const Range> ranges);

} // namespace lambent::jit
