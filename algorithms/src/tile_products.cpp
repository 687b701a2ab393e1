// Products on tensor cores. The operands stay as they are if tiles can be copied straight out of them.

#include "algorithms/src/parts.hpp"
#include "jit/src/tile_forms.hpp"
#include "runtime/src/memory/allocation.hpp"

#include <lambent/detail/tiles.hpp>

#include <algorithm>
#include <numeric>

namespace lambent::algorithms {
namespace {

constexpr int64_t line_alignment = 16; ///< In bytes.
constexpr int row_alignment = 128;     ///< Of a copy.
constexpr int64_t shortest_side = 8;
constexpr int64_t most_blocks_down = 65535;

/// The numbers of the inner axis between two barriers.
constexpr int round_depth(std::size_t number_bytes) { return number_bytes == 1 ? 128 : number_bytes == 2 ? 64 : 32; }

struct BlockShape {
    int rows, columns, threads;
    double speed; ///< Beside the first's, for each element.
};

constexpr std::array<BlockShape, 5> narrow_shapes{
    {{128, 256, 256, 1}, {128, 128, 256, 0.9}, {64, 128, 128, 0.7}, {128, 64, 128, 0.7}, {64, 64, 128, 0.5}}};
constexpr std::array<BlockShape, 2> double_shapes{{{128, 128, 256, 1}, {64, 64, 128, 0.85}}};

/// As (matrices, lines, elements), where the elements of a line lie side by side.
struct Matrices {
    Typed array;
    bool is_inner_major = true;
};

/// One axis in place of the batch's, if one stride serves.
std::optional<Typed> with_one_batch_axis(Formula matrices) {
    const std::size_t batch_rank = matrices.merge_axes(0, matrices.rank() - 2);
    if (batch_rank == 0) matrices.broadcast_to({1, matrices.shape()[0], matrices.shape()[1]});
    return batch_rank <= 1 ? matrices.as_array() : std::nullopt;
}

Typed with_last_axes_swapped(Typed array) {
    Layout& layout = array.array.layout;
    std::swap(layout.shape[layout.rank - 2], layout.shape[layout.rank - 1]);
    std::swap(layout.strides[layout.rank - 2], layout.strides[layout.rank - 1]);
    return array;
}

bool has_aligned_lines(const Strided& array) {
    const Layout& layout = array.layout;
    const auto is_aligned = [&](int axis) {
        return layout.shape[axis] == 1 ||
               (layout.strides[axis] >= 0 && layout.strides[axis] * layout.element_bytes % line_alignment == 0);
    };
    return address_of(array) % line_alignment == 0 && layout.strides[2] == 1 && is_aligned(0) && is_aligned(1);
}

Matrices prepare(Formula operand, const Extents& batch, Device device, HostCall call) {
    const std::size_t rank = operand.rank();
    Extents shape = operand.shape();
    if (product(shape, 0, batch.size()) > 1) std::ranges::copy(batch, shape.begin());
    operand.broadcast_to(shape);
    // Tensor cores transpose bytes only slowly.
    const bool is_inner_major = operand.type().size == 1 || !operand.is_faster(rank - 2, rank - 1);
    const auto oriented = [&](const Typed& array) { return is_inner_major ? array : with_last_axes_swapped(array); };
    if (const auto array = with_one_batch_axis(operand); array && has_aligned_lines(oriented(*array).array))
        return {oriented(*array), is_inner_major};

    if (!is_inner_major) std::swap(shape[rank - 2], shape[rank - 1]);
    const int64_t width = shape.back(), unit = row_alignment / static_cast<int64_t>(operand.type().size);
    shape.back() = divide_up(width, unit) * unit;
    Typed padded = allocate(device, operand.type(), shape, call);
    padded.array.layout.shape[rank - 1] = width;
    assign_formula(oriented(padded), std::move(operand), call);
    return {*with_one_batch_axis(Formula(padded)), is_inner_major};
}

/// How a product is cut into blocks. Each of the `pieces` of the inner axis gives a matrix of its own.
struct Division {
    BlockShape block{};
    int64_t matrices = 0, down = 0, across = 0, pieces = 1, rounds = 0;
};

Division divide(const ThinProduct& product, std::size_t number_bytes, int units) {
    constexpr int64_t fewest_rounds = 8;
    constexpr double rounds_to_start = 4, rounds_to_sum = 12;
    const int64_t rounds = divide_up(product.inner(), round_depth(number_bytes));
    Division best;
    double least = HUGE_VAL;
    for (const BlockShape& block : number_bytes == 8 ? std::span<const BlockShape>(double_shapes) : narrow_shapes) {
        Division next{block, product.matrices(), divide_up(product.rows(), block.rows),
                      divide_up(product.columns(), block.columns)};
        const int64_t blocks = next.matrices * next.down * next.across;
        for (const int64_t pieces : {int64_t{1}, std::min(units / blocks, rounds / fewest_rounds)}) {
            next.rounds = divide_up(rounds, std::max<int64_t>(pieces, 1));
            next.pieces = divide_up(rounds, next.rounds);
            const double length =
                static_cast<double>(next.rounds) + rounds_to_start + (next.pieces > 1 ? rounds_to_sum : 0);
            const double time =
                static_cast<double>(divide_up(blocks * next.pieces, units) * block.rows * block.columns) * length /
                block.speed;
            if (time < least) best = next;
            least = std::min(least, time);
        }
    }
    return best;
}

void multiply_tiles(const std::array<Matrices, 2>& factors, const Typed& out, Scalar total, const Division& division,
                    HostCall call) {
    const BlockShape block = division.block;
    const int depth = round_depth(factors[0].array.type.size);
    const auto body = [&] {
        const LibraryScope library(call.location);
        const Var<unsigned> x = block_idx().x, across = parameter<unsigned>(division.across);
        const Var<unsigned> result = x / across, matrices = parameter<unsigned>(division.matrices);
        const Index top = cast<int64_t>(block_idx().y) * block.rows, side = cast<int64_t>(x % across) * block.columns;
        const Var<int> rounds = parameter<int>(division.rounds);
        const Index first_round = result / matrices * cast<unsigned>(rounds);
        const auto matrix_of = [&](const Typed& array, const Var<unsigned>& number) {
            const Operand index = operand(min(number, parameter<unsigned>(array.array.layout.shape[0] - 1)));
            return index_view(view_of_array(array.array, call.location), &index, 1, call.location);
        };
        const std::array views{matrix_of(factors[0].array, result % matrices),
                               matrix_of(factors[1].array, result % matrices)};
        const TileData sums{zero_variables(total, 1).front(), {block.rows, block.columns}};
        for (auto round : range(rounds)) {
            const Index inner = (first_round + round) * depth;
            const auto load = [&](int k, const Index& outer, int length) {
                const Scalar type = factors[k].array.type.leaves.front().type;
                const bool is_inner_major = factors[k].is_inner_major;
                const TileShape shape = is_inner_major ? TileShape{length, depth} : TileShape{depth, length};
                const TileOrigin origin = is_inner_major ? TileOrigin(outer, inner) : TileOrigin(inner, outer);
                const TileData tile{held(record_tile_load(views[k], type, origin, shape, call.location), type), shape};
                if (is_inner_major == (k == 0)) return tile;
                return TileData{held(record_tile_transpose(tile, call.location), type), {shape.columns, shape.rows}};
            };
            const TileData left = load(0, top, block.rows);
            record_tile_product(sums, left, load(1, side, block.columns), call.location);
        }
        record_tile_store(matrix_of(out, result), out.type.leaves.front().type, {top, side}, sums, call.location);
    };
    launch(Grid{{division.pieces * division.matrices * division.across, division.down}, block.threads}, body, {},
           call.location);
}

} // namespace

bool multiply_on_tensor_cores(const ThinProduct& given, const ElementType& total, HostCall call) {
    const Device device = device_of(given.out.array);
    const Scalar factor = given.left.type().leaves.front().type, sum = total.leaves.front().type;
    const bool has_types = factor == given.right.type().leaves.front().type &&
                           sum == Scalar{jit::product_type(factor.type)} && factor != scalar_of<float>() &&
                           factor != scalar_of<std::uint16_t>() && given.out.type.leaves.size() == 1;
    const int64_t largest =
        std::max({given.rows() * given.columns(), given.rows() * given.inner(), given.inner() * given.columns()});
    if (!has_types || !tuning_for(device).tensor_cores ||
        std::min({given.rows(), given.columns(), given.inner()}) < shortest_side ||
        largest > jit::small_limit / given.matrices())
        return false;
    constexpr int usual_units = 128;
    const int units = tuning_for(device).is_portable ? usual_units : device.info().compute_units;
    const Division division = divide(given, given.left.type().size, units);
    if (division.down > most_blocks_down) return false;

    const Extents batch(given.shape.begin(), given.shape.end() - 2);
    const std::array factors{prepare(given.left, batch, device, call), prepare(given.right, batch, device, call)};
    if (division.pieces > 1) {
        const Typed parts =
            allocate(device, total, {division.pieces * division.matrices, given.rows(), given.columns()}, call);
        multiply_tiles(factors, parts, sum, division, call);
        Typed by_piece = parts;
        const int64_t size = product(given.shape);
        by_piece.array.layout = {
            parts.array.layout.offset, 2, parts.array.layout.element_bytes, {size, division.pieces}, {1, size}};
        reduce_formula(given.out, Formula(by_piece), 1, summation(total), call);
        return true;
    }
    const bool is_apart = !given.left.reads(given.out.array) && !given.right.reads(given.out.array);
    write_result(given.out, is_apart && with_one_batch_axis(Formula(given.out)), call, [&](const Typed& target) {
        multiply_tiles(factors, *with_one_batch_axis(Formula(target)), sum, division, call);
    });
    return true;
}

} // namespace lambent::algorithms
