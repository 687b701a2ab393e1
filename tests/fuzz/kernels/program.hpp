#pragma once

// A random kernel with its arrays, as a tree. It is traced, evaluated on plain numbers, printed and shrunk.

#include "record.hpp"

#include <lambent/math_mode.hpp>

#include <functional>
#include <string>
#include <vector>

namespace fuzz {

using lambent::Math;

using Bytes = std::vector<std::uint8_t>;

enum class Space : std::uint8_t { global, shared, local, constant };

/// A block of memory.
struct Storage {
    Space space = Space::global;
    Type type = Type::i32;
    Bytes bytes;                 ///< At the start; for shared and local memory only their count matters.
    bool approximate = false;    ///< It takes the results of transcendental functions, and is never read.
    bool is_input = false;       ///< Its `double`s are differentiated by.
    std::vector<double> seeds{}; ///< For a tape: the gradient by each `double` that it holds at the end.

    std::size_t count() const { return bytes.size() / size_of(type); }
};

/// `count` of the `length` positions along an axis.
struct Cut {
    std::int64_t length = 1, first = 0, count = 1, step = 1;
    std::int64_t other_count = -1; ///< What the count changes to along with the constants, if it does.

    /// The end of the slice, as NumPy writes it.
    std::int64_t end() const { return first + (count * step) < 0 ? -length - 1 : first + (count * step); }
    bool is_whole() const { return count == length && step == 1; }
};

/// A view of a Storage: reshaped to one or two axes, sliced, and perhaps transposed.
struct Window {
    enum class Style : std::uint8_t {
        on_host,   ///< Sliced as an Array.
        in_kernel, ///< Sliced as a View.
        by_rows,   ///< Indexed as `m.row(i)[j]`, where `i` may count from the end, or as `a.from(i)[0]`.
        of_vecs,   ///< Its second axis is the four components of a Vec of `float` or `int16_t`.
    };

    int storage = 0;
    Type type = Type::i32;
    std::vector<Cut> cuts;
    bool transposed = false;
    Style style = Style::on_host;

    int rank() const { return static_cast<int>(cuts.size()); }
    std::size_t cut_of(int axis) const { return transposed ? 1 - axis : axis; }
    bool is_by_row(int axis) const { return style == Style::by_rows && rank() == 2 && axis == 0; }
    std::int64_t extent(int axis) const { return cuts[cut_of(axis)].count; }
};

enum class Coordinate : std::uint8_t { item, thread_idx, block_idx, block_dim, grid_dim, global_idx, lane_id };

/// It has no side effects.
struct Expression {
    enum class Kind : std::uint8_t {
        constant,
        variable,   ///< `number`.
        coordinate, ///< `number` is the Coordinate.
        extent,     ///< Of window `number`.
        element,    ///< Of window `number`: (indices), or with an `alternative`, (indices, condition).
        argument,   ///< The Kernel's one of that type.
        member,     ///< Number `number` of (record), or of the pair that starts there: (record, index).
        braces,     ///< A record from (its first two members) or (all of them).
        operation,
        cast,
        bit_cast,
        select,
        lazy_select,
        both,   ///< `&&`
        either, ///< `||`
        logical_not,
        detach,
        linked, ///< (value, slope): the value, whose `double` changes by that with the argument of `jvp` or `gradient`.
        slope,  ///< Of (a `double`), inside `jvp`.
    };

    Kind kind = Kind::constant;
    Type type = Type::i32;
    std::vector<Expression> operands{};
    Operation operation{};
    int number = 0;
    int axis = 0;
    int alternative = -1; ///< The window that is used where the condition is false.
    std::uint64_t bits = 0;
    std::uint64_t other_bits = 0; ///< What a constant changes to, which makes it a parameter.
};

#define FUZZ_ATOMIC_UPDATES(X) X(add) X(min) X(max) X(and) X(or) X(xor) X(exchange)
#define FUZZ_SHUFFLES(X) X(shuffle) X(shuffle_up) X(shuffle_down) X(shuffle_xor)
#define FUZZ_VOTES(X) X(ballot) X(warp_any) X(warp_all)
#define FUZZ_SUMS(X) X(warp_sum) X(block_sum) X(block_inclusive_scan) X(block_exclusive_scan)

/// The functions that look at other threads or at their writes. `block_first` is `block_reduce` with an operator that
/// keeps its left side, and so does not commute. `locked_add` is a plain sum, under a lock that is taken by spinning.
enum class Intrinsic : std::uint8_t {
#define FUZZ_ATOMIC_NAME(name) atomic_##name,
#define FUZZ_NAME(name) name,
    FUZZ_ATOMIC_UPDATES(FUZZ_ATOMIC_NAME) atomic_compare_exchange,
    atomic_load,
    atomic_store,
    locked_add,
    FUZZ_SHUFFLES(FUZZ_NAME) FUZZ_VOTES(FUZZ_NAME) FUZZ_SUMS(FUZZ_NAME) block_first,
#undef FUZZ_NAME
#undef FUZZ_ATOMIC_NAME
};

/// The most `$break`s and `$continue`s in a program. Each needs a place of its own in the source.
inline constexpr int jump_limit = 8;

struct Statement {
    enum class Kind : std::uint8_t {
        // These declare variable `number`, of `type`.
        let,        ///< (value); never assigned to.
        declare,    ///< () or (value).
        atomic,     ///< (element, values), then any lock; from `atomic_store` on it declares nothing.
        collective, ///< (value) or (value, lane).
        call,       ///< (the value that `body` returns at its end).
        range,      ///< (begin, end, step), for `body` only.
        repeat,     ///< (condition), for the condition and `body` only: an `int` that counts from 0.

