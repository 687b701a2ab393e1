#include "backends/src/cpu/compiler/tiles.hpp"

#include "jit/src/passes/expand_support.hpp"
#include "jit/src/passes/tiles/elements.hpp"
#include "jit/src/passes/tiles/tiles.hpp"

#include <algorithm>
#include <bit>

namespace lambent::backends::cpu {
namespace {

using namespace jit;
using namespace jit::tiles;

constexpr std::int64_t most_tile_bytes = 16 << 20;

bool threads_differ(const Kernel& kernel) {
    return std::ranges::any_of(kernel.code, [](const Instruction& instruction) {
        const Op op = instruction.op;
        return op == Op::thread_index || is_atomic(op) || (is_warp_operation(op) && !is_tile_operation(op));
    });
}

/// A tile in memory. Its rows are whole vectors.
struct Matrix {
    Access place{};
    Type type = Type::none;
    TileExtents extents{};
    int pitch = 0;

    Type stored_type() const { return type == Type::boolean ? Type::u8 : type; }
};

class Looper final : public Expansion {
public:
    Looper(Kernel& kernel, const Target& target, int width)
        : Expansion(kernel, Kernel(kernel)), target_(target), width_(width), matrices_(original.code.size()) {
        if (!threads_differ(original)) kernel.block = {width, 1, 1};
        const Term thread = term(thread_number(*this));
        if (kernel.block_threads() > width) is_working_ = thread < width;
        lane_ = thread % width;
        find_lazy([&](Value tile) { return is_cheaper_lazy(tile); });
    }

    void run() {
        for (Value value = 0; value < original.code.size();) value = visit(value);
    }

private:
    using Work = std::function<Value(const Position&)>;

    /// Otherwise some element would be computed more than once.
    bool is_cheaper_lazy(Value tile) const {
        const Op op = original[tile].op;
        if (op == Op::tile_index || op == Op::tile_transpose) return true;
        if (shapes.users[tile].size() != 1) return false;
        const Value user = shapes.users[tile].front();
        const bool spreads = !is_tile_operation(original[user].op) && original[user].op != Op::feed &&
                             shapes.stretch(user).extents != shapes.extents(tile);
        return !spreads && shapes.loop_around(user) == shapes.loop_around(tile);
    }

    Matrix allocate(Type type, TileExtents extents) {
        Matrix matrix{.type = type, .extents = extents, .pitch = round_up(extents[1], width_)};
        // Rows that lie a power of two apart would crowd into a few sets of the cache.
        if (matrix.pitch * size_of(type) % 256 == 0) matrix.pitch += 64 / size_of(type);
        matrix.place =
            add_array(kernel(), Space::shared, matrix.stored_type(), std::int64_t{extents[0]} * matrix.pitch);
        if (const std::int64_t bytes = bytes_in(kernel(), Space::shared); bytes > most_tile_bytes)
            throw TilesTooLarge(site_now_, bytes, most_tile_bytes, "memory");
        return matrix;
    }

    const Matrix& matrix_of(Value tile) {
        if (matrices_[tile].type == Type::none) matrices_[tile] = allocate(original[tile].type, shapes.extents(tile));
        return matrices_[tile];
    }

    Term index_in(const Matrix& matrix, const Position& at) { return (at[0] * matrix.pitch) + at[1]; }

    Value read(const Matrix& matrix, const Position& at) {
        return cast(matrix.type, access(Op::load, matrix.stored_type(), matrix.place, {index_in(matrix, at)}));
    }

    void write(const Matrix& matrix, const Position& at, Value value) {
        access(Op::store, Type::none, matrix.place, {index_in(matrix, at), cast(matrix.stored_type(), value)});
    }

    Value held_element(Value tile, const Position& at) override { return read(matrix_of(tile), at); }

    /// One step, which sees all that came before it and is seen by all that follows.
    void statement(const std::function<void()>& work) {
        when(is_working_, work);
        barrier();
    }

    /// Calls `work` for each vector of each row, with the condition that a lane lies within the row.
    void sweep(TileExtents extents, const std::function<void(const Position&, Term)>& work) {
        repeat(number(0), extents[0], 1, [&](Term row) {
            repeat(number(0), extents[1], width_, [&](Term first) {
                const Term column = first + lane_;
                work({row, column}, extents[1] % width_ == 0 ? Term() : column < extents[1]);
            });
        });
    }

    void fill(const Matrix& matrix, const Work& compute) {
        sweep(matrix.extents, [&](const Position& at, Term is_within) {
            if (matrix.extents[1] == 1) return write(matrix, at, compute({at[0], number(0)}));
            write(matrix, at, or_zeros(is_within, [&] { return Values{compute(at)}; }).front());
        });
    }

