#include "tools/src/repl_keyboard.hpp"

#include "support/src/settings.hpp"

#include <editline/readline.h>

#include <clocale>
#include <iostream>
#include <memory>
#include <unistd.h>

namespace lambent::tools {
namespace {

namespace fs = std::filesystem;

constexpr int most_remembered = 1000;

/// Empty for a user with no home.
fs::path history_file() {
    const fs::path state = support::setting("XDG_STATE_HOME"), home = support::setting("HOME");
    if (state.is_absolute()) return state / "lambent/history";
    return home.empty() ? home : home / ".local/state/lambent/history";
}

} // namespace

Keyboard::Keyboard() : is_terminal_(isatty(STDIN_FILENO) != 0) {
    if (!is_terminal_) return;
    std::setlocale(LC_CTYPE, "");
    rl_readline_name = "lambent";
    rl_initialize();
    rl_bind_key('\t', rl_insert); // Pasted code has tabs, which are no call to complete a file's name.
    stifle_history(most_remembered);
    history_ = history_file();
    if (history_.empty()) return;
    std::error_code is_read_only;
    fs::create_directories(history_.parent_path(), is_read_only);
    read_history(history_.c_str());
}

std::optional<std::string> Keyboard::read(const char* prompt) const {
    if (!is_terminal_) {
        std::string line;
        return std::getline(std::cin, line) ? std::optional(line) : std::nullopt;
    }
    const std::unique_ptr<char, void (*)(void*)> line(readline(prompt), std::free);
    if (line == nullptr) return std::nullopt;
    if (*line != '\0') add_history(line.get());
    if (!history_.empty()) write_history(history_.c_str());
    return line.get();
}

} // namespace lambent::tools
