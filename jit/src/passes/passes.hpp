#pragma once

// Each pass is one function in one file of this folder. pipeline.cpp puts them in order.

#include "jit/src/ir.hpp"
#include "jit/src/source.hpp"

namespace lambent::jit {

/// Gives freshly traced code the meaning that the language promises, and leaves only operations that back ends know.
/// Adds a message to `source` for each bounds check.
void lower(Kernel& kernel, Source& source, bool check_bounds);

/// Makes lowered code faster without changing a bit of its results. `check` runs kernels without it.
void optimize(Kernel& kernel);

/// Drops instructions, slots and regions that nothing needs.
void remove_dead_code(Kernel& kernel);

/// Drops the parameters and buffers that no instruction names, and renumbers the rest.
void remove_unused_arguments(Kernel& kernel);

} // namespace lambent::jit
