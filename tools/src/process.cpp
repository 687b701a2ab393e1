#include "tools/src/process.hpp"

#include "support/src/settings.hpp"
#include "tools/src/output.hpp"

#include <lambent/error.hpp>

#include <llvm/Support/CommandLine.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/StringSaver.h>

#include <csignal>
#include <cstring>
#include <fstream>
#include <spawn.h>
#include <sstream>
#include <sys/wait.h>
#include <unistd.h>

namespace lambent::tools {
namespace {

volatile std::sig_atomic_t last_stop_signal = 0;

} // namespace

Process::Process(const Command& command) : has_group_(!command.hears_terminal) {
    std::vector<std::string> words = command.words;
    std::vector<char*> arguments(words.size() + 1);
    for (std::size_t index = 0; index < words.size(); ++index) arguments[index] = words[index].data();
    std::fflush(nullptr);
    std::signal(SIGCHLD, SIG_DFL); // If it were ignored, as it may be by inheritance, the status would be lost.

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (const auto& [ours, theirs] : command.descriptors) posix_spawn_file_actions_adddup2(&actions, ours, theirs);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    if (!command.hears_terminal) posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    const int error = posix_spawnp(&id_, arguments[0], &actions, &attributes, arguments.data(), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw Error("cannot run " + safe(words[0]) + ": " + std::strerror(error));
}

Process::~Process() {
    if (poll()) return;
    send(SIGTERM);
    constexpr int patience_milliseconds = 1000;
    for (int waited = 0; waited < patience_milliseconds && !poll(); waited += 10) usleep(10'000);
    if (!poll()) send(SIGKILL);
    wait();
}

void Process::send(int signal) const {
    if (!status_) kill(has_group_ ? -id_ : id_, signal);
}

void Process::collect(int options) {
    int status = 0;
    const pid_t ended = status_ ? 0 : waitpid(id_, &status, options);
    if (ended == id_) status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

std::optional<int> Process::poll() {
    collect(WNOHANG);
    return status_;
}

int Process::wait() {
    while (!status_) collect(0);
    return *status_;
}

void note_stop_signals() {
    struct sigaction action{}; // Without SA_RESTART, so that a wait for input ends.
    action.sa_handler = [](int signal) { last_stop_signal = signal; };
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaction(signal, &action, nullptr);
}

int stop_signal() { return last_stop_signal; }
void forget_stop_signal() { last_stop_signal = 0; }

std::optional<std::string> find_program(const std::vector<std::string>& names) {
    for (const std::string& name : names) {
        if (const auto path = llvm::sys::findProgramByName(name)) return *path;
    }
    return std::nullopt;
}

std::vector<std::string> words_of_setting(const char* name) {
    llvm::BumpPtrAllocator memory;
    llvm::StringSaver saver(memory);
    llvm::SmallVector<const char*> words;
    llvm::cl::TokenizeGNUCommandLine(support::setting(name), saver, words);
    return {words.begin(), words.end()};
}

std::string read_file(const std::filesystem::path& path) {
    std::ostringstream text;
    text << std::ifstream(path).rdbuf();
    return text.str();
}

bool starts_as(const std::filesystem::path& path, std::string_view start) {
    std::error_code ignored;
    std::string first(start.size(), '\0');
    return std::filesystem::is_regular_file(path, ignored) &&
           std::ifstream(path).read(first.data(), std::ssize(first)) && first == start;
}

void write_file(const std::filesystem::path& path, std::string_view text) {
    if (!(std::ofstream(path) << text << std::flush)) throw Error("cannot write " + safe(path.string()));
}

TemporaryFolder::TemporaryFolder() {
    std::string name = std::filesystem::absolute(std::filesystem::temp_directory_path() / "lambent-XXXXXX");
    if (mkdtemp(name.data()) == nullptr) throw Error("cannot make " + safe(name) + ": " + std::strerror(errno));
    path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

} // namespace lambent::tools
