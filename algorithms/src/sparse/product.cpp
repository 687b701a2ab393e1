#include "algorithms/src/parts.hpp"
#include "algorithms/src/routine.hpp"
#include "algorithms/src/sparse/pattern.hpp"

#include <lambent/sparse.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace lambent::algorithms {
namespace {

/// Sums over ranges of entries, for each column of the dense operand. Its functions run in the kernel.
template <class I>
struct Sums {
    struct Range {
        Var<I> begin, end;
    };

    int64_t count = 0; ///< Of ranges.
    int lanes = 1;     ///< That share one, if there is only one column.
    std::function<Range(const Index& number)> range_of;
    std::function<Value(const Value& total, const Var<I>& entry, Operand column)> add;
    std::function<Value(const Index& number, Operand column)> place;

    void run(const ElementType& type, int64_t width, const Tuning& tuning, HostCall call) const {
        if (lanes > 1 && width == 1) return run_in_groups(type, tuning.reduce.threads, call);
        if (width == 1 && !tuning.many_warps) return run_in_turn(type, call);
        launch_items(width == 1 ? Extents{count} : Extents{count, width}, call, [&](const Indices& item) {
            sum_one(type, as<int64_t>(item[0]), width == 1 ? operand(0) : item[1]);
        });
    }

private:
    void sum_one(const ElementType& type, const Index& number, Operand column) const {
        const auto [begin, end] = range_of(number);
        const Value total = copied(zeros(type));
        for (auto entry : range(begin, end)) set(total, add(total, entry, column));
        set(place(number, column), total);
    }

    /// With a range in each lane of a CPU, every load would be a gather.
    void run_in_turn(const ElementType& type, HostCall call) const {
        constexpr int together = 64;
        launch_blocks(divide_up(count, together), 1, call, [&] {
            const Index first = cast<int64_t>(block_idx().x) * together;
            for (auto number : range(first, min(first + together, parameter(count)))) sum_one(type, number, operand(0));
        });
    }

    void run_in_groups(const ElementType& type, int threads, HostCall call) const {
        const int groups = threads / lanes;
        launch_blocks(divide_up(count, groups), threads, call, [&] {
            const Var<int> thread = thread_idx().x, lane = thread % lanes;
            const Index number = (cast<int64_t>(block_idx().x) * groups) + (groups == 1 ? fixed(0) : thread / lanes);
            const Index all = parameter(count);
            const Value total = copied(zeros(type));
            LAMBENT_IF (number < all) {
                const auto [begin, end] = range_of(number);
                for (auto entry : range(begin + lane, end, lanes)) set(total, add(total, entry, operand(0)));
            }
            const Value sum = fold_lanes(total, numberwise(Op::add), lanes, lane, lanes);
            LAMBENT_IF (number < all && lane == 0) {
                set(place(number, operand(0)), sum);
            }
        });
    }
};

/// A vector as a matrix of one column.
Typed as_matrix(Typed array) {
    Layout& layout = array.array.layout;
    if (layout.rank == 1)
        layout = {layout.offset, 2, layout.element_bytes, {layout.shape[0], 1}, {layout.strides[0], 1}};
    return array;
}

/// An element of a matrix in a kernel. A single column gets no axis, so that its elements are known to be neighbours.
Value element_of(const Typed& matrix, const Index& row, Operand column) {
    return matrix.array.layout.shape[1] == 1 ? Memory(*flattened(matrix))(row)
                                             : Memory(matrix).at({operand(row), column});
}

template <class I>
void multiply(const Typed& out, const SparsePattern& pattern, const Typed& values, const Typed& dense,
              const ElementType& type, const Function& step, HostCall call) {
    using Range = typename Sums<I>::Range;
    using Unsigned = std::make_unsigned_t<I>;
    const Device device = device_of(out.array);
    const Tuning tuning = tuning_for(device);
    const int64_t width = out.array.layout.shape[1];
    // The pattern was planned for the device at hand, and for its own rows.
    const int lanes = !tuning.many_warps       ? 1
                      : tuning.is_for_any_size ? 8
                      : tuning.is_portable     ? lanes_for(pattern.rows, values.array.layout.shape[0])
                                               : pattern.lanes;
    const bool has_long_rows = pattern.long_rows.array.allocation != nullptr;
    const auto read = [](const Typed& array, const Index& position) { return as<I>(Memory(array)(position)[0]); };
    // The pattern was checked, but a Graph or another library may have written to it since.
    const auto at_most = [](const Var<I>& index, const Var<I>& last) {
        return cast<I>(min(cast<Unsigned>(index), cast<Unsigned>(last)));
    };
    const auto add_product = [&](const Value& total, const Var<I>& entry, Operand column) {
        const Var<I> row = at_most(read(pattern.indices, entry), parameter<I>(pattern.columns - 1));
        const Value given =
            joined(joined(total, copied(Memory(values)(entry))), copied(element_of(dense, row, column)));
        Value result(total.size());
        step.trace(nullptr, given.data(), result.data());
        return result;
    };
    const auto short_row = [&](const Index& row) -> Range {
        const Var<I> entries = parameter<I>(values.array.layout.shape[0]);
        const Var<I> begin = at_most(read(pattern.starts, row), entries),
                     end = at_most(read(pattern.starts, row + 1), entries);
        return {begin, has_long_rows || tuning.is_for_any_size
                           ? select(end - begin > parameter<I>(pattern.longest_short), begin, end)
                           : end};
    };
    const auto row_of_out = [&](const Index& row, Operand column) { return element_of(out, row, column); };
    Sums<I>{pattern.rows, lanes, short_row, add_product, row_of_out}.run(type, width, tuning, call);
    if (!has_long_rows && !rehearses_any_size()) return;

    const auto or_any = [&](const Typed& list) {
        return has_long_rows ? list : allocate(device, pattern.starts.type, {2}, call);
    };
    const Typed long_rows = or_any(pattern.long_rows), first_pieces = or_any(pattern.first_pieces),
                piece_bounds = or_any(pattern.piece_bounds);
    const int64_t pieces = piece_bounds.array.layout.shape[0] / 2;
    const Typed partials = allocate(device, type, {pieces, width}, call);
    Sums<I>{pieces, tuning.many_warps ? tuning.reduce.lanes() : 1,
            [&](const Index& piece) -> Range {
                return {read(piece_bounds, 2 * piece), read(piece_bounds, (2 * piece) + 1)};
            },
            add_product, [&](const Index& piece, Operand column) { return element_of(partials, piece, column); }}
        .run(type, width, tuning, call);
    Sums<I>{long_rows.array.layout.shape[0], tuning.many_warps ? 4 : 1,
            [&](const Index& number) -> Range { return {read(first_pieces, number), read(first_pieces, number + 1)}; },
            [&](const Value& total, const Var<I>& piece, Operand column) {
                return numberwise(Op::add)(total, element_of(partials, piece, column));
            },
            [&](const Index& number, Operand column) { return row_of_out(read(long_rows, number), column); }}
        .run(type, width, tuning, call);
}

} // namespace
} // namespace lambent::algorithms

