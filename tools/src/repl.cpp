// `lambent repl`: reads inputs, and has clang-repl run them.

#include "support/src/settings.hpp"
#include "tools/src/commands.hpp"
#include "tools/src/installation.hpp"
#include "tools/src/output.hpp"
#include "tools/src/process.hpp"
#include "tools/src/repl_input.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <csignal>
#include <cstring>
#include <dlfcn.h>
#include <iostream>
#include <memory>
#include <sys/socket.h>
#include <unistd.h>
#include <utility>

namespace lambent::tools {
namespace {

/// Lines from the standard input, with editing and history on a terminal.
class Keyboard {
public:
    Keyboard() {
        // clang-repl itself needs this library, so it is there without being a dependency of Lambent's.
        void* const editor = is_terminal_ ? dlopen("libedit.so.2", RTLD_NOW) : nullptr;
        if (editor == nullptr) return;
        std::setlocale(LC_CTYPE, "");
        edit_ = reinterpret_cast<decltype(edit_)>(dlsym(editor, "readline"));
        remember_ = reinterpret_cast<decltype(remember_)>(dlsym(editor, "add_history"));
    }

    bool is_terminal() const { return is_terminal_; }

    /// Nothing at the end of the input, or after a signal.
    std::optional<std::string> read(const char* prompt) const {
        if (edit_ != nullptr && remember_ != nullptr) {
            const std::unique_ptr<char, void (*)(void*)> edited(edit_(prompt), std::free);
            if (edited == nullptr) return std::nullopt;
            if (*edited != '\0') remember_(edited.get());
            return edited.get();
        }
        if (is_terminal_) std::cout << prompt << std::flush;
        std::cin.clear();
        std::clearerr(stdin);
        std::string line;
        return std::getline(std::cin, line) ? std::optional(line) : std::nullopt;
    }

private:
    bool is_terminal_ = isatty(STDIN_FILENO) != 0;
    char* (*edit_)(const char*) = nullptr;
    int (*remember_)(const char*) = nullptr;
};

std::string find_interpreter() {
    if (std::string chosen = support::setting("LAMBENT_CLANG_REPL"); !chosen.empty())
        return chosen.starts_with("~/") ? support::path_setting("LAMBENT_CLANG_REPL") : chosen;
    std::vector<std::string> names;
    for (int version = 30; version >= 19; --version) names.push_back(fmt::format("clang-repl-{}", version));
    names.emplace_back("clang-repl");
    if (const auto program = find_program(names)) return *program;
    throw Error("repl needs clang-repl. Set LAMBENT_CLANG_REPL, or on Debian or Ubuntu: apt install clang-tools-22");
}

struct SocketPair {
    SocketPair() {
        std::array<int, 2> ends{};
        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
            throw Error(std::string("cannot make a socket for clang-repl: ") + std::strerror(errno));
        }
        ours = ends[0];
        theirs = ends[1];
    }
    ~SocketPair() {
        close(ours);
        if (theirs >= 0) close(theirs);
    }
    SocketPair(const SocketPair&) = delete;
    SocketPair& operator=(const SocketPair&) = delete;

    int ours, theirs;
};

/// One run of clang-repl, with Lambent loaded. One socket is its standard input and carries its reports.
class Interpreter {
public:
    enum class Outcome : std::uint8_t { succeeded, failed, ended };

    explicit Interpreter(const Installation& installation) {
        constexpr int channel = 3; // As in repl.hpp.
        Command command{.words = {find_interpreter()},
                        .descriptors = {{socket_.theirs, STDIN_FILENO}, {socket_.theirs, channel}},
                        .hears_terminal = false};
        std::vector<std::string> flags{"-std=c++20",
                                       "-ffp-contract=off",
                                       "-Wno-unused-value",
                                       "-Wno-unused-result",
                                       "-I" + installation.headers.string(),
                                       "-I" + installation.data.string()};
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
        if (exchange(start) != Outcome::succeeded) throw Error(safe(command.words[0]) + " could not load Lambent");
    }

