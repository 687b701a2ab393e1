#pragma once

// The instructions of NVIDIA's tensor cores and copy engines. ptx_cores.hpp has the real ones, and the tests a model.

#include "jit/src/passes/tiles/emit.hpp"

namespace lambent::backends::cuda {

using jit::Value;
using jit::tiles::Term;
using jit::tiles::Values;

/// What tensor cores multiply. A tf32 is a float that has lost 13 bits.
enum class Factors : std::uint8_t { half, bfloat16, int8, tf32, f64 };

/// How much of the inner axis one instruction takes.
constexpr int depth_of(Factors factors) { return factors == Factors::int8 ? 32 : factors < Factors::int8 ? 16 : 8; }

/// A swizzled matrix in shared memory, as a group of four warps reads it.
struct SharedMatrix {
    Term start{};
    int further = 0; ///< Bytes to add to that.
    int span = 0, panel_bytes = 0;
    bool is_inner_major = true; ///< Its lines run along the inner axis.
};

/// One instruction of such a group: 64 rows by some columns, for depth_of its factors.
struct GroupStep {
    std::size_t first_sum = 0; ///< It adds to `columns / 2` sums from there on, in fours as a warp does.
    int columns = 0;
    std::optional<std::array<Value, 4>> left_registers{}; ///< As for a warp; or else `left`.
    SharedMatrix left{}, right{};
};

/// What the copy engine knows of a view. It moves a box of `box[1]` lines, each of `span` bytes, and swizzles them.
struct TensorMap {
    std::uint32_t buffer = 0;
    int element_bytes = 0;
    jit::Instruction width, lines, stride; ///< Parameters or constants, which count elements.
    int span = 0, box_lines = 0;
};

/// Where a box starts: along a line, among the lines, and how many times 16 bytes into its buffer the view lies.
using Coordinates = std::array<Term, 3>;

/// Each call emits through the Emitter that `open` was given. Places in shared memory are bytes of the one arena.
class Cores {
public:
    virtual ~Cores() = default;

    /// Comes at the start of the kernel.
    virtual void open(jit::tiles::Emitter& out, std::uint32_t arena) = 0;

    /// Two u16 in a u32, the first in the low bits.
    virtual Value pack(Value low, Value high) = 0;
    virtual Value round_to_tf32(Value real) = 0;
    /// Of two f32, and NaN if either is.
    virtual Value extreme(jit::Fold fold, Value a, Value b) = 0;

    /// Lanes 8 m to 8 m + 7 name the rows, of 16 bytes, of matrix m. Of each matrix, lane 4 r + c gets the u32 c of
    /// row r; or if it `transposes`, the u16 r of rows 2 c and 2 c + 1.
    virtual std::array<Value, 4> load_matrices(Term row, bool transposes) = 0;

    /// Adds to 16 x 8 sums, of which lane 4 r + c has columns 2 c and 2 c + 1 of row r, and then of row r + 8. A
    /// register holds the share c of one half of the inner axis. Those of `left` are for the two rows and then for the
    /// other half; those of `right` are for column r.
    virtual void multiply_in_warp(Factors factors, std::array<Value, 4>& sums, const std::array<Value, 4>& left,
                                  const std::array<Value, 2>& right) = 0;

    /// With `overlaps` it waits only for the call before, and the sums may then go only to another call, or to
    /// `await_products`.
    virtual void multiply_in_group(Factors factors, Values& sums, std::span<const GroupStep> steps, bool overlaps) = 0;
    virtual void await_products(Values& sums) = 0;

    /// Starts to copy up to 16 `bytes` from a global buffer, and to fill the rest with zeros.
    virtual void copy(Term to, std::uint32_t buffer, Term from, Term bytes) = 0;
    /// Ends a batch of this thread's copies.
    virtual void commit_copies() = 0;
    /// Waits for all batches but the last few.
    virtual void await_copies(int pending) = 0;

    /// Lets the group instructions and the copy engine see what this thread has written, after the next barrier.
    virtual void publish() = 0;

    // A signal takes 8 bytes. It goes through phases, each of which ends when the bytes that it expects have arrived.
    virtual void open_signal(Term signal) = 0;
    virtual void close_signal(Term signal) = 0;
    virtual void expect(Term signal, Term bytes) = 0;
    /// Waits for the end of a phase, whose number is even or odd as `parity` is.
    virtual void await_signal(Term signal, Term parity) = 0;

    /// Starts to copy a box, with zeros for what lies outside the view.
    virtual void load_box(const TensorMap& map, const Coordinates& at, Term to, Term signal) = 0;
    /// Starts to copy a box back, up to the view's edges. No coordinate is negative.
    virtual void store_box(const TensorMap& map, const Coordinates& at, Term from) = 0;
    /// Ends a batch of this thread's boxes. Waits until shared memory has been read for them, or until they have
    /// arrived.
    virtual void await_stores(bool until_arrival) = 0;
};

} // namespace lambent::backends::cuda
