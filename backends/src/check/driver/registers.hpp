#pragma once

#include "jit/src/regions.hpp"

namespace lambent::backends::check {

using Register = std::uint32_t;

/// Where a thread keeps its values. Those that are never needed at once share a register, so that the threads of a
/// block fit in the processor's cache together. The first registers are the slots.
struct Registers {
    /// `outer_loop` gives the innermost loop around each instruction.
    Registers(const jit::Kernel& kernel, const jit::Regions& regions, std::span<const jit::Value> outer_loop);

    std::vector<Register> of;      ///< For each value. That of a `begin_loop` counts its iterations.
    std::vector<jit::Value> fixed; ///< One of each constant and parameter. They are set once, before a launch.
    Register count = 0;
};

} // namespace lambent::backends::check
