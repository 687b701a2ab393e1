#pragma once

// What is typed at the repl, made fit for clang-repl. That takes one line at a time, never returns from one with an
// open brace, and dies of any exception.

#include <cstdint>
#include <string>
#include <string_view>

namespace lambent::tools {

struct Input {
    enum class State : std::uint8_t { complete, unfinished, mismatched };

    State state = State::complete;
    std::string line{}; ///< All of it on one line, without comments.
    bool has_several = false; ///< Statements.
};

/// Reads the lines that have been typed so far, each with its line break.
Input scan(std::string_view typed);

/// The line for clang-repl that runs a complete input, shows its value if it has one, and then reports success.
std::string instrument(const Input& input);

} // namespace lambent::tools
