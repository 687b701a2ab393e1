#pragma once

#include "jit/src/ir.hpp"

namespace lambent::jit {

/// Roughly how many machine instructions an operation becomes, on any target.
constexpr int cost_of(Op op) {
    switch (op) {
    case Op::constant:
    case Op::parameter:
    case Op::item_index:
    case Op::thread_index:
    case Op::block_index:
    case Op::grid_size:
    case Op::bit_cast:
    case Op::feed:
    case Op::phi:
    case Op::begin_else:
    case Op::end: return 0;
    case Op::divide:
    case Op::modulo:
    case Op::sqrt: return 10;
    case Op::fmod:
    case Op::remainder: return 30;
    default: return info(op).typing == Typing::inexact ? 30 : 1;
    }
}

} // namespace lambent::jit
