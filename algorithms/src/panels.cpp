#include "algorithms/src/parts.hpp"

namespace lambent::algorithms {
namespace {

/// Which part of the product a block computes.
struct Position {
    explicit Position(const Panels& panels) : shape(panels.shape), out(panels.out, shape) {
        const std::size_t batch_rank = shape.size() - 2;
        const Var<unsigned> across = parameter<unsigned>(divide_up(shape.back(), panels.tile.columns));
        const Var<unsigned> down = parameter<unsigned>(divide_up(shape[batch_rank], panels.tile.rows));
        const Var<unsigned> block = block_idx().x;
        matrix = block / across / down;
        tile_row = block / across % down;
        tile_column = block % across;
        batch = unflatten(matrix, shape, 0, batch_rank);
        rows = parameter(shape[batch_rank]);
        columns = parameter(shape.back());
    }

    /// Where one panel of this block's matrix starts, counted in lines along the inner axis.
    Index first_line(const Typed& packed, const Index& panel) const {
        const auto& extents = packed.array.layout.shape;
        return ((min(matrix, parameter(extents[0] - 1)) * parameter(extents[1])) + panel) * parameter(extents[2]);
    }

    /// With `inside`, the element is known not to be padding.
    void store(const Index& row, const Index& column, Operand number, bool inside) const {
        guard(
            inside, [&] { return row < rows && column < columns; },
            [&] { set(out.at(joined(batch, {operand(row), operand(column)})), {number}); });
    }

    const Extents& shape;
    BoundInput out;
    Index matrix, tile_row, tile_column, rows, columns;
    Indices batch;
};

/// `count` numbers that are loaded and stored as one.
ElementType vector_of(Scalar type, int count) {
    ElementType vector = struct_of(std::vector<Scalar>(count, type));
    vector.alignment = vector.size;
    return vector;
}

Typed as_vectors(const Typed& packed, const ElementType& vector) {
    return {reinterpret_array(flattened(packed)->array, vector.size, vector.alignment, here()), vector};
}

/// One operand's way from global memory through two buffers of shared memory to a thread's registers.
class Feed {
public:
    /// The thread takes `count` numbers of each line, in vectors that interleave with those of the other threads.
    Feed(const Typed& packed, const Index& first_line, int depth, int threads, int count, const Var<int>& place)
        : vector_(vector_of(packed.type.leaves[0].type, static_cast<int>(16 / packed.type.size))),
          line_(static_cast<int>(packed.array.layout.shape[3]) / width()), slab_(line_ * depth), threads_(threads),
          vectors_(count / width()), global_(as_vectors(packed, vector_)), shared_(vector_, 2 * slab_),
          thread_(thread_idx().x), place_(place), first_((first_line * line_) + thread_) {}

    int width() const { return static_cast<int>(vector_.leaves.size()); }

    /// Where the thread's number `k` lies across the tile.
    Var<int> offset(int k) const {
        return (place_ * width()) + ((k / width() * (line_ / vectors_) * width()) + (k % width()));
    }

    std::vector<Value> fetch(const Var<int>& slab) const {
        std::vector<Value> fetched;
        const Index first = first_ + (cast<int64_t>(slab) * slab_);
        for (int k = 0; k < slab_; k += threads_) fetched.push_back(copied(global_(first + k)));
        return fetched;
    }

    void stage(const std::vector<Value>& fetched, const Var<int>& buffer) const {
        const Var<int> first = (buffer * slab_) + thread_;
        for (int k = 0; k < std::ssize(fetched); ++k) set(shared_(first + (k * threads_)), fetched[k]);
    }

