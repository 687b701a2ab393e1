#pragma once

// Tests, on scalars alone, that a packet lies away from the edges at which a strided value stops being one.

#include "backends/src/cpu/compiler/packet.hpp"

namespace lambent::backends::cpu {

/// An i1 that says whether one of jit::Lanes::assumptions holds for the packet, which has its operands.
llvm::Value* test_assumption(Packet& packet, jit::Value value);

/// Where `holds` does, lane `n` of a value is `first + n * stride`.
struct Regular {
    llvm::Value* first = nullptr;
    std::int64_t stride = 0;
    llvm::Value* holds = nullptr;
};

/// Follows a value that is likely to be strided back to those that are, if the way is short and plain.
std::optional<Regular> find_regular(Packet& packet, jit::Value value);

} // namespace lambent::backends::cpu
