#pragma once

#include "backends/src/check/driver/registers.hpp"
#include "jit/src/evaluate.hpp"

namespace lambent::backends::check {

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
struct Plan {
    explicit Plan(jit::Kernel lowered);

    jit::Kernel kernel;
    jit::Regions regions;
    std::vector<Step> steps;
    std::vector<jit::Value> outer_loop; ///< For each instruction, the innermost loop around it, or no_value.
    Registers registers;
    std::vector<bool> used; ///< For each value.
    bool threads_meet = false;
};

} // namespace lambent::backends::check
