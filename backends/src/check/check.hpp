#pragma once

// The `check` back end: an interpreter that is the referee for every other device, and finds mistakes in kernels.

#include "backends/src/backend.hpp"

namespace lambent::backends::check {

Discovery discover();
std::unique_ptr<Compiler> make_compiler(std::string_view target);

} // namespace lambent::backends::check
