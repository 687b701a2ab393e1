// `lambent play`: build, run, wait for a save, and again.

#include "support/src/settings.hpp"
#include "tools/src/commands.hpp"
#include "tools/src/examples.hpp"
#include "tools/src/output.hpp"
#include "tools/src/play_statements.hpp"
#include "tools/src/process.hpp"

#include <fmt/core.h>
#include <llvm/ADT/StringRef.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstring>
#include <fstream>
#include <map>
#include <set>
#include <thread>

namespace lambent::tools {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

/// When each file was last written. Polling these also sees an editor that saves by renaming, and a save over NFS.
using Times = std::map<fs::path, fs::file_time_type>;

fs::file_time_type time_of(const fs::path& file) {
    std::error_code absent;
    return fs::last_write_time(file, absent);
}

Times pictures_here() {
    const std::set<std::string> extensions{".png", ".jpg", ".jpeg", ".bmp", ".gif",
                                           ".svg", ".ppm", ".pgm",  ".tga", ".hdr"};
    Times pictures;
    std::error_code unreadable;
    for (const fs::directory_entry& entry : fs::directory_iterator(fs::current_path(), unreadable)) {
        const fs::path& file = entry.path();
        if (extensions.contains(llvm::StringRef(file.extension().string()).lower())) pictures[file] = time_of(file);
    }
    return pictures;
}

/// The files that a compiler's rule for Make depends on.
std::vector<fs::path> read_dependencies(const fs::path& rule) {
    std::ifstream file(rule);
    std::vector<fs::path> paths;
    std::string path;
    for (std::string word; file >> word;) {
        if (word == "\\") continue;
        path += word;
        if (path.back() == '\\') {
            path.back() = ' ';
        } else {
            if (path.back() != ':') paths.emplace_back(path);
            path.clear();
        }
    }
    return paths;
}

std::vector<std::string> find_compiler() {
    if (std::vector<std::string> words = words_of_setting("CXX"); !words.empty()) return words;
    if (const auto program = find_program({"c++", "g++", "clang++"})) return {*program};
    throw Error("play needs a C++20 compiler. Set CXX, or on Debian or Ubuntu: apt install g++");
}

void say(Colour colour, const std::string& news) { support::tell(paint(colour, news, stderr)); }

class Player {
public:
    Player(const std::string& file_or_example, const std::vector<std::string>& arguments, bool once)
        : source_(source_to_play(installation_, file_or_example)), run_{{folder_.path() / "program"}}, once_(once) {
        run_.words.insert(run_.words.end(), arguments.begin(), arguments.end());
        // The profile's table, which is printed at the program's exit, has the kernels' times.
        if (support::setting("LAMBENT_PROFILE").empty())
            setenv("LAMBENT_PROFILE", (folder_.path() / "trace.json").c_str(), 1);
    }

    int play() {
        watched_[source_] = time_of(source_);
        while (true) {
            const int status = build() ? run() : int{negative};
            if (once_ && stop_signal() == 0) return status;
            if (!is_interrupted()) say(Colour::faint, "waiting for a save of " + name() + "; Ctrl-C ends it");
            while (!is_interrupted()) std::this_thread::sleep_for(100ms);
            // An editor may take a moment between emptying a file and filling it.
            while (stop_signal() == 0 && note_saves()) std::this_thread::sleep_for(50ms);
            if (stop_signal() != 0) return 128 + stop_signal();
        }
    }

private:
    std::string name() const { return safe(source_.filename().string()); }

    bool is_interrupted() const {
        const auto is_saved = [](const auto& file) { return time_of(file.first) != file.second; };
        return stop_signal() != 0 || (!once_ && std::ranges::any_of(watched_, is_saved));
    }

    /// Returns whether there were any.
    bool note_saves() {
        const Times before = watched_;
        for (auto& [file, time] : watched_) time = time_of(file);
        return watched_ != before;
    }

    /// Nothing if a save or a signal has cut it short.
    std::optional<int> run_to_end(const Command& command) const {
        Process process(command);
        while (!process.poll() && !is_interrupted()) std::this_thread::sleep_for(20ms);
        return process.poll();
    }

    bool build() {
        const fs::path rule = folder_.path() / "rule", generated = folder_.path() / "statements.cpp";
        Command compile{find_compiler()};
        const auto add = [&](const std::vector<std::string>& words) {
            compile.words.insert(compile.words.end(), words.begin(), words.end());
        };
        // Without contraction, so that host code gives the bits of a kernel under Math::strict.
        add({"-std=c++20", "-O2", "-ffp-contract=off", "-pthread", "-MMD", "-MF", rule, "-o", run_.words.front()});
        add({"-isystem", installation_.examples()});
        // Naming the compiler's own folder again would upset the order in which it finds its standard headers.
        if (installation_.headers != "/usr/include") add({"-isystem", installation_.headers});
        add(words_of_setting("CXXFLAGS"));
        const std::optional<std::string> program = program_of_statements(source_, installation_);
        if (program) write_file(generated, *program);
        if (program) add({"-iquote", source_.parent_path()});
        add({"-x", "c++", program ? generated : source_, "-x", "none", installation_.example_library(),
             installation_.library});
        add({"-Xlinker", "-rpath", "-Xlinker", installation_.library.parent_path()});
        add(words_of_setting("LDFLAGS"));

        say(Colour::faint, "building " + name());
        // A compiler that is killed leaves its own children running, so a save does not cut it short.
        const bool is_built = Process(compile).wait() == 0;
        for (const fs::path& file : read_dependencies(rule)) watched_.try_emplace(fs::absolute(file), time_of(file));
        watched_.erase(generated);
        if (!is_built && stop_signal() == 0) say(Colour::red, name() + " does not build");
        return is_built && !is_interrupted();
    }

    int run() {
        const Times before = pictures_here();
        const auto start = std::chrono::steady_clock::now();
        const std::optional<int> status = run_to_end(run_);
        if (!status) return negative;
        const std::string time = describe_microseconds((std::chrono::steady_clock::now() - start) / 1us);
        for (const auto& [picture, written] : pictures_here()) {
            const auto old = before.find(picture);
            if (old == before.end() || old->second != written) say(Colour::bold, "picture: " + safe(picture.string()));
        }
        if (*status == 0)
            say(Colour::green, fmt::format("{} finished in {}", name(), time));
        else if (*status > 128 && *status < 128 + SIGSYS)
            say(Colour::red, fmt::format("{} ended after {}: {}", name(), time, strsignal(*status - 128)));
        else
            say(Colour::red, fmt::format("{} exited with {} after {}", name(), *status, time));
        return *status;
    }

    Installation installation_ = Installation::find();
    fs::path source_;
    TemporaryFolder folder_;
    Command run_;
    bool once_;
    Times watched_;
};

} // namespace

int play(const std::string& file_or_example, const std::vector<std::string>& arguments, bool once) {
    note_stop_signals();
    return Player(file_or_example, arguments, once).play();
}

} // namespace lambent::tools