namespace lambent::detail {

Strided multiply_sparse(const Destination& out, const SparsePattern& pattern, const Typed& values, const Typed& dense,
                        const ElementType& total, const Function& step, HostCall call) {
    using namespace algorithms;
    if (*pattern.were_written[0] || *pattern.were_written[1])
        fail(call,
             "got a SparseMatrix whose starts or indices have been written since it was made; call from_csr again");
    const auto given = [](const Typed& array) {
        return Destination{array.type, array.array.allocation ? &array.array : nullptr};
    };
    return Routine(call, out, reinterpret_cast<std::intptr_t>(step.trace), pattern.columns, pattern.lanes,
                   given(values), given(dense), given(pattern.starts), given(pattern.indices), given(pattern.long_rows),
                   given(pattern.first_pieces), given(pattern.piece_bounds))
        .run([&] {
            Extents shape = shape_of(dense.array);
            if (shape[0] != pattern.columns) {
                fail(call,
                     fmt::format("needs as many columns on the left as rows on the right, but got the shapes {} and {}",
                                 describe_shape(Extents{pattern.rows, pattern.columns}), describe_shape(shape)));
            }
            shape[0] = pattern.rows;
            const Device device = device_of(pattern.starts.array);
            if (dense.array.allocation) common_device(device, device_of(dense.array), call);
            const Typed result = result_array(out, shape, device, call);
            if (product(shape) == 0) return result.array;
            if (values.array.layout.shape[0] == 0) {
                fill_array(result.array, nullptr, call);
                return result.array;
            }
            const bool safe =
                std::ranges::none_of(std::array{&values, &dense, &pattern.starts, &pattern.indices},
                                     [&](const Typed* operand) { return may_overlap(operand->array, result.array); });
            write_result(result, safe, call, [&](const Typed& target) {
                const auto run =
                    pattern.indices.type.size == 4 ? algorithms::multiply<int> : algorithms::multiply<int64_t>;
                run_planned(device,
                            [&] { run(as_matrix(target), pattern, values, as_matrix(dense), total, step, call); });
            });
            return result.array;
        });
}

} // namespace lambent::detail
