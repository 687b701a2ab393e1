#pragma once

// The schedules of a device that gives each item or thread to a thread of its own.

#include "jit/src/executable.hpp"
#include "jit/src/passes/unroll.hpp"

namespace lambent::backends::gpu {

jit::Schedule guess_schedule(const jit::Kernel& kernel);

/// The plain schedule, and those that differ from `guess` in one choice.
std::vector<jit::Schedule> other_schedules(const jit::Kernel& kernel, const jit::Schedule& guess);

/// A kernel as the threads will run it.
struct Scheduled {
    jit::Kernel kernel;
    jit::Geometry geometry;
    std::vector<jit::Argument> numbers; ///< One for each of its parameters.
    bool groups_loads = false; ///< It was unrolled in order to have many loads in flight, which takes registers.
};

Scheduled apply_schedule(const jit::Kernel& kernel, const jit::Schedule& schedule);

/// The loops that gain from unrolling and that a GPU's assembler would leave as they are, by their `begin_loop`.
std::map<jit::Value, jit::Unrolling> choose_loops(const jit::Kernel& kernel, int most_rounds);

/// With this as Schedule::unroll, short loops over the same elements are written out, and keep those in registers.
inline constexpr int whole_loops = 64;

/// For each value: whether it is an access with which every thread of a warp walks along a row of its own.
std::vector<bool> find_row_walks(const jit::Kernel& kernel);

} // namespace lambent::backends::gpu
