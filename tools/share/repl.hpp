#pragma once

// What `lambent repl` gives clang-repl before the first input. tools/src/repl_interpreter.hpp says how they talk.

#include "prelude.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csetjmp>
#include <csignal>
#include <cstring>
#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <tuple>
#include <unistd.h>
#include <utility>

namespace lambent_repl {

/// The socket that brings clang-repl's input, and takes the outcomes back.
inline constexpr int channel = 3;

inline bool is_rehearsal = false, has_failed = false;
inline std::atomic<bool> is_interrupted = false;
inline int output = -1, errors = -1, nowhere = -1;

template <class T>
void print_value(const T& value) {
    constexpr bool is_byte = std::is_same_v<T, signed char> || std::is_same_v<T, unsigned char>;
    if constexpr (is_byte) {
        std::cout << int{value};
    } else if constexpr (requires { std::cout << value; }) {
        std::cout << std::boolalpha << value;
    } else if constexpr (requires { value.begin() != value.end(); }) {
        constexpr int most_shown = 100;
        int count = 0;
        std::cout << '[';
        for (const auto& element : value) {
            if (count++ == most_shown) break;
            std::cout << (count > 1 ? ", " : "");
            print_value(element);
        }
        std::cout << (count > most_shown ? ", ...]" : "]");
    } else if constexpr (lambent::detail::Compound<T>) {
        std::string text;
        lambent::detail::append_element<T>(text, &value);
        std::cout << text;
    } else if constexpr (std::is_same_v<T, lambent::Device>) {
        std::cout << value.name();
    } else {
        std::cout << "(an object of " << sizeof value << " bytes that has no operator<<)";
    }
}

/// `Show{}, x` prints x. The comma is the one operator that also takes an expression with no value.
struct Show {
    template <class T>
    void operator,(const T& value) const {
        print_value(value);
        std::cout << '\n';
    }
};

/// Sends a stream nowhere, or back to where it went at first.
inline void mute(int stream, bool is_silent) {
    std::fflush(nullptr);
    dup2(is_silent ? nowhere : stream == STDOUT_FILENO ? output : errors, stream);
}

struct Interrupted {};

/// Each turn of the user's loops calls this, so that Ctrl-C unwinds them cleanly. It gives false.
constexpr bool heed_interrupt() {
    if (!std::is_constant_evaluated() && is_interrupted && gettid() == getpid() && std::uncaught_exceptions() == 0)
        throw Interrupted{};
    return false;
}

/// The first program or library on the stack, from `innermost` outwards. The user's code is in none. It gives
/// `if_deep` where that is all there is in sight, and null where the stack cannot be followed.
inline const void* first_file_on_stack(const void* innermost, const void* if_deep) {
    void* frames[256];
    void** const end = frames + backtrace(frames, std::size(frames));
    void** frame = innermost == nullptr ? frames + 1 : std::find(frames, end, innermost);
    for (Dl_info file{}; frame < end; ++frame) {
        if (dladdr(*frame, &file) != 0) return file.dli_fbase;
    }
    return end == std::end(frames) ? if_deep : nullptr;
}

inline sigjmp_buf escape;
inline const void* interpreter = nullptr; ///< The file that has called `run`, while that lasts.

/// A crash is survived only where no library is in the middle of a call, and so may hold a lock.
inline void on_crash(int signal, siginfo_t* /*info*/, void* context) {
#ifdef __aarch64__
    const auto* place = reinterpret_cast<void*>(static_cast<ucontext_t*>(context)->uc_mcontext.pc);
#else
    const auto* place = reinterpret_cast<void*>(static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP]);
#endif
    if (interpreter != nullptr && gettid() == getpid() && first_file_on_stack(place, interpreter) == interpreter)
        siglongjmp(escape, signal);
    std::signal(signal, SIG_DFL);
    std::raise(signal);
}

/// Runs the user's code, and shows what stops it.
inline bool run(void (*action)()) {
    const pid_t process = getpid();
    interpreter = first_file_on_stack(nullptr, nullptr);
    dup2(nowhere, STDIN_FILENO); // What the code read there would be clang-repl's next line.
    bool is_done = false;
    if (const int signal = sigsetjmp(escape, 1); signal != 0) {
        std::cerr << "lambent: that crashed: " << strsignal(signal) << '\n';
    } else {
        try {
            action();
            is_done = true;
        } catch (const Interrupted&) {
            std::cerr << "lambent: interrupted\n";
        } catch (...) {
            lambent_prelude::show_exception();
        }
    }
    if (getpid() != process) std::_Exit(0); // The code has forked, and only one may read on.
    interpreter = nullptr;
    dup2(channel, STDIN_FILENO);
    std::cin.clear();
    std::clearerr(stdin);
    has_failed |= !is_done;
    return is_done;
}

/// `Define` makes some static variables and gives their addresses. They are null if it fails.
template <auto Define>
auto define() {
    static decltype(Define()) addresses;
    run([] { addresses = Define(); });
    return addresses;
}

/// Frees what a variable holds that has been replaced.
template <class T>
void release(T& old) {
    if constexpr (lambent::detail::is_array_of<T, lambent::detail::ValueOf<T>>) old = T();
}