    void assign(const Matrix& matrix, Value tile, const std::function<Value(Value)>& convert = std::identity()) {
        statement([&] {
            by_edges({tile}, [&] { fill(matrix, [&](const Position& at) { return convert(element(tile, at)); }); });
        });
    }

    /// The tile's own matrix if that will do, and otherwise a copy.
    Matrix as_matrix(Value tile, Type type, TileExtents extents, const TileForm& form) {
        const bool is_held = shapes.is_tile(tile) && !is_lazy(tile);
        if (is_held && original[tile].type == type && shapes.extents(tile) == extents) return matrix_of(tile);
        const Matrix copy = allocate(type, extents);
        assign(copy, tile, [&](Value value) { return type_of(value) == type ? value : widen(value, form); });
        return copy;
    }

    void compute_stretch(const Stretch& stretch) {
        const auto compute = [&](const Position& at) {
            Values inputs;
            for (const Value input : stretch.inputs) inputs.push_back(element(input, at));
            return replay(stretch, inputs);
        };
        statement([&] {
            sweep(stretch.extents, [&](const Position& at, Term is_within) {
                const Values outputs = or_zeros(is_within, [&] { return compute(at); });
                for (std::size_t k = 0; k < outputs.size(); ++k) write(matrix_of(stretch.outputs[k]), at, outputs[k]);
            });
        });
    }

    void store(Value store) {
        const Value tile = original[store].operands[3];
        const auto store_all = [&] {
            sweep(TileForm::of(original[store]).extents, [&](const Position& at, Term is_within) {
                when(is_within, [&] { store_element(store, at, element(tile, at)); });
            });
        };
        statement([&] { by_edges({store, tile}, store_all); });
    }

    void reduce(Value tile) {
        const TileForm form = TileForm::of(original[tile]);
        const Type type = original[tile].type;
        const int axis = form.axis, length = form.extents[axis];
        const Matrix source = as_matrix(original[tile].operands[0], type, form.extents, form);
        TileExtents extents = form.extents;
        extents[axis] = fold_classes;
        const Matrix classes = allocate(type, extents);
        const auto fold_class = [&](const Position& first) {
            Values total{identity(form.fold, type)};
            repeat(number(0), length, fold_classes, total, [&](Term further) {
                Position at = first;
                at[axis] = first[axis] + further;
                const auto next = [&] { return combine(form.fold, total[0], read(source, at)); };
                total[0] = length % fold_classes == 0 ? next() : branch(at[axis] < length, total[0], next);
            });
            return total[0];
        };
        const auto fold_line = [&](Position at) {
            Values totals;
            for (int k = 0; k < fold_classes; ++k) {
                at[axis] = number(k);
                totals.push_back(read(classes, at));
            }
            return combine_classes(form.fold, std::move(totals));
        };
        statement([&] { fill(classes, fold_class); });
        statement([&] { fill(matrix_of(tile), fold_line); });
    }

    /// Adds to `rows` rows of `vectors` vectors, which stay in registers along the whole inner axis.
    void multiply_part(const std::array<Matrix, 3>& matrices, const Position& first, int rows, int vectors) {
        const Matrix &c = matrices[0], &a = matrices[1], &b = matrices[2];
        const auto column = [&](int vector) { return first[1] + lane_ + (vector * width_); };
        const auto position = [&](int k) { return Position{first[0] + (k / vectors), column(k % vectors)}; };
        Values sums;
        for (int k = 0; k < rows * vectors; ++k) sums.push_back(read(c, position(k)));
        repeat(number(0), a.extents[1], 1, sums, [&](Term inner) {
            Values right;
            for (int vector = 0; vector < vectors; ++vector) right.push_back(read(b, {inner, column(vector)}));
            for (int row = 0; row < rows; ++row) {
                const Value left = read(a, {first[0] + row, inner});
                for (int vector = 0; vector < vectors; ++vector) {
                    Value& sum = sums[(row * vectors) + vector];
                    sum = multiply_add(left, right[vector], sum, target_.vectors != Vectors::sse2);
                }
            }
        });
        for (int k = 0; k < rows * vectors; ++k) write(c, position(k), sums[k]);
    }

    /// Calls `work` in a loop for each whole piece of a length, and then for what is left.
    void in_pieces(int length, int piece, const std::function<void(Term, int)>& work) {
        const int whole = length / piece * piece;
        if (whole > 0) repeat(number(0), whole, piece, [&](Term first) { work(first, piece); });
        if (whole < length) work(number(whole), length - whole);
    }

