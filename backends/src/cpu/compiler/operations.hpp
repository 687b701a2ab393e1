#pragma once

#include "backends/src/cpu/compiler/packet.hpp"

namespace lambent::backends::cpu {

/// Emits an effect-free operation that has operands.
llvm::Value* emit_computation(Packet& packet, jit::Value value);

/// Emits a ballot or a shuffle. The packet is a whole warp.
llvm::Value* emit_warp_operation(Packet& packet, jit::Value value);

} // namespace lambent::backends::cpu
