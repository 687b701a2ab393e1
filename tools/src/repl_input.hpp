#pragma once

// What is typed at the repl, made fit for clang-repl. That takes one line at a time, never returns from one with an
// open brace, and dies of any exception.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace lambent::tools {

struct Input {
    enum class State : std::uint8_t { complete, unfinished, mismatched };

    State state = State::complete;
    std::vector<std::string> statements{}; ///< Each on one line, without comments.
};

/// Reads the lines that have been typed so far, each with its line break.
Input scan(std::string_view typed);

/// The code for clang-repl that runs a statement, shows its value if it has one, and then notes its success. No two
/// statements of a session have the same number.
std::string instrument(const std::string& statement, int number);

} // namespace lambent::tools
