#pragma once

// The IR: typed SSA in one flat array, where a value is the position of the instruction that makes it.
//
// Regions. `begin_if` [`begin_else`] `end`, `begin_loop` `end` and `begin_block` `end` nest. A value is visible from
// its instruction to the end of the innermost region (or arm) that holds it. `leave` and `exit` stand last in theirs.
//
// Merges. A value gets out of a region, or round a loop, only through a slot. Each slot has one `phi`, in the run of
// phis directly after a `begin_loop` or an `end`, and one `feed` on each edge into that point: in the run of feeds
// directly before the `begin_loop`, `begin_else`, `end` or `leave`. An `if` with phis therefore has an else arm.
// An emitter can treat a slot as a variable that `feed` writes and `phi` reads.
//
// Several results. An operation whose Typing is `several` gives no value of its own. Its type is that of each result,
// and a `result` picks one. So a pass that knows nothing of it still moves, merges and drops it rightly.

#include <lambent/detail/op.hpp>
#include <lambent/math_mode.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace lambent::jit {

using detail::max_rank;
using detail::Op;
using detail::Type;

using Value = std::uint32_t;
inline constexpr Value no_value = std::numeric_limits<Value>::max();

inline constexpr int warp_size = 32;

/// The immediate of a `begin_loop` that nothing is to unroll: it has been, or it seldom runs.
inline constexpr std::uint64_t keep_rolled = 1;

/// The immediate of a `begin_loop` that may be dropped if nothing needs it. Only differentiation makes and sees those.
inline constexpr std::uint64_t sure_to_end = 2;

/// The immediate of the `vary` that opens a derivative, and of the `slope` or `slope_by` that closes it. They nest.
inline constexpr std::uint64_t bounds_derivative = 1;

/// The immediate of a `begin_if` whose first arm runs only when something is wrong, or may be.
inline constexpr std::uint64_t rarely = 1;

/// The immediate of a `subscript` that Lambent's own code has made. Only the `check` device checks those.
inline constexpr std::uint64_t own_subscript = 1;
/// Another bit of it: passes have rewritten the index, so arithmetic that the user let wrap may now form it directly.
inline constexpr std::uint64_t derived_subscript = 2;

/// What "small" means for an extent or an index: well inside 32 bits, with room for guards and constant offsets.
inline constexpr std::int64_t small_limit = (std::int64_t{1} << 31) - (std::int64_t{1} << 24);

/// How an operation is typed. Arithmetic exists only at 32 and 64 bits, as in C++.
enum class Typing : std::uint8_t {
    number,  ///< Operands and result share one 32- or 64-bit type.
    integer, ///< Likewise, an integer one.
    bits,    ///< Likewise, or boolean.
    real,    ///< Likewise, f32 or f64, and the result is exact or correctly rounded.
    inexact, ///< As `real`, but each device has its own last bits, so only `Math::fast` may fold or rewrite it.
    compare, ///< Two operands as for `number`, and a boolean result.
    memory,  ///< An i32 or i64 index, then values of the type accessed, never boolean. Stores have no result.
    shuffle, ///< A 32- or 64-bit value and an i32; the result has the value's type.
    several, ///< As `integer`, but only a `result` may use it.
    special, ///< As its row says.
};

/// What an operation does besides giving a value.
enum class Effect : std::uint8_t {
    none,    ///< May be dropped, merged or moved.
    reads,   ///< May be dropped, but not run where it would not have been.
    writes,  ///< Stays, in order.
    syncs,   ///< Stays, and no access to shared or global memory crosses it.
    gathers, ///< Looks at other threads: may be dropped, but stays in its region.
    control, ///< Part of the structure.
};

struct OpInfo {
    std::string_view name;
    int operand_count;
    Typing typing;
    Effect effect;
};

inline constexpr std::array op_table{
#define LAMBENT_OP_ROW(name, operands, typing, effect) OpInfo{#name, operands, Typing::typing, Effect::effect},
    LAMBENT_DETAIL_OPS(LAMBENT_OP_ROW)
#undef LAMBENT_OP_ROW
};

constexpr const OpInfo& info(Op op) { return op_table[static_cast<std::size_t>(op)]; }

struct TypeInfo {
    std::string_view name;
    int bytes;
};

inline constexpr std::array<TypeInfo, 12> type_table{{{"none", 0},
                                                      {"bool", 1},
                                                      {"i8", 1},
                                                      {"u8", 1},
                                                      {"i16", 2},
                                                      {"u16", 2},
                                                      {"i32", 4},
                                                      {"u32", 4},
                                                      {"i64", 8},
                                                      {"u64", 8},
                                                      {"f32", 4},
                                                      {"f64", 8}}};

constexpr std::string_view name_of(Type type) { return type_table[static_cast<std::size_t>(type)].name; }
constexpr int size_of(Type type) { return type_table[static_cast<std::size_t>(type)].bytes; }
constexpr bool is_real(Type type) { return type == Type::f32 || type == Type::f64; }
constexpr bool is_integer(Type type) { return type >= Type::i8 && type <= Type::u64; }
constexpr bool is_signed(Type type) {
    return type == Type::i8 || type == Type::i16 || type == Type::i32 || type == Type::i64;
}

/// `bits` cut to the width of `type`, which is how constants and parameters are held.
constexpr std::uint64_t truncate(Type type, std::uint64_t bits) {
    const int width = type == Type::boolean ? 1 : 8 * size_of(type);
    return width == 64 ? bits : bits & ((std::uint64_t{1} << width) - 1);
}

/// The number that `bits` stand for in an integer type. A u64 past 2^63 comes out negative.
constexpr std::int64_t integer_value(Type type, std::uint64_t bits) {
    const int unused = is_signed(type) ? 64 - (8 * size_of(type)) : 0;
    return static_cast<std::int64_t>(bits << unused) >> unused;
}

