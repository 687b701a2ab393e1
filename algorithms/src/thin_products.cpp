// Products in which one side is so short that packing the operands would take longer than multiplying them.

#include "algorithms/src/parts.hpp"

#include <algorithm>

namespace lambent::algorithms {
namespace {

constexpr int64_t few_columns = 8;    ///< One item holds them all.
constexpr int64_t short_side = 32;    ///< Rows, or columns, that do not repay a tile.
constexpr int64_t written_out = 8;    ///< An inner axis of this length needs no loop.
constexpr int64_t longest_walk = 256; ///< The longest row that one item sums by itself.

/// A product in a kernel.
class Factors {
public:
    /// `matrix` is a row-major position in the batch.
    Factors(const ThinProduct& product, const Index& matrix)
        : left_(product.left), right_(product.right), out_(Input(product.out, product.shape.size()), product.shape),
          batch_(product.matrices() == 1 ? Indices(product.shape.size() - 2, operand(fixed<int64_t>(0)))
                                         : unflatten(matrix, product.shape, 0, product.shape.size() - 2)) {}

    Operand left(const Index& row, const Index& k) const { return left_.compute(left_.load(at(row, k)))[0]; }
    Operand right(const Index& k, const Index& column) const { return right_.compute(right_.load(at(column, k)))[0]; }
    void store(const Index& row, const Index& column, Operand total) const { set(out_.at(at(row, column)), {total}); }

private:
    Indices at(const Index& a, const Index& b) const { return joined(batch_, {operand(a), operand(b)}); }

