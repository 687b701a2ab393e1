#pragma once

// The algorithms that others are built from.

#include "algorithms/src/formula.hpp"
#include "algorithms/src/stretch.hpp"
#include "algorithms/src/tuning.hpp"

namespace lambent::algorithms {

/// How elements combine.
struct Reduction {
    Operator op;
    bool commutes = false; ///< Threads may take the elements in whatever order reads them fastest.
    Value initial{};       ///< A host value to come first, if any. It is needed where there are no elements.
    Mapping finish{};      ///< Turns each total into what is stored.
    bool adds = false;     ///< `op` is the sum.

    /// In a kernel: the result for the total of the elements, which is empty if there are none.
    Value result(const Value& total) const;
};

/// Sums that start from zero.
Reduction summation(const ElementType& type);

/// Combines along the axes of `source` from `split` on. `out` gets, in row-major order, the first numbers of the
/// result for each position on the axes before.
void reduce_formula(const Typed& out, Formula source, std::size_t split, const Reduction& reduction, HostCall call);

/// What a scan computes.
struct Scan {
    ElementType type; ///< Of the first numbers of each element. Any others are only carried along.
    Operator op;
    Value initial{}; ///< A host value to come first, if any. An exclusive scan needs one.
    bool exclusive = false;
    Value identity{}; ///< Constants that `op` changes nothing by. Only an operator that commutes may have them.
    int depth = 0;    ///< How many scans above it wait for its result, as the totals of their tiles.
};

/// Sums in `type`.
Scan running_sum(const ElementType& type, bool exclusive);

/// Writes the scan of `source`, in row-major order, to an array of one axis.
void scan_formula(const Typed& out, Formula source, const Scan& scan, HostCall call);

/// In a kernel, gives what takes each result of a scan, with the numbers that were carried along after it.
using Consumer = std::function<void(const Index& position, const Value& result)>;
using Sink = std::function<Consumer()>;

/// `stored_bytes` is the size of the elements that `sink` writes. `source` has some.
void run_scan(Formula source, const Scan& scan, std::size_t stored_bytes, Device device, HostCall call,
              const Sink& sink);

/// Scans each line along an axis by itself. `out` has the shape of `source`.
void scan_along(const Typed& out, Formula source, std::size_t axis, const Scan& scan, HostCall call);

/// Sorts arrays of one axis and one length in place.
void sort_line(const Typed& keys, const Typed* values, HostCall call);
/// The same by the keys' bits, which no GradientTape can follow.
void sort_by_digits(const Typed& keys, const Typed* values, HostCall call);

/// How blocks count the `int`s of a formula in shared memory.
struct Counting {
    int bins = 0;          ///< How many a block has room for.
    bool may_skip = false; ///< A negative element is not counted.
    Tile tile{};           ///< Each block takes exactly `rounds` rounds.
};

/// The rounds for each block that keep a device busy with as few blocks as will do.
int rounds_for(const Tile& tile, int64_t size, Device device);

/// `source` has been merged. In the kernel, `deliver` gets each bin of each block once.
void count_in_blocks(const Formula& source, const Counting& counting, HostCall call,
                     const std::function<void(const Var<int>& bin, const Var<int>& count)>& deliver);

/// A matrix product of operands as they are.
struct ThinProduct {
    Formula left, right; ///< Laid over (batch..., free axis, inner axis).
    Typed out;
    Extents shape; ///< Of `out`: (batch..., rows, columns).

    int64_t matrices() const { return product(shape, 0, shape.size() - 2); }
    int64_t rows() const { return shape[shape.size() - 2]; }
    int64_t columns() const { return shape.back(); }
    int64_t inner() const { return left.shape().back(); }
};

/// Does nothing, and gives false, unless the product has few rows or columns and its operands lie well for that.
bool multiply_if_thin(const ThinProduct& given, HostCall call);

/// Does nothing, and gives false, unless the device has tensor cores for the operands' own types and for `total`.
bool multiply_on_tensor_cores(const ThinProduct& given, const ElementType& total, HostCall call);

/// A matrix product whose operands have been packed as (matrices, panels, inner axis, width).
struct Panels {
    Typed left, right;
    Input out;     ///< Laid over `shape`.
    Extents shape; ///< (batch..., rows, columns)
    ProductTile tile;
};

/// `tile`, made to fit the same registers with numbers of this size.
ProductTile scaled(ProductTile tile, std::size_t number_bytes, bool many_warps);

/// For a GPU. A panel is as wide as a block's tile.
void multiply_with_warps(const Panels& panels, int64_t blocks, HostCall call);

/// For a CPU. A panel is as wide as what the block holds in registers.
void multiply_with_vectors(const Panels& panels, int64_t blocks, HostCall call);

} // namespace lambent::algorithms
