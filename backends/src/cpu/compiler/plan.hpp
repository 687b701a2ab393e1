#pragma once

#include "backends/src/cpu/compiler/target.hpp"
#include "jit/src/lanes.hpp"

#include <optional>

namespace lambent::backends::cpu {

/// Loads, or stores, of one size that lie side by side for each lane, as the members of a struct do. They are done as
/// one access.
struct Record {
    std::vector<jit::Value> fields; ///< From the lowest address. Two or four, or an odd number that fill the stride.
    jit::Value place = 0;           ///< Where in the code they are all done: the first load, or the last store.
};

/// The records of a kernel.
class Records {
public:
    Records() = default;
    Records(const jit::Kernel& kernel, const jit::Lanes& lanes);

    /// The record that an access is a field of, or null.
    const Record* of(jit::Value access) const {
        return numbers_[access] == jit::no_value ? nullptr : &records_[numbers_[access]];
    }

private:
    void divide(const jit::Kernel& kernel, jit::Shape index, std::span<const jit::Value> neighbours);

    std::vector<Record> records_;
    std::vector<std::uint32_t> numbers_;
};

/// How a buffer is held and reached.
struct Placement {
    std::int64_t offset = 0;       ///< In a thread's scratch memory: of a shared or local buffer.
    std::int64_t packet_bytes = 0; ///< Local: the distance between the copies of two packets that are alive at once.
    /// Local: the size of every access to it, if they agree. The lanes then take turns by element, so that one index
    /// is one vector. Otherwise it is 0, and each lane has `lane_bytes` in one piece.
    int element_bytes = 0;
    std::int64_t lane_bytes = 0;

    /// Global: one of its accesses, if they are all the same combining operation and their results are unused. Nothing
    /// can then see the buffer during the launch, so a thread gathers its updates in a private tally.
    jit::Value tallied = jit::no_value;
    int tally = 0;              ///< Which of the thread's tallies that is.
    bool is_unchanging = false; ///< Nothing writes to it during the launch.
    bool may_stream = false;    ///< Global: the kernel never reads it, and seems to write each element once.
};

/// One copy of the kernel's code.
struct Path {
    jit::Lanes lanes;
    Records records;
    std::vector<bool> smooth;    ///< For each value: whether it tends to change by little from one lane to the next.
    std::vector<int> prefetches; ///< For each load: how many bytes ahead of it to prefetch, or 0.
    bool is_rare = false;        ///< It should be short rather than fast.
};

/// What follows from a kernel and its schedule, before any code is emitted.
struct Plan {
    /// A Grid may get another width, to suit its rows or warps. With one lane, the only warp operation is
    /// `warp_barrier`.
    Plan(const jit::Kernel& kernel, const Target& target, int lanes);

    /// Takes more scratch memory, and gives its offset. A vector that starts or ends inside it is inside the scratch.
    std::int64_t reserve(std::int64_t bytes);

    const Path& fastest() const { return usual ? *usual : general; }

    int width = 0;        ///< The lanes of a packet: a power of two, up to 32. With one, every value is uniform.
    bool gathers = false; ///< As in Schedule.
    int mask_bits = 1;    ///< Of each lane of a varying boolean.

    /// For a Grid: the axis along which a packet's threads lie, or -1 if a packet may span rows.
    int lane_axis = -1;
    int row_packets = 1;       ///< In each row along `lane_axis`, or in the block if there is none.
    int block_packets = 1;     ///< In a block.
    bool runs_singly = false;  ///< A packet is one item or thread.
    bool sweeps_warps = false; ///< The lanes of a warp are then separate packets, which meet at warp barriers.
    bool has_barriers = false;
    /// Nothing is hoisted out of the sweeps, because it would be alive in the code between every two barriers.
    bool has_many_barriers = false;

    std::vector<jit::Range> ranges;
    Path general;                      ///< For any packet.
    std::optional<Path> usual;         ///< For a packet that meets its assumptions, and in an extent is full.
    std::vector<bool> used;            ///< For each value.
    std::vector<bool> failing;         ///< For each instruction: it begins, or lies in, an arm that reports a failure.
    std::vector<Placement> placements; ///< For each buffer.
    int tallies = 0;
    std::int64_t scratch_bytes = 0;
};

int choose_width(const jit::Kernel& kernel, const Target& target);

/// For each load of neighbouring elements, how many bytes ahead of it to prefetch, or 0.
std::vector<int> choose_prefetches(const jit::Kernel& kernel, const jit::Lanes& lanes, int width);

/// How many rounds all the threads of a Grid share.
struct GridStride {
    std::int64_t rounds = 0;
    std::int64_t parameter = -1; ///< The one that gives their number, if it is no constant.
};

/// Nothing unless the kernel is a grid-stride loop that may be given more blocks than its launch has.
std::optional<GridStride> find_grid_stride(const jit::Kernel& kernel, std::span<const jit::Range> ranges);

/// Roughly what one item, or one block, costs. The driver divides a launch by it.
struct Estimate {
    Estimate(const jit::Kernel& kernel, const Plan& plan);

    std::int64_t work = 0;           ///< At most, in simple operations; or 0 if a loop has no known bound.
    std::int64_t streamed_bytes = 0; ///< What it writes to buffers that may stream.
    std::int64_t updates =
        0; ///< Its atomic operations on tallied buffers, with one round for a loop of no known bound.
};

} // namespace lambent::backends::cpu
