#pragma once

#include "jit/src/ir.hpp"

#include <map>
#include <optional>

namespace lambent::backends::cuda {

/// The immediate of a `begin_loop` that nothing is to unroll: it has been, or it seldom runs.
inline constexpr std::uint64_t keep_rolled = 1;

/// An innermost loop whose counter rises by the same step in each round, and is compared with a fixed bound.
struct CountedLoop {
    jit::Value counter = jit::no_value;
    jit::Value increment = jit::no_value;
    jit::Value test = jit::no_value;
    bool tests_last = false; ///< A round does its accesses before the test.
    bool loads = false;      ///< From global memory.
    /// In how many rounds the counter is below the bound, if that is known and the loop ends when it is not.
    std::optional<std::int64_t> passes{};
    int rounds = 0;        ///< How many to run together.
    bool is_whole = false; ///< They are written out once: they are all its rounds, or all but two.
};

/// The loops that gain from unrolling and that the assembler would leave as they are, by their `begin_loop`.
std::map<jit::Value, CountedLoop> choose_loops(const jit::Kernel& kernel);

/// The operand of a counted loop's test or increment that is not the counter.
inline jit::Value fixed_operand(const jit::Instruction& instruction) {
    return std::min(instruction.operands[0], instruction.operands[1]);
}

} // namespace lambent::backends::cuda