    Value read(const Var<int>& buffer, int line) const {
        const Var<int> first = (buffer * slab_) + place_;
        Value numbers;
        for (int k = 0; k < vectors_; ++k) {
            numbers = joined(std::move(numbers), copied(shared_(first + ((line * line_) + (k * (line_ / vectors_))))));
        }
        return numbers;
    }

private:
    ElementType vector_;
    int line_, slab_; ///< In vectors: one line of the panel, and the lines that are staged together.
    int threads_, vectors_;
    Memory global_, shared_;
    Var<int> thread_, place_;
    Index first_;
};

int thread_count(const ProductTile& tile) {
    return tile.rows / tile.thread_rows * (tile.columns / tile.thread_columns);
}

// While a slab is multiplied the next is on its way from global memory, and while a line is multiplied the next is on
// its way from shared memory. That takes one barrier for each slab, just before its last line.
void warp_kernel(const Panels& panels) {
    const ProductTile& tile = panels.tile;
    const Position position(panels);
    const Var<int> thread = thread_idx().x;
    const Var<int> lane = thread & 31;
    const Var<int> warp = thread >> 5;
    const int warps_across = tile.columns / tile.thread_columns / tile.lanes;
    const Feed left(panels.left, position.first_line(panels.left, position.tile_row), tile.depth, thread_count(tile),
                    tile.thread_rows, (warp / warps_across * (32 / tile.lanes)) + (lane / tile.lanes));
    const Feed right(panels.right, position.first_line(panels.right, position.tile_column), tile.depth,
                     thread_count(tile), tile.thread_columns, (warp % warps_across * tile.lanes) + (lane % tile.lanes));

    const Value sums = zero_variables(panels.left.type.leaves[0].type, tile.thread_rows * tile.thread_columns);
    left.stage(left.fetch(0), 0);
    right.stage(right.fetch(0), 0);
    sync_threads();
    const Value first_left = left.read(0, 0);
    const Value first_right = right.read(0, 0);
    const Var<int> slabs = parameter<int>(panels.left.array.layout.shape[2] / tile.depth);
    for (auto slab : range(slabs)) {
        const Var<int> next = min(slab + 1, slabs - 1);
        const std::vector<Value> left_slab = left.fetch(next);
        const std::vector<Value> right_slab = right.fetch(next);
        Var<int> buffer = slab & 1;
        Value left_line = first_left, right_line = first_right;
        for (int line = 1; line <= tile.depth; ++line) {
            if (line == tile.depth) {
                buffer ^= 1;
                left.stage(left_slab, buffer);
                right.stage(right_slab, buffer);
                sync_threads();
            }
            Value next_left = left.read(buffer, line % tile.depth);
            Value next_right = right.read(buffer, line % tile.depth);
            accumulate(sums, left_line, right_line);
            left_line = std::move(next_left);
            right_line = std::move(next_right);
        }
        set(first_left, left_line);
        set(first_right, right_line);
    }

    const Index top = position.tile_row * tile.rows;
    const Index side = position.tile_column * tile.columns;
    std::vector<Index> columns;
    columns.reserve(tile.thread_columns);
    for (int k = 0; k < tile.thread_columns; ++k) columns.push_back(side + right.offset(k));
    split_edge(top + tile.rows <= position.rows && side + tile.columns <= position.columns, [&](bool whole) {
        for (int row = 0; row < tile.thread_rows; ++row) {
            const Index down = top + left.offset(row);
            for (int k = 0; k < tile.thread_columns; ++k) {
                position.store(down, columns[k], sums[(row * tile.thread_columns) + k], whole);
            }
        }
    });
}

// A slab of a right panel stays in the first cache while the slabs of the left panels pass by from the second. Between
// slabs the sums wait in shared memory, of which each lane touches only its own.
void vector_kernel(const Panels& panels) {
    const ProductTile& tile = panels.tile;
    const int height = tile.thread_rows;
    const int width = tile.thread_columns * tile.lanes;
    const Position position(panels);
    const Var<int> lane = thread_number(tile.lanes);
    const Memory left(*flattened(panels.left)), right(*flattened(panels.right));
    const Memory waiting(panels.left.type, tile.rows * tile.columns);
    const Index top = position.tile_row * (tile.rows / height);
    const Index side = position.tile_column * (tile.columns / width);
    const Var<int> down = min(parameter(panels.left.array.layout.shape[1]) - top, tile.rows / height);
    const Var<int> across = min(parameter(panels.right.array.layout.shape[1]) - side, tile.columns / width);
    const Index depth = parameter(panels.left.array.layout.shape[2]);

    const auto multiply_slabs = [&](const Index& begin, const Var<int>& row, const Var<int>& column) {
        const Value sums = zero_variables(panels.left.type.leaves[0].type, height * tile.thread_columns);
        const Var<int> slot = (((column * (tile.rows / height)) + row) * (height * width)) + lane;
        Value kept;
        for (int k = 0; k < std::ssize(sums); ++k) kept.push_back(waiting(slot + (k * tile.lanes))[0]);
        const Index left_start = position.first_line(panels.left, top + row) * height;
        const Index right_start = (position.first_line(panels.right, side + column) * width) + lane;
        constexpr int unrolled = 4;
        for (auto line : range(begin, min(begin + tile.depth, depth), unrolled)) {
            const Index left_line = left_start + (line * height);
            const Index right_line = right_start + (line * width);
            for (int step = 0; step < unrolled; ++step) {
                Value vectors;
                for (int k = 0; k < width; k += tile.lanes)
                    vectors.push_back(copied(right(right_line + ((step * width) + k)))[0]);
                for (auto first = sums.begin(); first != sums.end(); first += tile.thread_columns) {
                    const int k = static_cast<int>(first - sums.begin()) / tile.thread_columns;
                    accumulate({first, first + tile.thread_columns}, copied(left(left_line + ((step * height) + k))),
                               vectors);
                }
            }
        }
        LAMBENT_IF (begin > 0) {
            set(sums, numberwise(Op::add)(copied(kept), sums));
        }
        LAMBENT_IF (begin + tile.depth < depth) {
            set(kept, sums);
        } else {
            for (int k = 0; k < std::ssize(sums); ++k) {
                position.store(((top + row) * height) + (k / tile.thread_columns),
                               ((side + column) * width) + (k % tile.thread_columns * tile.lanes) + lane, sums[k],
                               false);
            }
        }
    };
    for (auto begin : range(0, depth, tile.depth)) {
        for (auto column : range(across)) {
            for (auto row : range(down)) multiply_slabs(begin, row, column);
        }
    }
}

} // namespace

ProductTile scaled(ProductTile tile, std::size_t number_bytes, bool many_warps) {
    if (number_bytes <= 4) return tile;
    if (!many_warps) {
        tile.lanes = std::max(1, tile.lanes / 2);
        tile.columns /= 2;
    } else if (tile.thread_rows * tile.thread_columns > 64) {
        tile.thread_columns /= 2;
        tile.depth /= 2;
    }
    return tile;
}

void multiply_with_warps(const Panels& panels, int64_t blocks, HostCall call) {
    launch_blocks(blocks, thread_count(panels.tile), call, [&] { warp_kernel(panels); });
}

void multiply_with_vectors(const Panels& panels, int64_t blocks, HostCall call) {
    launch_blocks(blocks, panels.tile.lanes, call, [&] { vector_kernel(panels); });
}

} // namespace lambent::algorithms
