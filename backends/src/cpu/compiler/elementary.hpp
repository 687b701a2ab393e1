#pragma once

#include "backends/src/cpu/compiler/packet.hpp"

namespace lambent::backends::cpu {

/// Writes out one of the commonest functions, for a scalar or a vector, or gives null for any other. A call would make
/// the kernel put every live vector on the stack. Each is within 2 ULP.
llvm::Value* emit_elementary(Packet& packet, jit::Op op, llvm::Value* operand);

} // namespace lambent::backends::cpu