    Outcome run(const std::string& code) const { return exchange(code + "\nlambent_repl::report();\n"); }

    /// After it has ended of itself.
    int status() { return process_->wait(); }

private:
    Outcome exchange(const std::string& lines) const {
        char outcome = 0;
        if (send(socket_.ours, lines.data(), lines.size(), MSG_NOSIGNAL) != std::ssize(lines)) return Outcome::ended;
        if (recv(socket_.ours, &outcome, 1, 0) != 1) return Outcome::ended;
        return outcome == '+' ? Outcome::succeeded : Outcome::failed;
    }

    SocketPair socket_;
    std::optional<Process> process_;
};

class Session {
public:
    int run() {
        if (keyboard_.is_terminal()) {
            fmt::print("C++20 with Lambent. An expression without a semicolon shows its value; Ctrl-D ends it. Try:\n"
                       "  Array<int> a(8);\n  launch(a.size(), [&](Index i) {{ a[i] = i * i; }});\n  a\n");
        }
        interpreter_.emplace(installation_);
        while (const std::optional<Input> input = read()) {
            const auto goes_on = [this](const std::string& statement) { return evaluate(statement); };
            if (!std::ranges::all_of(input->statements, goes_on)) break;
        }
        if (stop_signal() != 0) return 128 + stop_signal();
        return has_failed_ && !keyboard_.is_terminal() ? negative : success;
    }

private:
    void complain(std::string_view problem) {
        support::tell(problem);
        has_failed_ = true;
    }

    /// Whether the signal was Ctrl-C at a terminal, which ends only the input in hand.
    bool absorb_interrupt() const {
        if (stop_signal() != SIGINT || !keyboard_.is_terminal()) return false;
        forget_stop_signal();
        fmt::print("\n");
        return true;
    }

    std::optional<Input> read() {
        std::string typed;
        while (true) {
            const std::optional<std::string> line = keyboard_.read(typed.empty() ? "lambent> " : "     ... ");
            if (absorb_interrupt()) return Input{};
            if (!line || stop_signal() != 0) break;
            Input input = scan(typed += *line + '\n');
            if (input.state == Input::State::complete) return input;
            if (input.state == Input::State::unfinished) continue;
            complain("a bracket or a quote has no partner, so this input was dropped");
            return Input{};
        }
        if (!typed.empty() && stop_signal() == 0) complain("the input ends in the middle of a statement");
        return std::nullopt;
    }

    /// Returns whether to go on.
    bool evaluate(const std::string& statement) {
        if (statement == "quit" || statement == "%quit" || statement == "exit") return false;
        const std::string code = instrument(statement, ++count_);
        const Interpreter::Outcome outcome = interpreter_->run(code);
        if (outcome == Interpreter::Outcome::succeeded) {
            history_.push_back(code);
            return true;
        }
        if (outcome == Interpreter::Outcome::ended) {
            if (stop_signal() == 0 && interpreter_->status() < 128) { // The input called exit().
                has_failed_ |= interpreter_->status() != 0;
                return false;
            }
            if (stop_signal() != 0 && !absorb_interrupt()) return false;
            restore();
        }
        has_failed_ = true;
        return true;
    }

    /// clang-repl does not survive a crash, an interrupt or an exception from a declaration.
    void restore() {
        support::tell(fmt::format("that ended clang-repl; restoring the session by running its {} again, silently",
                                  count_of(history_.size(), "good input")));
        interpreter_.emplace(installation_);
        interpreter_->run("lambent_repl::mute(true);");
        for (const std::string& code : history_) {
            if (interpreter_->run(code) == Interpreter::Outcome::ended) throw Error("the session cannot be restored");
        }
        interpreter_->run("lambent_repl::mute(false);");
    }

    Installation installation_ = Installation::find();
    Keyboard keyboard_;
    std::optional<Interpreter> interpreter_;
    std::vector<std::string> history_;
    int count_ = 0;
    bool has_failed_ = false;
};

} // namespace

int run_repl() {
    note_stop_signals();
    return Session().run();
}

} // namespace lambent::tools
