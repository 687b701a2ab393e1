#pragma once

#include "trace.hpp"

namespace fuzz {

/// Records what `enqueue` launches on a GradientTape, and goes back from the program's seeds. Gives the gradient by the
/// `double`s of each input.
std::vector<std::vector<double>> run_on_tape(const Program& program, const Arrays& arrays,
                                             const lambent::Device& device, const std::function<void()>& enqueue);

} // namespace fuzz
