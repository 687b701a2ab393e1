#pragma once

#include "algorithms/src/host.hpp"

namespace lambent::algorithms::gradients {

/// Adds `scale` times an array of the same shape, on any device, to the numbers that the target's type has. They lie at
/// the same offsets in both. An element that the target repeats gets the sum of all its shares.
void add_into(const Typed& target, Strided addend, double scale, HostCall call);

} // namespace lambent::algorithms::gradients
