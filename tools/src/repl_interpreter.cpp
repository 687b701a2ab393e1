#include "tools/src/repl_interpreter.hpp"

#include "support/src/settings.hpp"
#include "tools/src/output.hpp"
#include "tools/src/statements.hpp"

#include <lambent/error.hpp>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/core.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/Support/Regex.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstring>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>
#include <utility>

namespace lambent::tools {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

std::string find_interpreter() {
    if (std::string chosen = support::setting("LAMBENT_CLANG_REPL"); !chosen.empty())
        return chosen.starts_with("~/") ? support::path_setting("LAMBENT_CLANG_REPL") : chosen;
    std::vector<std::string> names;
    for (int version = 30; version >= 19; --version) names.push_back(fmt::format("clang-repl-{}", version));
    names.emplace_back("clang-repl");
    if (const auto program = find_program(names)) return *program;
    throw Error("repl needs clang-repl. Set LAMBENT_CLANG_REPL, or on Debian or Ubuntu: apt install clang-tools-22");
}

/// The messages of the compiler and the linker, less what they say about the code that surrounds an input.
std::string tidy(const std::string& messages, const fs::path& folder) {
    const llvm::Regex noise("^In file included from |^(error: )?(Parsing failed|Failed to materialize symbols)|"
                            "^fatal error: too many errors");
    const llvm::Regex unlinked("Symbols not found: [[] (.*) []]");
    const llvm::Regex wrapper("lambent_input_[0-9]+::(lambent_own::)?");
    std::string tidied;
    int lines_left = -1; // Of a message whose rest is dropped.
    for (llvm::StringRef line : llvm::split(messages, '\n')) {
        if (line.contains("error: ") || line.contains("warning: ")) lines_left = -1;
        // A name that only its namespace has is from an input that failed.
        if (const auto [claim, hint] = line.split("; did you mean 'lambent_input_"); !hint.empty()) {
            line = claim;
            lines_left = 3;
        }
        if (lines_left == 0) continue;
        lines_left -= int{lines_left > 0};
        if (llvm::SmallVector<llvm::StringRef> parts; unlinked.match(line, &parts)) {
            for (const llvm::StringRef symbol : llvm::split(parts[1], ", "))
                tidied += "error: " + llvm::demangle(symbol) + " is declared, but is defined nowhere\n";
        } else if (!line.empty() && !noise.match(line)) {
            tidied += line.str() + '\n';
        }
    }
    while (wrapper.match(tidied)) tidied = wrapper.sub("", tidied);
    return boost::replace_all_copy(tidied, folder.string() + '/', "");
}

} // namespace

SocketPair::SocketPair() {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
        throw Error(std::string("cannot make a socket for clang-repl: ") + std::strerror(errno));
    }
    ours = ends[0];
    theirs = ends[1];
}

SocketPair::~SocketPair() {
    close(ours);
    if (theirs >= 0) close(theirs);
}

Interpreter::Interpreter(const Installation& installation, fs::path folder, bool is_interactive)
    : folder_(std::move(folder)), is_interactive_(is_interactive) {
    constexpr int channel = 3; // As in repl.hpp.
    Command command{.words = {find_interpreter()},
                    .descriptors = {{socket_.theirs, STDIN_FILENO}, {socket_.theirs, channel}},
                    .hears_terminal = false};
    std::vector<std::string> flags{"-std=c++20",
                                   "-ffp-contract=off",
                                   "-ferror-limit=3",
                                   "-fshow-overloads=best",
                                   "-Werror=return-type",
                                   "-Werror=static-self-init",
                                   "-Wno-dangling-else",
                                   "-Wno-undefined-inline",
                                   "-Wno-unused-value",
                                   "-Wno-unused-result",
                                   "-I" + installation.headers.string(),
                                   "-I" + installation.data.string(),
                                   "-I" + folder_.string(),
                                   "-iquote" + fs::current_path().string()};
    for (const std::string& flag : words_of_setting("CXXFLAGS")) flags.push_back(flag);
    for (const std::string& flag : flags) command.words.push_back("--Xcc=" + flag);
    process_.emplace(command);
    close(std::exchange(socket_.theirs, -1));
    // Nothing could report if repl.hpp did not compile, so the first report comes from a declaration of its own.
    const std::string start = "%lib " + installation.library.string() + R"(
extern "C" long write(int, const void*, unsigned long);
bool lambent_repl_is_loaded = false;
#include <repl.hpp>
lambent_repl::start(); lambent_repl_is_loaded = true;
write(3, lambent_repl_is_loaded ? "+" : "-", 1);
)";
    try {
        is_loaded_ = exchange(start) == Outcome::succeeded;
    } catch (const Ended& ended) {
        if (!ended.status) throw;
    }
    if (!is_loaded_) throw Error(safe(command.words[0]) + " could not load Lambent");
}

