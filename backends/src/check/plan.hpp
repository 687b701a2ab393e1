#pragma once

#include "jit/src/evaluate.hpp"

namespace lambent::backends::check {

/// An instruction in the form that the interpreter runs. A thread has one register for each value of the kernel, then
/// one for each slot. The register of a `begin_loop` counts its iterations.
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
    jit::Value result = 0; ///< A register, which is also the instruction except for a `move` or `repeat`.
    std::array<jit::Value, 3> operands{}; ///< Registers; those that are not used are 0.
    std::uint32_t target = 0;             ///< The step to jump to.
    jit::Evaluator evaluate = nullptr;    ///< Also how an atomic operation combines the old value with its operand.
};

/// Where each of a thread's coordinates starts. An extent uses only the first kind, for up to max_rank axes.
enum Coordinate : std::uint8_t { item_or_thread = 0, block_index = 3, grid_size = 6, coordinate_count = 9 };

/// A kernel, decoded once for all of its launches.
struct Plan {
    explicit Plan(jit::Kernel lowered);

    jit::Kernel kernel;
    std::vector<Step> steps;
    std::vector<jit::Value> fixed;      ///< Constants and parameters: they have no step, and are set before a launch.
    std::vector<jit::Value> outer_loop; ///< For each instruction, the innermost loop around it, or no_value.
    std::vector<bool> used;             ///< For each value.
    bool threads_meet = false;

    std::size_t register_count() const { return kernel.code.size() + kernel.slot_count; }
};

} // namespace lambent::backends::check
