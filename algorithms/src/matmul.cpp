// Unless it is thin or runs on tensor cores, a product first packs each operand into panels: a few of its rows or
// columns, laid out with the inner axis slowest and padded to whole tiles. The kernels that multiply then have no
// edges, strides or conversions to care about.

#include "algorithms/src/gradient/rules.hpp"
#include "algorithms/src/parts.hpp"
#include "algorithms/src/routine.hpp"

#include <lambent/matmul.hpp>

#include <fmt/core.h>

#include <numeric>

namespace lambent::algorithms {
namespace {

/// How much of the inner axis an item packs: whole cache sectors, if that axis is the operand's fastest.
constexpr int packed_run = 8;

/// Lays an operand over (batch..., `free` axis, inner axis). A vector has a free axis of one element.
void arrange_operand(Formula& operand, std::size_t batch_rank, bool is_left) {
    const int rank = static_cast<int>(operand.rank());
    std::vector<int> axes(batch_rank + 2);
    std::iota(axes.begin(), axes.end(), rank - static_cast<int>(axes.size()));
    if (!is_left && rank > 1) std::swap(axes[batch_rank], axes[batch_rank + 1]);
    Extents shape(axes.size());
    for (std::size_t k = 0; k < axes.size(); ++k) shape[k] = axes[k] < 0 ? 1 : operand.shape()[axes[k]];
    operand.arrange(shape, axes);
}

Extents followed_by(Extents shape, std::initializer_list<int64_t> more) {
    shape.insert(shape.end(), more);
    return shape;
}

/// Gives (matrices, panels, inner axis, width). One matrix serves a whole batch.
Typed pack(Formula operand, const Extents& batch, int width, int64_t depth, Device device, HostCall call) {
    const int64_t count = operand.shape()[batch.size()];
    const int64_t inner = operand.shape().back();
    if (product(operand.shape(), 0, batch.size()) > 1) operand.broadcast_to(followed_by(batch, {count, inner}));
    const std::size_t batch_rank = operand.merge_axes(0, batch.size());
    const int64_t matrices = product(operand.shape(), 0, batch_rank);
    const int64_t panels = divide_up(count, width);
    Typed packed = allocate(device, operand.type(), {matrices, panels, depth, width}, call);
    launch_items({matrices, panels, depth / packed_run, width}, call, [&](const Indices& item) {
        const Reader reader(operand);
        // Rows past the edge repeat the last, and give results that are dropped. The inner axis needs zeros.
        Indices indices = unflatten(as<int64_t>(item[0]), operand.shape(), 0, batch_rank);
        indices.push_back(
            detail::operand(min((as<int64_t>(item[1]) * width) + as<int64_t>(item[3]), parameter(count - 1))));
        const Index first = as<int64_t>(item[2]) * packed_run;
        const Index end = parameter(inner);
        const Memory out(packed);
        split_edge(first + packed_run <= end, [&](bool whole) {
            std::vector<Value> values(packed_run);
            for (int k = 0; k < packed_run; ++k) {
                values[k] = copied(zeros(operand.type()));
                const auto read = [&] { set(values[k], reader.compute(reader.load(indices, first + k))); };
                guard(whole, [&] { return first + k < end; }, read);
            }
            for (int k = 0; k < packed_run; ++k)
                set(out.at({item[0], item[1], detail::operand(first + k), item[3]}), values[k]);
        });
    });
    return packed;
}

/// The result with the axes of one element that vectors do not have.
Typed as_matrices(Typed result, const Extents& shape) {
    const Layout given = result.array.layout;
    Layout& layout = result.array.layout = {given.offset, static_cast<int>(shape.size()), given.element_bytes};
    for (int axis = 0, next = 0; axis < layout.rank; ++axis) {
        layout.shape[axis] = shape[axis];
        if (shape[axis] == 1) continue;
        while (given.shape[next] == 1) ++next;
        layout.strides[axis] = given.strides[next++];
    }
    return result;
}

/// For products so thin that tiles would be mostly padding: a sum over the inner axis of the broadcast product.
void multiply_by_summing(const Typed& out, Formula a, Formula b, const Extents& shape, HostCall call) {
    const std::size_t rank = shape.size();
    const Extents domain = followed_by(shape, {a.shape().back()});
    require_countable(domain, call);
    std::vector<int> axes(rank);
    std::iota(axes.begin(), axes.end(), 0);
    axes.insert(axes.end() - 1, -1);
    a.arrange(domain, axes);
    std::swap(axes[rank - 2], axes[rank - 1]);
    b.arrange(domain, axes);
    const ElementType type = a.type();
    a.append(b);
    a.map(type, [](const Value& pair) { return temporary({apply(Op::multiply, pair[0], pair[1])}); });
    reduce_formula(out, std::move(a), rank, summation(type), call);
}

/// `a` and `b` are laid over (batch..., free axis, inner axis), and `shape` is (batch..., rows, columns).
void multiply(const Typed& out, Formula a, Formula b, const Extents& shape, HostCall call) {
    const Extents batch(shape.begin(), shape.end() - 2);
    const int64_t rows = shape[batch.size()];
    const int64_t columns = shape.back();
    const int64_t inner = a.shape().back();
    const Device device = device_of(out.array);
    const Tuning tuning = tuning_for(device);
    const auto blocks = [&](const ProductTile& tile) {
        return product(batch) * divide_up(rows, tile.rows) * divide_up(columns, tile.columns);
    };
    const bool is_large = tuning.is_for_any_size || (blocks(tuning.product) >= device.info().compute_units &&
                                                     rows >= tuning.product.rows && columns >= tuning.product.columns);
    const ProductTile tile = scaled(is_large ? tuning.product : tuning.small_product, a.type().size, tuning.many_warps);
    const int height = tuning.many_warps ? tile.rows : tile.thread_rows;
    const int width = tuning.many_warps ? tile.columns : tile.thread_columns * tile.lanes;
    const int64_t padded = divide_up(rows, height) * height * divide_up(columns, width) * width;
    if (inner == 0 || rows == 1 || columns == 1 || (4 * rows * columns < padded && !tuning.is_for_any_size)) {
        return multiply_by_summing(out, std::move(a), std::move(b), shape, call);
    }

    // Packing has read the operands before the first result is written, so `out` may overlap them.
    const int step = tuning.many_warps ? std::lcm(tile.depth, packed_run) : packed_run;
    const int64_t depth = divide_up(inner, step) * step;
    const Panels panels{pack(std::move(a), batch, height, depth, device, call),
                        pack(std::move(b), batch, width, depth, device, call), Input(out, shape.size()), shape, tile};
    if (tuning.many_warps)
        multiply_with_warps(panels, blocks(tile), call);
    else
        multiply_with_vectors(panels, blocks(tile), call);
}

} // namespace
} // namespace lambent::algorithms

