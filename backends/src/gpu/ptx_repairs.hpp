#pragma once

#include <string>
#include <string_view>

namespace lambent::backends::ptx {

/// It signals no event to the profiler. The assembler never drops it, and moves nothing across it.
inline constexpr std::string_view idle_instruction = "pmevent.mask \t0;";

/// PTX of the same meaning, without the instructions that NVIDIA's assembler (CUDA 13.0) gets wrong. Code generators
/// make these instructions themselves, LLVM's and that of NVIDIA's OpenCL driver alike, so only their output will do.
std::string repair(std::string_view code);

} // namespace lambent::backends::ptx