/// Where a memory operation goes: the byte `index * scale + offset` of a buffer. The index is signed.
struct Access {
    std::uint32_t buffer = 0;
    std::uint32_t alignment = 1; ///< Of the address itself; at least the size of the type accessed.
    std::int64_t scale = 0;
    std::int64_t offset = 0;

    friend bool operator==(const Access&, const Access&) = default;
};

struct Instruction {
    Op op = Op::constant;
    Type type = Type::none; ///< Of the result.
    std::array<Value, 4> operands{no_value, no_value, no_value, no_value};
    std::uint64_t immediate = 0;
    Access access{};
    std::uint32_t site = 0;   ///< Index into Source::sites.
    bool no_overflow = false; ///< A signed sum, difference or product that is known, or allowed, not to wrap.

    std::span<Value> inputs() { return {operands.data(), static_cast<std::size_t>(info(op).operand_count)}; }
    std::span<const Value> inputs() const {
        return {operands.data(), static_cast<std::size_t>(info(op).operand_count)};
    }
};

/// A number that arrives with each launch: 32 or 64 bits, never boolean.
struct Parameter {
    Type type = Type::i64;
    std::uint32_t source = 0; ///< Which of the runtime's words it is. Passes keep it; back ends ignore it.
    // Launch facts, for integers.
    std::int64_t lowest = std::numeric_limits<std::int64_t>::min();
    std::int64_t highest = std::numeric_limits<std::int64_t>::max();
    std::uint32_t multiple_of = 1;
};

enum class Space : std::uint8_t { global, shared, local, constant };

/// Memory that a kernel can name. There are no pointer values: every access names its buffer.
struct Buffer {
    Space space = Space::global;
    std::uint32_t source = 0;    ///< Global: which of the runtime's arrays it is. As for Parameter::source.
    std::uint32_t alignment = 1; ///< Of its byte 0, which for a global buffer is the array's first element.
    std::int64_t bytes = 0;      ///< Not global: its size, for each block (shared) or thread (local).
    bool aliased = false;        ///< It overlaps another `aliased` buffer, and one of the two is written.
    bool small = false;          ///< Every valid index into it, as the accesses scale it, is within ±small_limit.
    bool internal = false;       ///< Lambent's own, such as the report buffer: nothing to check.
    std::string contents{};      ///< Constant: its bytes.
};

/// A kernel with its launch facts: everything that a back end compiles from.
struct Kernel {
    std::string name; ///< The user's own text, or empty. Generated code uses symbol_name().
    Math math = Math::standard;
    int rank = 0;                      ///< Of the extent, or 0 for a launch over a Grid.
    bool small_extent = false;         ///< There are at most small_limit items, or threads in the whole Grid.
    bool fills_device = false;         ///< There are so many that fewer threads would keep the device busy too.
    std::array<int, 3> block{1, 1, 1}; ///< Threads in a block of a Grid, x first.
    std::vector<Parameter> parameters;
    std::vector<Buffer> buffers;
    std::vector<Instruction> code;
    std::uint32_t slot_count = 0;

    bool is_grid() const { return rank == 0; }
    int block_threads() const { return block[0] * block[1] * block[2]; }
    const Instruction& operator[](Value value) const { return code[value]; }
};

/// A name for the kernel's entry point that is a plain identifier in every target language.
std::string symbol_name(const Kernel& kernel);

/// Whether any instruction is an `op`.
bool uses(const Kernel& kernel, Op op);

/// The type that a memory operation reads or writes.
inline Type accessed_type(const Kernel& kernel, const Instruction& access) {
    return access.type != Type::none ? access.type : kernel[access.inputs().back()].type;
}

constexpr bool is_atomic(Op op) { return info(op).typing == Typing::memory && op != Op::load && op != Op::store; }

constexpr bool is_tile_operation(Op op) { return op >= Op::tile_index && op <= Op::tile_product; }
constexpr bool is_tile_access(Op op) { return op == Op::tile_load || op == Op::tile_store; }

/// Whether it reads or writes the buffer of its `access`.
constexpr bool is_access(Op op) { return info(op).typing == Typing::memory || is_tile_access(op); }
constexpr bool writes_memory(Op op) {
    return op == Op::tile_store || (is_access(op) && info(op).effect == Effect::writes);
}
constexpr bool reads_memory(Op op) {
    return is_access(op) && op != Op::store && op != Op::atomic_store && op != Op::tile_store;
}

/// Whether the kernel has tile operations, which only the passes of tiles.hpp understand.
bool has_tiles(const Kernel& kernel);

constexpr bool is_check(Op op) { return op == Op::checked_index || op == Op::checked_place; }

/// Whether an atomic operation combines the old value with its operand, in a way for which order does not matter.
constexpr bool is_combining(Op op) { return op >= Op::atomic_add && op <= Op::atomic_xor; }

/// The operation with which it does.
constexpr Op combining_op(Op atomic) {
    constexpr std::array ops{Op::add, Op::min, Op::max, Op::bit_and, Op::bit_or, Op::bit_xor};
    return ops.at(static_cast<std::size_t>(atomic) - static_cast<std::size_t>(Op::atomic_add));
}

/// Whether the threads of a warp do it together.
constexpr bool is_warp_operation(Op op) { return op == Op::warp_barrier || info(op).effect == Effect::gathers; }

/// For each buffer, whether any instruction writes to it.
std::vector<bool> written_buffers(const Kernel& kernel);

/// The bytes that the buffers of one space take in their order, when each is aligned, and to at least 16.
std::int64_t bytes_in(const Kernel& kernel, Space space);

} // namespace lambent::jit
