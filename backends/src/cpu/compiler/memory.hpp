#pragma once

#include "backends/src/cpu/compiler/access.hpp"

namespace lambent::backends::cpu {

/// Emits a load or a store for the active lanes, and gives its result if it has one. An inactive lane touches no global
/// memory that could fault, and writes none. The fields of a record are all emitted, and defined, at its place.
llvm::Value* emit_load_or_store(Packet& packet, jit::Value value, const Base& base);

} // namespace lambent::backends::cpu
