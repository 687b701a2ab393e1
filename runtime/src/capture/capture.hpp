#pragma once

// One launch, with all that it takes to run it again. docs/debugging.md has the format of its file; raise
// format_version with any change to that, or to what the IR's text means before jit::lower.

#include "dsl/src/build.hpp"

#include <lambent/error.hpp>
#include <lambent/launch.hpp>

#include <iosfwd>

namespace lambent::capture {

inline constexpr std::int64_t format_version = 1;

/// Each memory starts at a multiple of this, so an array's offset gives its alignment.
inline constexpr std::int64_t memory_alignment = 64;

/// A number within an element, which the kernel reads or writes.
struct Field {
    std::int64_t offset = 0;
    detail::Scalar type{};
};

/// One of the launch's arrays. Those that overlap lie in one memory.
struct View {
    std::size_t memory = 0;
    detail::Layout layout{};
    std::vector<Field> fields{}; ///< In order, and apart.
};

using Memories = std::vector<std::string>;

struct Capture {
    std::string build;  ///< Of the Lambent that wrote it.
    std::string device; ///< Its name and model.
    jit::Source source;
    jit::Kernel kernel;                 ///< As traced, with its bounds checks still to be made.
    std::vector<jit::Binding> bindings; ///< For each of its parameters.
    std::array<std::int64_t, jit::max_rank> size{};
    std::vector<std::uint64_t> numbers;
    std::vector<View> arrays;
    Memories memories; ///< From before the launch.

    detail::Domain domain() const { return {kernel.rank, size, {kernel.block[0], kernel.block[1], kernel.block[2]}}; }
};

/// The kernel as dsl::build would give it.
dsl::Built traced(const Capture& capture);

/// Bytes are no capture that this release can run.
class Unreadable : public Error {
public:
    explicit Unreadable(const std::string& why) : Error("a capture cannot be read: " + why), problem(why) {}
    std::string problem;
};

/// An error's message without the "lambent: " before it.
inline std::string problem_of(const Error& error) { return error.what() + std::string_view("lambent: ").size(); }

void write(std::ostream& file, const Capture& capture);

/// What `write` was given, from a file of that many bytes. It has been verified. Throws Unreadable.
Capture read(std::istream& file, std::int64_t bytes);

/// Throws Unreadable unless the IR is well formed, and every part fits the others and memories of these sizes.
void verify(const Capture& capture, std::span<const std::int64_t> memory_bytes);

} // namespace lambent::capture
