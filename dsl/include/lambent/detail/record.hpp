#pragma once

// The compiled core of tracing. Every call here throws TraceError unless this thread is tracing a kernel.

#include <lambent/detail/op.hpp>
#include <lambent/half.hpp>

#include <cstddef>
#include <cstdint>

namespace lambent::detail {

/// A line of the user's program. No braces make one, so that no argument of the user's is ever taken for it.
struct Location {
    struct At {
        explicit At() = default;
    };

    constexpr Location(At /*unused*/, const char* file_name, std::int64_t line_number)
        : file(file_name), line(line_number) {}

    const char* file;
    std::int64_t line;
};

/// As a defaulted argument, the caller's line.
constexpr Location here(const char* file = __builtin_FILE(), std::int64_t line = __builtin_LINE()) {
    return {Location::At(), file, line};
}

/// For a call that cannot know its line.
constexpr Location nowhere() { return here(nullptr, 0); }

/// The type of a traced number.
struct Scalar {
    Type type = Type::none;
    Format format = Format::plain;

    friend constexpr bool operator==(Scalar, Scalar) = default;
};

/// A variable or an element of memory: the step that declared it, and the trace that the step belongs to.
struct Place {
    std::uint32_t step = 0;
    std::uint32_t trace = 0;
};

/// Where an operand comes from. Host numbers may become parameters, the named ones before the literals; a fixed one is
/// always compiled in, and a varying one never.
enum class Origin : std::uint8_t { place, named, literal, fixed, varying };

struct Operand {
    std::uint64_t bits = 0; ///< The number, or the Place.
    Scalar type{};
    Origin origin = Origin::fixed;
    bool expires = false; ///< A Var that is a temporary. A sum fuses with no other product.
};

/// Steps recorded from now on belong to this line.
void locate(Location location);

/// A new variable, with `value` converted to its type.
Place declare(Scalar type, Operand value);
/// A new variable, with the value of a host number that is compiled in.
Place declare_from(Scalar type, const void* number);
/// As `declare`, by the constructor of a Var on that line.
Place declare_at(Location location, Scalar type, Operand value);
void assign(Place target, Operand value);

/// Tells a Kernel that is being traced where a host number came from. Elsewhere it does nothing.
void note_host_read(const volatile void* first, std::size_t bytes);
/// Takes that back for the captures of the Kernel itself, which its copies outlive.
void forget_host_reads(const void* first, std::size_t bytes);

/// An operation on operands converted to `type`. The result has that type too, or is a boolean for a comparison. The
/// condition of a `select` is converted to a boolean instead, and the operand of a `bit_cast` not at all.
Place compute(Op op, Scalar type, Operand a);
Place compute(Op op, Scalar type, Operand a, Operand b);
Place compute(Op op, Scalar type, Operand a, Operand b, Operand c);

/// The place `index` among `count` places of one type, chosen when the kernel runs.
Place pick(Operand index, const Place* places, std::size_t count);

/// Room for the Var that a reference to an element refers to. It lasts until the trace ends.
void* allocate_reference(std::size_t bytes);

/// Sets bytes to zero, where the compiler cannot drop it for a constructor that follows.
void clear_bytes(void* first, std::size_t bytes);

/// While it lives, Lambent's own code is recording: its numbers are fixed, and its steps belong to the user's line.
class LibraryScope {
public:
    LibraryScope();
    explicit LibraryScope(Location location);
    ~LibraryScope();
    LibraryScope(const LibraryScope&) = delete;
    LibraryScope& operator=(const LibraryScope&) = delete;
};

/// Inside a LibraryScope, a call back into the user's code.
class UserScope {
public:
    UserScope();
    ~UserScope();
    UserScope(const UserScope&) = delete;
    UserScope& operator=(const UserScope&) = delete;

private:
    int library_depth_;
    std::uint32_t site_;
};

} // namespace lambent::detail