    void multiply(Value product) {
        const Instruction& instruction = original[product];
        const TileForm form = TileForm::of(instruction);
        const auto factor = [&](int k) {
            return as_matrix(instruction.operands[k], instruction.type, operand_extents(instruction, k), form);
        };
        if (shapes.accumulates(product))
            matrices_[product] = matrix_of(instruction.operands[0]);
        else
            assign(matrix_of(product), instruction.operands[0]);
        const std::array matrices{matrix_of(product), factor(1), factor(2)};

        // Three quarters of the registers hold sums, and the rest their factors.
        const int registers = target_.vector_registers();
        const int strip = registers / 8 * width_;
        statement([&] {
            in_pieces(round_up(form.extents[1], width_), strip, [&](Term column, int columns) {
                const int vectors = columns / width_;
                in_pieces(form.extents[0], std::min(3 * registers / 4 / vectors, 12),
                          [&](Term row, int rows) { multiply_part(matrices, {row, column}, rows, vectors); });
            });
        });
    }

    /// All the feeds of an edge take place at once, so one that reads what they write goes by way of a copy.
    void feed_tiles(Value first, Value edge) {
        std::vector<std::pair<Matrix, Value>> moves;
        for (Value feed = first; feed < edge; ++feed) {
            if (!shapes.involves_tiles(feed)) continue;
            const Value tile = original[feed].operands[0];
            const Matrix& target = matrix_of(shapes.slots.phi(original[feed].immediate));
            if (matrices_[tile].type == Type::none || matrices_[tile].place != target.place)
                moves.emplace_back(target, tile);
        }
        std::vector<std::pair<Matrix, Matrix>> copies;
        for (const auto& move : moves) {
            bool is_overwritten = false;
            for_each_source(move.second, [&](Value source, bool is_flipped) {
                if (is_lazy(source)) return;
                const Access place = matrix_of(source).place;
                const auto writes = [&](const auto& other) { return other.first.place == place; };
                is_overwritten |= place == move.first.place ? is_flipped : std::ranges::any_of(moves, writes);
            });
            if (!is_overwritten) continue;
            assign(copies.emplace_back(move.first, allocate(move.first.type, move.first.extents)).second, move.second);
        }
        for (const auto& move : moves) {
            const auto copy =
                std::ranges::find(copies, move.first.place, [](const auto& pair) { return pair.first.place; });
            if (copy == copies.end())
                assign(move.first, move.second);
            else
                statement([&] { fill(move.first, [&](const Position& at) { return read(copy->second, at); }); });
        }
    }

    Value visit(Value value) {
        const Instruction& instruction = original[value];
        const Op op = instruction.op;
        const bool is_owned = shapes.owner(value) != no_value;
        set_site(site_now_ = instruction.site);
        if (op == Op::feed && !is_owned && (value == 0 || original[value - 1].op != Op::feed)) {
            Value edge = value;
            while (original[edge].op == Op::feed) ++edge;
            feed_tiles(value, edge);
        }
        if (!shapes.involves_tiles(value)) {
            keep(value);
        } else if (op == Op::tile_product) {
            multiply(value);
        } else if (op == Op::tile_reduce) {
            reduce(value);
        } else if (op == Op::tile_store) {
            store(value);
        } else if (is_lazy(value) || op == Op::tile_axis || (!is_owned && info(op).effect == Effect::control)) {
            return value + 1;
        } else if (op == Op::tile_load) {
            statement([&] { fill(matrix_of(value), [&](const Position& at) { return load_element(value, at); }); });
        } else if (op == Op::tile_transpose) {
            const auto mirror = [&](const Position& at) { return element(instruction.operands[0], {at[1], at[0]}); };
            statement([&] { fill(matrix_of(value), mirror); });
        } else {
            const Stretch stretch = shapes.stretch(value);
            compute_stretch(stretch);
            return stretch.end;
        }
        return value + 1;
    }

    const Target& target_;
    int width_;
    Term is_working_, lane_;
    std::vector<Matrix> matrices_; ///< For each tile that is held.
    std::uint32_t site_now_ = 0;
};

} // namespace

int tile_width(const Kernel& kernel, const Target& target) {
    const bool has_doubles = std::ranges::any_of(kernel.code, [](const Instruction& instruction) {
        return instruction.op == Op::tile_product && instruction.type == Type::f64;
    });
    const int width = target.vector_bytes() / (has_doubles ? 8 : 4);
    const auto threads = static_cast<int>(std::bit_floor(static_cast<unsigned>(kernel.block_threads())));
    return threads_differ(kernel) ? std::min(width, threads) : width;
}

void loop_over_tiles(Kernel& kernel, const Target& target, int width) { Looper(kernel, target, width).run(); }

} // namespace lambent::backends::cpu
