#pragma once

// What tracing leaves behind. A launch is traced at every call and compiled at few, so a tape is only a cheap list of
// what the body did, with variables and without conversions. `build` turns it into the IR.

#include "jit/src/source.hpp"

#include <lambent/detail/record.hpp>

#include <optional>
#include <string_view>

namespace lambent::dsl {

using detail::Location;
using detail::Op;
using detail::Scalar;
using detail::Type;

/// A position in a tape. Each step that gives a number also declares a variable, which has its position.
using StepId = std::uint32_t;

inline constexpr StepId zero_step = 0; ///< The i64 constant 0.
inline constexpr StepId one_step = 1;  ///< The i64 constant 1.

/// The most steps that one kernel may record.
inline constexpr std::size_t step_limit = std::size_t{1} << 21;

inline constexpr Scalar bool_scalar{Type::boolean};
inline constexpr Scalar int_scalar{Type::i32};
inline constexpr Scalar index_scalar{Type::i64};

/// No access claims more alignment than this, and every buffer but a global one has it.
inline constexpr std::uint32_t full_alignment = 16;

enum class Kind : std::uint8_t {
    nothing,
    constant,     ///< immediate: the bits
    number,       ///< immediate: index into Tape::numbers
    copy,         ///< (value)
    compute,      ///< `op` on its operands, converted to `type`
    intrinsic,    ///< `op` on its operands as they are, with the immediate
    block_size,   ///< immediate: axis
    assign,       ///< (place, value)
    atomic,       ///< `op` on (place, values...)
    item,         ///< (place): one of a list, which stands directly before the step that takes it
    pick,         ///< (index); immediate: how many items it picks from
    array,        ///< immediate: which array; operands: its rank, and the bytes of an element
    extent,       ///< (array); immediate: axis
    stride,       ///< likewise
    misalignment, ///< (array): its address modulo full_alignment
    scratch,      ///< immediate: bytes; operands: whether it is zeroed, and the alignment of an element
    table,        ///< immediate: index into Tape::tables
    choice,       ///< (selector, source, source, misalignment); the selector is the chosen buffer's step
    address,      ///< (source, offset); then the offset's unit and the alignment; immediate: further bytes
    report,       ///< operands: where its text starts, its length, how many items it has, and a Message::Kind
    tile_access,  ///< `op` on (address, rows, columns, value); the last only for a store
    control,      ///< `op` is one of the IR's control operations, but never a feed or a phi
};

/// Something particular to one step.
enum class Mark : std::uint16_t {
    none,
    read_only,     ///< A copy that is the counter of a `range`.
    selector,      ///< A constant that is the step of a buffer.
    no_overflow,   ///< A sum that cannot wrap.
    left,          ///< A block that something leaves. Any other is not built.
    when_checking, ///< An `if` that is built only where bounds are checked.
    users_if,      ///< An `$if` of the user's own.
    temporary,     ///< A variable whose one use was as a temporary.
    held,          ///< A variable with any other use.
    same_argument, ///< An item of a report that is not the first number of its argument.
};

struct Step {
    Kind kind = Kind::nothing;
    Op op = Op::constant;
    Scalar type{};
    Mark mark = Mark::none;
    std::uint16_t space = 0; ///< Of a source of elements: a jit::Space.
    std::array<StepId, 4> operands{};
    std::uint64_t immediate = 0;
    std::uint32_t site = 0;
    std::uint32_t block = 0; ///< Its variable is in scope until this block ends.
};
static_assert(std::has_unique_object_representations_v<Step>, "steps are hashed as bytes");

/// The type of a step's variable.
constexpr Scalar result_of(const Step& step) {
    return step.kind == Kind::compute && jit::info(step.op).typing == jit::Typing::compare ? bool_scalar : step.type;
}

/// The address space of an array, scratch, table or choice.
constexpr jit::Space space_of(const Step& source) { return static_cast<jit::Space>(source.space); }

/// One use of a host number, or the hash of a `constant` table.
struct HostNumber {
    std::uint64_t bits = 0;
    StepId step = 0;
    detail::Origin origin = detail::Origin::literal;
};

/// The copy that `constant` made.
struct Table {
    const void* elements = nullptr; ///< The user's, only to know it again.
    std::uint64_t hash = 0;
    std::size_t first = 0; ///< In Tape::table_bytes.
    std::size_t size = 0;
    StepId step = 0;
    std::optional<std::size_t> number{}; ///< Which of Tape::numbers is its hash, unless it is always compiled in.
};

/// An index or a Kernel's number whose parameter has a type that cannot hold all its values.
struct Conversion {
    StepId argument = 0;
    Scalar to{};
};

struct Tape {
    int rank = 0; ///< Of the extent, or 0 for a Grid.
    std::vector<Step> steps;
    std::vector<Location> sites; ///< Site 0 is the launch. A line may stand here many times.
    std::string text;            ///< Of reports.
    std::vector<HostNumber> numbers;
    std::vector<Table> tables;
    std::string table_bytes;
    std::vector<Conversion> conversions;
    std::uint32_t array_count = 0;
    bool has_fine_units = false; ///< Some offset counts in less than its array's elements.
    bool has_blocks = false;     ///< The user's own code has branches or loops.
    bool copies_bytes = false;   ///< As in jit::Source.
};

using Hash = std::array<std::uint64_t, 2>;

/// A hash of all but the host numbers' values, and of `extra`. It holds only within this process.
Hash shape_of(const Tape& tape, std::string_view name, std::uint64_t extra);

/// For each array, whether the kernel may write to it.
std::vector<bool> written_arrays(const Tape& tape);

/// The sites of a tape, with each line once.
struct Lines {
    std::vector<jit::Site> distinct;    ///< In the order in which the trace met them.
    std::vector<std::uint32_t> numbers; ///< For each of Tape::sites, its place among those.
};

Lines lines_of(const Tape& tape);

/// Both are the same in every process.
std::uint64_t hash_bytes(std::string_view bytes);
Hash wide_hash(std::string_view bytes);

/// "blur.cpp:31"
std::string describe(Location location);

/// Throws TraceError if this thread is tracing a kernel, where the host's `operation`, such as "to_vector()", cannot
/// run.
void require_host(std::string_view operation);

} // namespace lambent::dsl
