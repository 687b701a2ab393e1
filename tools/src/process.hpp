#pragma once

// Other programs, and the files that they work on. No shell is involved, so every word stays one argument.

#include <filesystem>
#include <optional>
#include <string>
#include <sys/types.h>
#include <vector>

namespace lambent::tools {

struct Command {
    std::vector<std::string> words;
    /// Pairs of a descriptor of ours and the number that the program gets it under.
    std::vector<std::pair<int, int>> descriptors{};
    bool hears_terminal = true; ///< If not, it has a process group of its own, which Ctrl-C does not reach.
};

/// A running program. It is ended, if need be, when this is destroyed.
class Process {
public:
    /// Throws Error if it cannot be started.
    explicit Process(const Command& command);
    ~Process();
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;

    /// Its exit code, or 128 plus the signal that ended it; nothing while it runs.
    std::optional<int> poll();
    int wait();
    /// To its whole process group, if it has one of its own.
    void send(int signal) const;

private:
    void collect(int options);

    pid_t id_ = 0;
    bool has_group_;
    std::optional<int> status_;
};

/// From here on, a request to stop (SIGINT, SIGTERM, SIGHUP) is noted, so that the command can tidy up first.
void note_stop_signals();
/// The last such signal, or 0.
int stop_signal();
void forget_stop_signal();

/// The first of these that is on PATH.
std::optional<std::string> find_program(const std::vector<std::string>& names);

/// The words of a setting such as CXXFLAGS, split as a shell would split them.
std::vector<std::string> words_of_setting(const char* name);

/// Empty if it cannot be read.
std::string read_file(const std::filesystem::path& path);
/// Whether it is a regular file whose first bytes are these.
bool starts_as(const std::filesystem::path& path, std::string_view start);
void write_file(const std::filesystem::path& path, std::string_view text);

/// A private folder that is removed with all that it holds.
class TemporaryFolder {
public:
    TemporaryFolder();
    ~TemporaryFolder();
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;

    const std::filesystem::path& path() const { return path_; }

private:
    std::filesystem::path path_;
};

} // namespace lambent::tools
