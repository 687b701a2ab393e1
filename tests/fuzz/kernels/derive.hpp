#pragma once

// Inside `jvp` and `gradient`, no derivative passes through global memory. These programs carry it there themselves.

#include "program.hpp"

#include <optional>

namespace fuzz {

/// The program as the function of a `jvp`. Each array with `double`s is twice as long, and the second half holds their
/// slopes: at first the directions.
Program under_jvp(Program program);

/// For each storage, whether it takes an `atomic_min` or `atomic_max`, whose slopes `under_jvp` cannot keep.
std::vector<bool> contested_arrays(const Program& program);

/// A program that stores only constants, and adds up all the `double`s that this one would store. Its last statement
/// multiplies an element for each item, in a new last storage, by that item's sum. Nothing if a thread may exit.
std::optional<Program> with_sums(Program program);

/// A program from `with_sums`, whose last storage takes the `gradient` of each of those products instead. Its arrays
/// are as in `under_jvp`.
Program under_gradient(Program program);

} // namespace fuzz