    Reader left_, right_;
    BoundInput out_;
    Indices batch_;
};

/// As launch_items, but an axis of one item takes no part in the launch.
void launch_longer_axes(const Extents& extent, HostCall call,
                        const std::function<void(const std::vector<Index>&)>& body) {
    Extents longer;
    std::ranges::copy_if(extent, std::back_inserter(longer), [](int64_t size) { return size > 1; });
    launch_items(longer.empty() ? Extents{1} : longer, call, [&](const Indices& given) {
        std::vector<Index> indices;
        indices.reserve(extent.size());
        for (auto next = given.begin(); const int64_t size : extent)
            indices.push_back(size > 1 ? as<int64_t>(*next++) : fixed<int64_t>(0));
        body(indices);
    });
}

/// Each item takes `rows` rows and `columns` columns, which lie evenly apart. With several `parts` of the inner axis,
/// their sums go to a temporary first.
void multiply_in_items(const ThinProduct& product, int rows, int columns, int64_t parts, HostCall call) {
    constexpr int chunk_unit = 16; // which keeps the loads of a part aligned
    const int64_t chunks = divide_up(divide_up(product.inner(), parts), chunk_unit);
    parts = divide_up(product.inner(), chunks * chunk_unit);
    const int64_t down = divide_up(product.rows(), rows), across = divide_up(product.columns(), columns);
    const ElementType type = product.left.type();
    std::optional<Typed> partials;
    if (parts > 1)
        partials = allocate(device_of(product.out.array), type,
                            {parts, product.matrices(), product.rows(), product.columns()}, call);

    launch_longer_axes({product.matrices(), parts, down, across}, call, [&](const std::vector<Index>& item) {
        const Factors factors(product, item[0]);
        // An item at the edge repeats the last row or column, and drops what that gives.
        const auto row_of = [&](int k) -> Index { return (item[2] * rows) + k; };
        const auto column_of = [&](int k) -> Index {
            return item[3] + (k * (across == 1 ? fixed<int64_t>(1) : parameter(across)));
        };
        const bool is_whole = down * rows == product.rows() && across * columns == product.columns();
        const Index last_row = parameter(product.rows() - 1), last_column = parameter(product.columns() - 1);
        const Value sums = zero_variables(type.leaves[0].type, rows * columns);
        const auto add = [&](const Index& k) {
            Value left, right;
            for (int j = 0; j < rows; ++j)
                left.push_back(factors.left(is_whole ? row_of(j) : min(row_of(j), last_row), k));
            for (int j = 0; j < columns; ++j)
                right.push_back(factors.right(k, is_whole ? column_of(j) : min(column_of(j), last_column)));
            accumulate(sums, left, right);
        };
        if (product.inner() <= written_out) {
            for (int k = 0; k < product.inner(); ++k) add(k);
        } else {
            const Index size = parameter(chunks) * chunk_unit, begin = item[1] * size;
            const Index end = min(begin + size, parameter(product.inner()));
            // Neighbours along the inner axis then come in one load.
            const int step = product.inner() % 4 == 0 && rows * columns <= 32 ? 4 : 1;
            for (auto k : range(begin, end, step)) {
                for (int next = 0; next < step; ++next) add(k + next);
            }
        }
        for (int k = 0; k < rows * columns; ++k) {
            const Index row = row_of(k / columns), column = column_of(k % columns);
            const auto store = [&] {
                if (!partials) return factors.store(row, column, sums[k]);
                set(Memory(*partials)(item[1], item[0], row, column), {sums[k]});
            };
            guard(is_whole, [&] { return row <= last_row && column <= last_column; }, store);
        }
    });
    if (!partials) return;
    Formula terms(*partials);
    terms.arrange({product.matrices(), product.rows(), product.columns(), parts}, {1, 2, 3, 0});
    reduce_formula(product.out, std::move(terms), 3, summation(type), call);
}

/// A block sweeps along a few rows of the right operand at a time, as a core's prefetcher likes. Its sums for a slab of
/// the result wait in shared memory, of which each lane touches only its own.
void multiply_in_sweeps(const ThinProduct& product, int lanes, HostCall call) {
    constexpr int streams = 8;
    const ElementType type = product.left.type();
    const int64_t room = (int64_t{32} << 10) / static_cast<int64_t>(type.size);
    const int64_t height = std::min(product.rows(), short_side);
    const int64_t down = divide_up(product.rows(), height), vectors = divide_up(product.columns(), lanes);
    const int64_t wanted = divide_up(device_of(product.out.array).info().compute_units, product.matrices() * down);
    const int64_t slabs = divide_up(divide_up(vectors, std::max<int64_t>(room / lanes / height, 1)), wanted) * wanted;
    const int64_t width = divide_up(vectors, slabs) * lanes, across = divide_up(product.columns(), width);

    launch_blocks(product.matrices() * down * across, lanes, call, [&] {
        const Indices place = unflatten(block_idx().x, {product.matrices(), down, across}, 0, 3);
        const Factors factors(product, as<int64_t>(place[0]));
        const Memory sums(type, room);
        const Var<int> lane = thread_idx().x, pitch = parameter<int>(width);
        const Index top = as<int64_t>(place[1]) * parameter(height), side = as<int64_t>(place[2]) * pitch;
        const Var<int> rows = min(parameter(product.rows()) - top, parameter(height));
        const Var<int> columns = min(parameter(product.columns()) - side, pitch);
        const auto each_vector = [&](const std::function<void(const Var<int>&)>& work) {
            for (auto first : range(0, columns, lanes)) {
                LAMBENT_IF (first + lane < columns) {
                    work(first + lane);
                }
            }
        };
        const auto sweep = [&](const Index& first, int count) {
            each_vector([&](const Var<int>& column) {
                Value right;
                for (int k = 0; k < count; ++k) right.push_back(factors.right(first + k, side + column));
                for (auto row : range(rows)) {
                    const Value sum = sums((row * pitch) + column), own = copied(sum);
                    for (int k = 0; k < count; ++k) accumulate(own, {factors.left(top + row, first + k)}, {right[k]});
                    set(sum, own);
                }
            });
        };
        for (auto slot : range(0, rows * pitch, lanes)) set(sums(slot + lane), zeros(type));
        const Index inner = parameter(product.inner()), rest = inner - (inner % streams);
        for (auto first : range(0, rest, streams)) sweep(first, streams);
        for (auto first : range(rest, inner)) sweep(first, 1);
        for (auto row : range(rows)) {
            each_vector([&](const Var<int>& column) {
                factors.store(top + row, side + column, sums((row * pitch) + column)[0]);
            });
        }
    });
}

/// An expression that would be computed again for each row or column of the other operand is stored first.
void store_if_repeated(Formula& operand, bool is_repeated, Device device, HostCall call) {
    if (operand.is_plain() || !is_repeated) return;
    operand = Formula(stored(operand, device, call));
}

enum class Way : std::uint8_t { none, narrow, wide };

Way way_of(const ThinProduct& product) {
    if (product.columns() <= few_columns) return product.inner() <= longest_walk ? Way::narrow : Way::none;
    const bool is_thin = std::min(product.rows(), product.columns()) <= short_side;
    const bool is_small = product.inner() <= short_side && product.columns() <= short_side;
    return is_thin && (product.right.is_faster(product.right.rank() - 2, product.right.rank() - 1) || is_small)
               ? Way::wide
               : Way::none;
}

ThinProduct transposed(ThinProduct product) {
    const std::size_t last = product.shape.size() - 1;
    Layout& layout = product.out.array.layout;
    std::swap(product.left, product.right);
    std::swap(product.shape[last - 1], product.shape[last]);
    std::swap(layout.shape[last - 1], layout.shape[last]);
    std::swap(layout.strides[last - 1], layout.strides[last]);
    return product;
}

} // namespace

bool multiply_if_thin(const ThinProduct& given, HostCall call) {
    if (given.inner() == 0 || tuning_for(device_of(given.out.array)).is_for_any_size) return false;
    ThinProduct product = way_of(given) == Way::none ? transposed(given) : given;
    const Way way = way_of(product);
    if (way == Way::none) return false;

    const Device device = device_of(product.out.array);
    const Tuning tuning = tuning_for(device);
    store_if_repeated(product.left, way == Way::wide, device, call);
    store_if_repeated(product.right, product.rows() > (way == Way::wide ? few_columns : 1), device, call);
    for (Formula* operand : {&product.left, &product.right}) {
        Extents shape = product.shape;
        std::copy(operand->shape().end() - 2, operand->shape().end(), shape.end() - 2);
        operand->broadcast_to(shape);
    }
    const Typed out = product.out;
    write_result(
        out, !product.left.reads(out.array) && !product.right.reads(out.array), call, [&](const Typed& target) {
            product.out = target;
            if (way == Way::narrow) return multiply_in_items(product, 1, static_cast<int>(product.columns()), 1, call);
            if (!tuning.many_warps && tuning.product.lanes > 1)
                return multiply_in_sweeps(product, 2 * tuning.product.lanes, call);
            const int rows = static_cast<int>(std::min<int64_t>(product.rows(), 16));
            const int columns = product.columns() >= short_side && product.left.type().size <= 4 ? 2 : 1;
            const int64_t items =
                product.matrices() * divide_up(product.rows(), rows) * divide_up(product.columns(), columns);
            const int64_t busy_items = tuning.many_warps ? int64_t{256} * device.info().compute_units : 1;
            multiply_in_items(product, rows, columns,
                              std::clamp<int64_t>(busy_items / items, 1, divide_up(product.inner(), short_side)), call);
        });
    return true;
}

} // namespace lambent::algorithms
