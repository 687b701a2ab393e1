#pragma once

#include "backends/src/backend.hpp"

namespace lambent::backends::cpu {

/// The one device, which compiles for this machine or for what LAMBENT_CPU_TARGET names.
Discovery discover();

/// The compiler for a `Compiler::target()`, or for "avx512", "avx2" or "sse2".
std::unique_ptr<Compiler> make_compiler(std::string_view target);

} // namespace lambent::backends::cpu
