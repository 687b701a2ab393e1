#pragma once

#include "backends/src/cpu/compiler/access.hpp"

namespace lambent::backends::cpu {

/// Emits an atomic operation for the active lanes, and gives its result if that is used.
llvm::Value* emit_atomic(Packet& packet, jit::Value value, const Base& base);

/// Empties the thread's tally for a buffer that has one.
void open_tally(Packet& packet, std::uint32_t buffer, const Base& base);

/// Applies what that tally has gathered to the buffer itself.
void close_tally(Packet& packet, std::uint32_t buffer, const Base& base);

} // namespace lambent::backends::cpu
