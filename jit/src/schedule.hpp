#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>

namespace lambent::jit {

/// How a kernel is laid over a device. No schedule changes a bit of what a kernel computes, unless it has Math::fast.
struct Schedule {
    std::array<int, 3> block{1, 1, 1}; ///< For an extent on a GPU, the block of threads to aim for, x first.
    int width = 1;                     ///< Items or threads in a packet: in one GPU thread, or in a CPU's vector lanes.
    int axis = 0;                      ///< On a GPU, the axis along which they lie.
    int apart = 0;                     ///< 1 if they lie evenly apart there, and not side by side.
    int tile = 1;                      ///< In a Grid, this many such packets along x make one thread.
    int unroll = 1;                    ///< The most rounds of a counted loop that run together.
    /// 1 if a CPU's own gather and scatter instructions are used, and not a load or store for each lane.
    int gathers = 0;
    /// 1 if CUDA's assembler is to save registers, so that more threads fit; 2 if it is held to a step below what it
    /// would take.
    int lean = 0;
    int stages = 0;       ///< With tiles on a GPU, the rounds of a loop whose operands lie in shared memory at once.
    int warps_across = 1; ///< The warps that lie side by side along a tile's rows.
    int band = 1;     ///< Blocks start in bands of this many along y, so that those that run together share operands.
    int resident = 1; ///< The blocks that a multiprocessor is to hold at once.

    friend bool operator==(const Schedule&, const Schedule&) = default;
};

using Figures = std::map<std::string, std::int64_t>;

/// The width, and each other member that does not have its default, by name.
Figures figures_of(const Schedule& schedule);
Schedule schedule_in(const Figures& figures);

/// Such as "block_x=128 unroll=16 width=4".
std::string print(const Schedule& schedule);

} // namespace lambent::jit
