// `lambent repl` on a real terminal.

#include "tests/io/support.hpp"

#include <poll.h>
#include <pty.h>
#include <sys/wait.h>
#include <unistd.h>

using lambent::test::Scratch;

namespace {

class Repl {
public:
    explicit Repl(const Scratch& home) {
        const winsize size{.ws_row = 30, .ws_col = 100, .ws_xpixel = 0, .ws_ypixel = 0};
        setenv("XDG_STATE_HOME", home.path.c_str(), 1);
        setenv("HOME", home.path.c_str(), 1);
        setenv("TERM", "xterm", 1);
        unsetenv("NO_COLOR");
        process_ = forkpty(&terminal_, nullptr, nullptr, &size);
        if (process_ == 0) _exit(execl(LAMBENT_COMMAND, "lambent", "repl", nullptr));
        REQUIRE(process_ > 0);
        read_until(prompt);
    }
    ~Repl() {
        close(terminal_);
        waitpid(process_, nullptr, 0);
    }
    Repl(const Repl&) = delete;
    Repl& operator=(const Repl&) = delete;

    /// Gives what the terminal shows from there until `awaited`, without carriage returns.
    std::string type(const std::string& keys, const std::string& awaited = prompt) {
        REQUIRE(write(terminal_, keys.data(), keys.size()) == std::ssize(keys));
        return read_until(awaited);
    }

    /// Ctrl-C may go unnoticed before the editor waits for a key, so this presses it until it acts.
    void interrupt_the_editor() {
        pollfd shown{terminal_, POLLIN, 0};
        while (unread_.find(prompt) == std::string::npos) {
            REQUIRE(write(terminal_, "\3", 1) == 1);
            while (poll(&shown, 1, 1000) > 0) read_more();
        }
        read_until(prompt);
    }

    int exit_status() const {
        int status = -1;
        waitpid(process_, &status, 0);
        return status;
    }

private:
    static constexpr const char* prompt = "\nlambent> ";

    void read_more() {
        constexpr int patience_milliseconds = 100'000;
        pollfd shown{terminal_, POLLIN, 0};
        std::array<char, 4096> bytes{};
        const ssize_t count =
            poll(&shown, 1, patience_milliseconds) > 0 ? read(terminal_, bytes.data(), bytes.size()) : 0;
        if (count <= 0 && unread_.find("repl needs clang-repl") != std::string::npos) std::exit(77);
        REQUIRE_MESSAGE(count > 0, "the terminal stopped after: ", unread_);
        unread_.append(bytes.data(), count);
        std::erase(unread_, '\r');
    }

    std::string read_until(const std::string& awaited) {
        while (unread_.find(awaited) == std::string::npos) read_more();
        const std::string shown = unread_.substr(0, unread_.find(awaited) + awaited.size());
        unread_.erase(0, shown.size());
        // The editor shows its prompt a moment before it takes the keys over from the terminal.
        termios mode{};
        while (awaited.ends_with(' ') && tcgetattr(terminal_, &mode) == 0 && (mode.c_lflag & ICANON) != 0) usleep(1000);
        return shown;
    }

    pid_t process_ = 0;
    int terminal_ = -1;
    std::string unread_;
};

} // namespace

TEST_CASE("a session with typos, redefinitions and Ctrl-C") {
    const Scratch home;
    {
        Repl repl(home);
        repl.type("Array<int> a(4); const pid_t first = getpid();\n");
        CHECK_HAS(repl.type("launch(4, [&](Index i) { a[i] = j; });\n"), "undeclared identifier 'j'");
        repl.type("auto f(auto x) { return x; }\n");
        repl.type("launch(4, [&](Index i) {\n", "... ");
        repl.type("\ta[i] = f(i); });\n");
        CHECK_HAS(repl.type("a\n"), "\n[0, 1, 2, 3]\n");
        repl.type("auto f(auto x) { return x * x; }\n");
        CHECK_HAS(repl.type("launch(4, [&](Index i) { a[i] = f(i); }); a\n"), "\n[0, 1, 4, 9]\n");

        // Backspace, the start of the line, and the line before.
        CHECK_HAS(repl.type("um(a)x\x7f\1s\n"), "\n14\n");
        CHECK_HAS(repl.type("\x1b[A + 1\n"), "\n15\n");

        CHECK_HAS(repl.type("show(a)\n"), "9 │");
        CHECK_HAS(repl.type("show a.reshape(2, 2)\n"), "\x1b[38;2;250;235;60;48;2;250;235;60m▀");

        repl.type("int half_typed(\n", "... ");
        repl.interrupt_the_editor();
        repl.type("void spin() { puts(\"spinning\"); while (true); }\n");
        for (const char* endless :
             {"spin()\n", "for (int i = 0;; ++i) { a += 0; if (i == 9) puts(\"spinning\"); }\n"}) {
            repl.type(endless, "\nspinning");
            CHECK_HAS(repl.type("\3"), "interrupted");
        }
        CHECK_HAS(repl.type("first == getpid()\n"), "\ntrue\n");

        // Nothing stops a kernel but the end of its process.
        repl.type("launch(1, [&](Index) { puts(\"traced\"); $while (atomic_load(a[1]) == 1) a[0] += 1; });\n",
                  "\ntraced");
        repl.type("\3", "Ctrl-C again");
        CHECK_HAS(repl.type("\3"), "restoring the session");
        CHECK_HAS(repl.type("a\n"), "\n[0, 1, 4, 9]\n");
        repl.type("quit\n", "\n");
        CHECK(repl.exit_status() == 0);
    }
    Repl next(home);
    CHECK_HAS(next.type("\x1b[A\x1b[A\n"), "undeclared identifier 'a'");
}
