#pragma once

// clang-repl reads one line at a time, and a mistake can leave it unable to compile or link anything more. So each
// input goes into a file, which a forked copy of clang-repl includes first, as a rehearsal that stops short of running
// it. The real one sees only code that is known to be good.

#include "tools/src/installation.hpp"
#include "tools/src/process.hpp"

#include <cstdint>

namespace lambent::tools {

class SocketPair {
public:
    SocketPair();
    ~SocketPair();
    SocketPair(const SocketPair&) = delete;
    SocketPair& operator=(const SocketPair&) = delete;

    int ours, theirs;
};

/// One run of clang-repl, with Lambent loaded. One socket is its standard input and carries its reports.
class Interpreter {
public:
    enum class Outcome : std::uint8_t { succeeded, failed };

    /// Thrown where clang-repl has ended or must be ended.
    struct Ended {
        std::optional<int> status{}; ///< Nothing if a signal to this command was the cause.
    };

    struct Rehearsal {
        Outcome outcome;
        std::string messages;
    };

    /// It keeps its files in `folder`. If `is_interactive`, Ctrl-C stops only the input in hand.
    Interpreter(const Installation& installation, std::filesystem::path folder, bool is_interactive);

    Rehearsal rehearse(const std::string& code);
    Outcome run(const std::string& code);
    void mute(bool is_silent);

    /// Whether there has been a Ctrl-C since the last call.
    bool take_interrupt();

private:
    /// Writes the code to a file, and gives the line that includes it.
    std::string stage(const std::string& code);
    Outcome exchange(const std::string& lines);
    void await_answer();

    std::filesystem::path folder_;
    SocketPair socket_;
    std::optional<Process> process_;
    bool is_interactive_;
    bool is_loaded_ = false, is_interrupted_ = false;
    int staged_ = 0;
};

} // namespace lambent::tools