namespace lambent::detail {

Strided matmul_trees(const Destination& out, const Tree& a, const Tree& b, const ElementType& total, HostCall call) {
    using namespace algorithms;
    if (is_in_graph()) return as_one_call(out, [=](auto to) { return matmul_trees(to, a, b, total, call); });
    if (is_followed()) return matmul_on_tape(out, a, b, total, call);
    return Routine(call, out, a, b, total).run([&] {
        Formula left(a, call), right(b, call);
        const Extents left_shape = left.shape(), right_shape = right.shape();
        const auto mismatch = [&](const char* need) {
            fail(call, fmt::format("needs {}, but got the shapes {} and {}", need, describe_shape(left_shape),
                                   describe_shape(right_shape)));
        };
        const std::size_t batch_rank = std::max({left.rank(), right.rank(), std::size_t{2}}) - 2;
        arrange_operand(left, batch_rank, true);
        arrange_operand(right, batch_rank, false);
        if (left.shape().back() != right.shape().back()) mismatch("as many columns on the left as rows on the right");
        const auto batch = broadcast_shape({left.shape().begin(), left.shape().end() - 2},
                                           {right.shape().begin(), right.shape().end() - 2});
        if (!batch) mismatch("batches that broadcast together");

        const int64_t rows = left.shape()[batch_rank], columns = right.shape()[batch_rank];
        Extents shape = *batch;
        if (left_shape.size() > 1) shape.push_back(rows);
        if (right_shape.size() > 1 || shape.empty()) shape.push_back(columns);
        const Typed result = result_array(out, shape, left.device() ? left.device() : right.device(), call);
        if (product(shape) == 0) return result.array;
        const Extents whole = followed_by(*batch, {rows, columns});
        run_planned(device_of(result.array), [&] {
            ThinProduct operands{left, right, as_matrices(result, whole), whole};
            if (multiply_on_tensor_cores(operands, total, call)) return;
            for (Formula* operand : {&operands.left, &operands.right}) {
                operand->convert(total);
                store_if_bulky(*operand, device_of(result.array), call);
            }
            if (!multiply_if_thin(operands, call))
                algorithms::multiply(result, std::move(operands.left), std::move(operands.right), whole, call);
        });
        return result.array;
    });
}

} // namespace lambent::detail
