#include "jit/src/passes/expand.hpp"
#include "jit/src/passes/expand_support.hpp"

#include <algorithm>

namespace lambent::jit {

void expand_extent(Kernel& kernel) {
    if (kernel.is_grid()) return;
    const int rank = kernel.rank;
    const int folded = std::max(0, rank - padded_rank); // Axes 0 to `folded` become axis 0.
    const Type type = kernel.small_extent ? Type::i32 : Type::i64;
    const std::int64_t highest = kernel.small_extent ? small_limit : std::numeric_limits<std::int64_t>::max();
    kernel.rank = rank - folded;

    Rewriter out(kernel);
    std::array<Value, max_rank> extents{};
    std::array<Value, max_rank> indices{};
    for (int axis = 0; axis < rank; ++axis) {
        extents[axis] = add_parameter(out, {.type = type, .lowest = 1, .highest = highest});
        if (axis >= folded) indices[axis] = out.emit(Op::item_index, type, {}, axis - folded);
    }
    for (int axis = folded; axis > 0; --axis) {
        indices[axis - 1] = out.compute(Op::divide, {indices[axis], extents[axis]});
        indices[axis] = out.compute(Op::modulo, {indices[axis], extents[axis]});
    }

    Value outside = out.compute(Op::less_equal, {extents[0], indices[0]});
    for (int axis = folded + 1; axis < rank; ++axis) {
        outside = out.compute(Op::bit_or, {outside, out.compute(Op::less_equal, {extents[axis], indices[axis]})});
    }
    out.emit(Op::begin_if, Type::none, {outside});
    out.emit(Op::exit);
    out.emit(Op::end);

    for (Value value = 0; value < out.old().size(); ++value) {
        const Instruction& old = out.old()[value];
        if (old.op == Op::item_index) {
            out.map(value, out.cast(old.type, indices[old.immediate]));
        } else {
            out.keep(value);
        }
    }
}

} // namespace lambent::jit
