#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace lambent::tools {

/// Lines from the standard input. On a terminal libedit edits them, and keeps their history between sessions.
class Keyboard {
public:
    Keyboard();

    bool is_terminal() const { return is_terminal_; }

    /// Nothing at the end of the input, or after a signal.
    std::optional<std::string> read(const char* prompt) const;

private:
    bool is_terminal_;
    std::filesystem::path history_;
};

} // namespace lambent::tools