        local,      ///< Declares window `number`.
        assign,     ///< (variable, element or a member of one; value).
        branch,     ///< (condition).
        break_loop, ///< `number` is below jump_limit.
        continue_loop,
        return_early, ///< (value).
        exit,
        sync_threads,
        sync_warp,
        fence,
    };

    Kind kind = Kind::fence;
    std::vector<Expression> values{};
    int number = 0;
    Type type = Type::i32;
    Intrinsic intrinsic{};
    std::vector<Statement> body{}, otherwise{};
};

using Block = std::vector<Statement>;

/// How a program is differentiated as it runs.
enum class Derivative : std::uint8_t {
    none,
    jvp,      ///< The body is the function of a `jvp`.
    gradient, ///< The last statement assigns the `gradient` of its value, and the others are part of the function.
    tape,     ///< The launches are recorded on a GradientTape.
};

struct Program {
    std::string name;
    int rank = 1;                                 ///< Of the extent, or 0 for a Grid.
    std::array<std::int64_t, 3> size{1, 1, 1};    ///< The extent, or the blocks.
    std::array<std::int64_t, 3> threads{1, 1, 1}; ///< In a block.
    Math math = Math::strict;
    bool bounds_check = true;
    bool strays = false;    ///< Its indices may be anything.
    bool is_smooth = false; ///< It computes in `double`, to be differentiated.
    Derivative derivative = Derivative::none;
    std::uint64_t schedule = 0;                  ///< Which of the legal ones its kernel gets, counted round their list.
    bool is_kernel = false;                      ///< It is a Kernel, and not the body of a `launch`.
    int calls = 1;                               ///< How often it is launched in a row.
    int replays = 0;                             ///< If any, those launches are recorded in a Graph.
    std::array<std::vector<Bytes>, 2> arguments; ///< Of a Kernel, in its even and its odd calls: one of each type.
    std::vector<Storage> storages;
    std::vector<Window> windows;
    int variable_count = 0;
    Block body;

    std::int64_t block_threads() const { return threads[0] * threads[1] * threads[2]; }
    std::int64_t items() const { return size[0] * size[1] * size[2] * block_threads(); }
    /// Whether its tape treats it as it would a great many items, and whether as on a device with warps.
    bool is_crowded() const { return is_smooth && schedule / 64 % 2 == 1; }
    bool has_warps() const { return schedule / 128 % 2 == 1; }
    const Bytes& argument(int call, Type type) const { return arguments[call % 2][std::size_t(type)]; }
};

/// What each Storage holds after a run; empty unless it is global and used.
using Contents = std::vector<Bytes>;

/// The same seed gives the same program with every compiler. It has no race, stays in bounds and ends.
Program generate(std::uint64_t seed, bool is_smooth = false);

/// As `generate`, but the program is about indices, and may well go out of bounds.
Program generate_stray(std::uint64_t seed);

/// Calls `f` with every expression, each after its operands.
void each_expression(Program& program, const std::function<void(Expression&)>& f);

/// The same program with other values for its constants, tables and extents, and the next schedule.
Program with_other_constants(Program program);

/// For each window, whether the program names it.
std::vector<bool> used_windows(const Program& program);

/// For each storage, whether it is global and the program names it.
std::vector<bool> used_arrays(const Program& program);

/// How a Kernel gets the program's arrays.
struct Passed {
    /// The windows that are cut on the host, or -1: a line of `int`s, one of `float`s, and a matrix of each.
    std::array<int, 4> windows{-1, -1, -1, -1};
    /// The storages that the other windows are cut from, which arrive as bytes.
    std::vector<int> storages{};
};

/// Nothing, unless it is a Kernel.
Passed passed_arrays(const Program& program);

struct Evaluation {
    Contents contents;
    /// False if Math::fast allows other results, apart from the sign of a zero.
    bool is_the_only_one = true;
    /// Of a smooth program: for each element of `contents` that has a `double`.
    std::vector<std::vector<Change>> changes{};
    bool is_exact = true; ///< No device may round otherwise.
};

/// Runs the program on plain C++ numbers. Throws Invalid. Rounding has the meaning of `nudge`.
Evaluation evaluate(const Program& program, int nudge = 0);

struct Outcome {
    Contents contents;
    std::string reports{};                        ///< The KernelErrors of a program that strays.
    std::vector<std::vector<double>> gradients{}; ///< From a tape, for each storage that is a used input.
};

/// Runs the program on a device, through the public language.
Outcome run_on(const std::string& device, const Program& program);

/// As C++.
std::string print(const Program& program);
std::string print(Number value);

/// A program that still `fails`, and from which no one step of simplifying leads to another that does.
Program shrink(Program program, const std::function<bool(const Program&)>& fails);

} // namespace fuzz
