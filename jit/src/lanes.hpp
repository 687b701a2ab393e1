#pragma once

// How values and control flow differ across a packet: neighbouring items or threads that run together, one to a lane.
// Lanes that part at a branch meet again at the end of its region, and each claim is about the lanes that are active.

#include "jit/src/ir.hpp"
#include "jit/src/ranges.hpp"

#include <optional>

namespace lambent::jit {

/// Larger strides count as varying, which keeps all arithmetic on them exact and a packet's span under 2^24.
inline constexpr std::int64_t longest_stride = std::int64_t{1} << 18;

/// How one value differs from lane to lane.
struct Shape {
    enum class Kind : std::uint8_t {
        strided, ///< Lane `n` holds `base + n * stride`, wrapping. The operation, applied to bases, gives the base.
        likely,  ///< Strided in most packets, as a clamped or periodic index is. Only a test at run time can tell.
        varying,
    };

    Kind kind = Kind::varying;
    std::int64_t stride = 0; ///< Zero unless the value is an integer.
    int zero_bits = 0;       ///< This many low bits of a strided value's base are zero.

    static constexpr Shape uniform(int zeros = 0) { return {Kind::strided, 0, zeros}; }

    bool is_strided() const { return kind == Kind::strided; }
    bool is_uniform() const { return is_strided() && stride == 0; }
    friend bool operator==(const Shape&, const Shape&) = default;
};

/// How the lanes that enter one region get out of it.
struct Flow {
    bool diverges = false; ///< They may reach its end by different edges, or at different times.
    bool loses = false;    ///< Some may go on past its end, by `leave` or `exit`, while others remain.
};

/// Which items or threads share a packet. They are always of one block.
struct Packing {
    int width = 1;                      ///< A power of two. Results also hold for aligned parts of such a packet.
    std::array<Shape, max_rank> axes{}; ///< Of `item_index` or `thread_index`, by axis.
    bool is_warp = false;               ///< The packet is a whole warp, so a vote is the same in every lane.
    /// Lanes run together. If not, they may see different writes, and be in different rounds of a loop.
    bool in_step = true;
    bool may_assume = false; ///< The results need hold only for packets that meet Lanes::assumptions.

    /// Packets of `width` neighbours along one axis, which start at multiples of `width`.
    static Packing along(int axis, int width);
};

/// The result of the analysis.
struct Lanes {
    std::vector<Shape> shapes; ///< By Value.
    std::vector<Flow> flows;   ///< By Value, for the instructions that begin regions.

    /// Values that are strided only away from an edge: the comparison of a position with a bound, a clamp, a
    /// remainder and the like. Each has one strided operand among uniform ones, and is computed from positions,
    /// parameters and constants alone, so a packet can test them all before it starts. In the order of the code.
    std::vector<Value> assumptions{};

    bool varies(Value value) const { return !shapes[value].is_uniform(); }
    bool parts(Value region) const { return flows[region].diverges || flows[region].loses; }
};

/// For an operation on integers whose operand number `moving` has a stride and whose others are uniform: its own
/// stride between edges, if it has one and those edges may lie `spacing` lanes apart.
std::optional<std::int64_t> stride_between_edges(const Kernel& kernel, const Instruction& instruction, int moving,
                                                 std::int64_t stride, std::int64_t spacing);

/// `ranges` is what find_ranges gave for this kernel.
Lanes find_lanes(const Kernel& kernel, std::span<const Range> ranges, const Packing& packing);

/// The same for all the threads of a block, or all the items of an extent.
Lanes find_divergence(const Kernel& kernel);

} // namespace lambent::jit