/// `Evaluate{}, x` computes x even if it is lazy.
struct Evaluate {
    template <class T, int Rank>
    void operator,(const lambent::Expression<T, Rank>& expression) const {
        const lambent::Array<T, Rank> computed = expression;
    }
};

inline std::string describe_seconds(double seconds) {
    const int unit = seconds >= 1 ? 0 : seconds >= 1e-3 ? 1 : 2;
    char text[32];
    std::snprintf(text, sizeof text, "%.*f %s", unit == 0 ? 2 : 1, seconds * std::pow(1e3, unit),
                  unit == 0   ? "s"
                  : unit == 1 ? "ms"
                              : "us");
    return text;
}

inline void time(void (*action)()) {
    const auto once = [&] {
        heed_interrupt();
        const auto start = std::chrono::steady_clock::now();
        action();
        lambent_prelude::wait_for_kernels();
        return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    };
    lambent_prelude::wait_for_kernels();
    const double first = once();
    mute(STDOUT_FILENO, true);
    std::vector<double> runs;
    for (double total = 0; runs.size() < 3 || (total < 0.3 && runs.size() < 1000); total += runs.back())
        runs.push_back(once());
    mute(STDOUT_FILENO, false);
    std::sort(runs.begin(), runs.end());
    std::cout << describe_seconds(runs[runs.size() / 2]) << ", the median of " << runs.size() << " warm runs (best "
              << describe_seconds(runs.front()) << ", first " << describe_seconds(first) << ")\n";
}

inline void answer(bool is_good) {
    mute(STDOUT_FILENO, false);
    mute(STDERR_FILENO, false);
    if (write(channel, is_good ? "+" : "-", 1) != 1) std::_Exit(1);
}

/// Sends both streams nowhere until further notice, or back.
inline void mute_all(bool is_silent) {
    static const int first_output = dup(output), first_errors = dup(errors);
    dup2(is_silent ? nowhere : first_output, output);
    dup2(is_silent ? nowhere : first_errors, errors);
    answer(true);
}

inline void forget_interrupt() {
    is_interrupted = false;
    answer(true);
}

/// Has a copy of this process compile and link what the file `lines` says, and write its complaints to `messages`.
inline void rehearse(const char* lines, const char* messages) {
    std::fflush(nullptr);
    const pid_t copy = fork();
    if (copy == 0) {
        is_rehearsal = true;
        std::signal(SIGINT, SIG_DFL);
        if (is_interrupted) std::_Exit(1);
        close(channel);
        dup2(open(lines, O_RDONLY), STDIN_FILENO);
        dup2(open(messages, O_WRONLY | O_CREAT | O_TRUNC, 0600), STDERR_FILENO);
        dup2(nowhere, STDOUT_FILENO);
        // If `begin` is not reached, clang-repl ends with its input, and no destructor of the user's may run then.
        static const struct Leave {
            ~Leave() { std::_Exit(1); }
        } leave;
        return;
    }
    int status = 1;
    if (copy > 0) TEMP_FAILURE_RETRY(waitpid(copy, &status, 0));
    answer(status == 0);
}

/// The first thing that each input runs, once it is compiled and linked.
inline void begin() {
    if (is_rehearsal) std::_Exit(0);
    mute(STDERR_FILENO, false);
    has_failed = false;
}

/// Before an input, whose warnings its rehearsal has shown.
inline void prepare() {
    mute(STDERR_FILENO, true);
    has_failed = true;
}

/// Ends an input: shows what its kernels printed or raised, and lets the command go on.
inline void report() {
    run(lambent_prelude::wait_for_kernels);
    answer(!has_failed);
}

inline void start() {
    output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    errors = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);
    lambent_prelude::show_uncaught_exceptions<128 + SIGABRT>();
    // Debian's PoCL asks for clang's functions with no version, and would get clang-repl's in place of its own.
    dlopen("libpocl.so.2", RTLD_LAZY | RTLD_DEEPBIND);

    static char spare_stack[1 << 18]; // For a crash that is the stack's overflow.
    const stack_t stack{.ss_sp = spare_stack, .ss_flags = 0, .ss_size = sizeof spare_stack};
    sigaltstack(&stack, nullptr);
    struct sigaction action{};
    action.sa_sigaction = on_crash;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP}) sigaction(signal, &action, nullptr);
    std::signal(SIGABRT, SIG_DFL);
    std::signal(SIGINT, [](int /*signal*/) { is_interrupted = true; });
}

} // namespace lambent_repl

// The command calls them by names that no macro of the user's will have taken.
inline constexpr auto lambent_repl_mute_all = lambent_repl::mute_all;
inline constexpr auto lambent_repl_forget_interrupt = lambent_repl::forget_interrupt;
inline constexpr auto lambent_repl_rehearse = lambent_repl::rehearse;
inline constexpr auto lambent_repl_begin = lambent_repl::begin;
inline constexpr auto lambent_repl_prepare = lambent_repl::prepare;
inline constexpr auto lambent_repl_report = lambent_repl::report;
