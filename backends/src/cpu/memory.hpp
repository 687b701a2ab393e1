#pragma once

#include "backends/src/cpu/packet.hpp"

namespace lambent::backends::cpu {

/// A buffer as the code of one packet sees it.
struct Base {
    llvm::Value* address = nullptr;
    llvm::MDNode* alias_tag = nullptr; ///< Accesses with different tags never overlap.
};

/// Emits a load, a store or an atomic operation for the active lanes, and gives its result if it has one.
/// An inactive lane touches no global memory that could fault, and writes none.
llvm::Value* emit_access(Packet& packet, jit::Value value, const Base& base);

} // namespace lambent::backends::cpu
