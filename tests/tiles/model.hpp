#pragma once

// A model of NVIDIA's tensor cores and copy engines in plain IR, after the PTX manual. With it `check` runs what the
// CUDA back end makes of tiles, and so tests its layouts, pipelines and barriers with no GPU. Its copies and products
// end at once, so it cannot show that a kernel waits for them.

#include <lambent/lambent.hpp>

#include <functional>
#include <set>
#include <string>

namespace lambent::test {

/// Runs a kernel, whose arrays are on `check`, as it would be expanded for a compute capability. `schedule` counts
/// round the legal ones. Gives the kinds of instruction that it took: "warp", "group", "copy", "box" and "overlap".
std::set<std::string> launch_on_model(int capability, std::size_t schedule, const Grid& grid,
                                      const std::function<void()>& body, Math math = Math::standard);

} // namespace lambent::test
