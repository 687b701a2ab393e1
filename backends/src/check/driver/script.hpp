#pragma once

#include "jit/src/evaluate.hpp"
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

/// An instruction in the form that the interpreter runs.
struct Step {
    enum class Kind : std::uint8_t {
        compute,
        compute_index, ///< As `compute`, but overflow is a finding.
        move,
        coordinate, ///< `target` says which.
        access,
        forget,
        fence,
        meet, ///< A barrier or a warp operation.
        jump,
        jump_unless,
        begin_loop,
        repeat,
        exit,
        finish,
    };

    Kind kind = Kind::finish;
    jit::Value instruction = 0; ///< For a `repeat`, its `begin_loop`.
    Register result = 0;
    std::array<Register, 3> operands{};
    std::uint32_t target = 0;          ///< The step to jump to.
    jit::Evaluator evaluate = nullptr; ///< Also how an atomic operation combines the old value with its operand.
};

/// Where each of a thread's coordinates starts. An extent uses only the first kind, for up to max_rank axes.
enum Coordinate : std::uint8_t { item_or_thread = 0, block_index = 3, grid_size = 6, coordinate_count = 9 };

/// A kernel, decoded once for all of its launches.
struct Script {
    explicit Script(jit::Kernel lowered);

    jit::Kernel kernel;
    jit::Regions regions;
    std::vector<Step> steps;
    std::vector<jit::Value> outer_loop; ///< For each instruction, the innermost loop around it, or no_value.
    Registers registers;
    std::vector<bool> used; ///< For each value.
    bool threads_meet = false;
};

} // namespace lambent::backends::check
