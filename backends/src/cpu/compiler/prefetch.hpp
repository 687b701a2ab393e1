#pragma once

#include "jit/src/lanes.hpp"

namespace lambent::backends::cpu {

/// For each load of neighbouring elements, how many bytes ahead of it to prefetch, or 0.
std::vector<int> choose_prefetches(const jit::Kernel& kernel, const jit::Lanes& lanes, int width);

} // namespace lambent::backends::cpu
