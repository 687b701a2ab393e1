#pragma once

// The toolkit's assembler, which needs no GPU.

#include "jit/src/executable.hpp"

#include <optional>

namespace lambent::backends::cuda {

/// The ptxas of the toolkit that has libdevice, or else the one on PATH.
std::optional<std::string> find_ptxas();

/// What the PTX says that it is for, such as "sm_80" or "sm_90a".
std::string architecture_of(std::string_view ptx);

/// Turns PTX into a cubin for the architecture that it names. Throws Error with the assembler's words.
jit::Executable run_ptxas(const std::string& program, jit::Executable executable);

} // namespace lambent::backends::cuda