Interpreter::Rehearsal Interpreter::rehearse(const std::string& code) {
    const fs::path lines = folder_ / "rehearsal", messages = folder_ / "messages";
    write_file(lines, stage(code));
    write_file(messages, "");
    const Outcome outcome =
        exchange(fmt::format("lambent_repl_rehearse({}, {});\n", literal(lines.string()), literal(messages.string())));
    if (is_interrupted_) return {Outcome::failed, ""};
    const std::string said = tidy(read_file(messages), folder_);
    return {outcome, outcome == Outcome::failed && said.empty() ? "error: clang-repl cannot compile that\n" : said};
}

Interpreter::Outcome Interpreter::run(const std::string& code) {
    return exchange("lambent_repl_prepare();\n" + stage(code) + "lambent_repl_report();\n");
}

void Interpreter::mute(bool is_silent) { exchange(fmt::format("lambent_repl_mute_all({:d});\n", is_silent)); }

bool Interpreter::take_interrupt() {
    if (!std::exchange(is_interrupted_, false)) return false;
    exchange("lambent_repl_forget_interrupt();\n");
    return true;
}

// clang remembers each file that it has read, so each has a new name.
std::string Interpreter::stage(const std::string& code) {
    const std::string name = fmt::format("lambent_staged_{}", ++staged_);
    write_file(folder_ / name,
               fmt::format("[[gnu::constructor(101)]] void {}() {{ lambent_repl_begin(); }}\n{}\n", name, code));
    return fmt::format("#include <{}>\n", name);
}

Interpreter::Outcome Interpreter::exchange(const std::string& lines) {
    char outcome = 0;
    if (send(socket_.ours, lines.data(), lines.size(), MSG_NOSIGNAL) == std::ssize(lines)) await_answer();
    if (recv(socket_.ours, &outcome, 1, MSG_DONTWAIT) != 1) throw Ended{process_->wait()};
    return outcome == '+' ? Outcome::succeeded : Outcome::failed;
}

void Interpreter::await_answer() {
    std::optional<std::chrono::steady_clock::time_point> interrupted;
    bool has_offered = false;
    for (pollfd answer{socket_.ours, POLLIN, 0}; poll(&answer, 1, 50) <= 0 && !process_->poll();) {
        if (stop_signal() != 0) {
            if (stop_signal() != SIGINT || !is_interactive_ || has_offered) throw Ended{};
            forget_stop_signal();
            fmt::print(stderr, "\n");
            is_interrupted_ = is_loaded_; // Before that it has no handler.
            if (is_interrupted_) process_->send(SIGINT);
            if (!interrupted) interrupted = std::chrono::steady_clock::now();
        }
        if (interrupted && !has_offered && std::chrono::steady_clock::now() > *interrupted + 1s) {
            support::tell("waiting for a kernel or a call to end; Ctrl-C again restarts clang-repl");
            has_offered = true;
        }
    }
}

} // namespace lambent::tools
