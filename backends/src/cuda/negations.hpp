#pragma once

#include <string>
#include <string_view>

namespace lambent::backends::cuda {

/// The PTX with each negation of an integer written as a complement and an increment.
///
/// When the assembler of CUDA 13.0 unrolls a loop that counts down to `-x`, it drops the sign, and the loop runs on to
/// the wrong end. LLVM's code generator makes such bounds itself, so they can only be rewritten in its output.
std::string avoid_negations(std::string_view ptx);

} // namespace lambent::backends::cuda
