#pragma once

#include "backends/src/cpu/compiler/packet.hpp"

namespace lambent::backends::cpu {

/// Emits an operation for which jit::needs_math_library holds. The result depends on the operands and the target
/// alone: not on whether they are constant or uniform, nor on the packet's width or its other lanes.
llvm::Value* emit_math(Packet& packet, jit::Value value);

} // namespace lambent::backends::cpu
