#pragma once

// From PTX to a cubin, whether the assembler is the driver's or the toolkit's.

#include "jit/src/executable.hpp"

#include <functional>

namespace lambent::backends::cuda {

/// Assembles PTX as it is, and adds the figures "registers" and "most_threads".
using Assembler = std::function<jit::Executable(jit::Executable)>;

/// Runs the assembler once or twice, so that the kernel takes the registers that its schedule asks for.
jit::Executable assemble_with(const Assembler& assembler, jit::Executable executable);

/// Adds up each "N bytes spill stores" of an assembler's log. The log has none if the driver's own cache answered.
void note_spills(std::string_view log, jit::Executable& executable);

} // namespace lambent::backends::cuda
