#pragma once

#include "jit/src/ir.hpp"
#include "support/src/text.hpp"

namespace lambent::jit {

/// A line of the user's program.
struct Site {
    std::string file;
    int line = 0;
};

/// What a `report` instruction says, given its values.
struct Message {
    enum class Kind : std::uint8_t { print, assertion, read_bounds, write_bounds };

    Kind kind = Kind::print;
    std::uint32_t site = 0;
    std::string text{};        ///< The format, or the claim that failed.
    std::vector<Type> types{}; ///< Of its values. For bounds: an index and an extent for each axis.
    std::vector<int> groups{}; ///< For a print: how many values each argument has.
};

/// What ties a kernel to the program that traced it. It stays out of binaries and keys, so that moving a line
/// recompiles nothing.
struct Source {
    std::string name;        ///< The user's name for the kernel, or empty.
    std::vector<Site> sites; ///< Site 0 is the launch itself.
    std::vector<Message> messages;
    /// It only moves raw bytes, as a strided copy does, so `check` lets it carry padding and unwritten memory along.
    bool copies_bytes = false;
};

/// "blur.cpp:31"
std::string describe(const Site& site);

/// `kernel "blur"`, or `the kernel launched at blur.cpp:28`.
std::string describe(const Source& source);

/// `in kernel "blur" at blur.cpp:31`, or `in a kernel at blur.cpp:31`.
std::string describe(const Source& source, std::uint32_t site);

/// "item (3, 4)" for the item with that row-major number.
std::string describe_item(std::span<const std::int64_t> extent, std::int64_t item);

/// "thread (0, 0) of block (0, 30)" for `block number * block size + thread number`, with x fastest in both.
std::string describe_thread(std::span<const std::int64_t, 3> blocks, std::span<const int, 3> block,
                            std::int64_t thread);

/// "(480, 640)", or "480" for a single number.
std::string describe_tuple(std::span<const std::int64_t> numbers);

} // namespace lambent::jit
