#pragma once

#include "jit/src/lanes.hpp"

namespace lambent::jit {

/// The most varying values that are alive at once, each of which wants a register.
struct Pressure {
    int values = 0;
    Value where = 0; ///< The first instruction at which there are so many.
};

Pressure find_pressure(const Kernel& kernel, const Lanes& lanes);

} // namespace lambent::jit
