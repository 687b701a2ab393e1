// All of this runs inside a signal handler, so it allocates nothing.

#include "runtime/src/queue/process_exit.hpp"

#include <boost/container/static_vector.hpp>

#include <dlfcn.h>
#include <sys/auxv.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <utility>

namespace lambent::detail {
namespace {

/// Programs and libraries, by where they are loaded. Null stands for a kernel's code, which is in no file.
using Files = boost::container::static_vector<const void*, 32>;

const void* file_of(const void* code) {
    Dl_info info{};
    return dladdr(code, &info) != 0 ? info.dli_fbase : nullptr;
}

bool is_allocator(const void* code) {
    Dl_info info{};
    if (dladdr(code, &info) == 0) return false;
    const auto is = [&](auto* function) { return info.dli_saddr == reinterpret_cast<const void*>(function); };
    return is(&std::malloc) || is(&std::calloc) || is(&std::realloc) || is(&std::free) || is(&posix_memalign);
}

/// What the latest signal stopped, as far as the handler of an earlier one.
struct Stopped {
    int signals = 0;
    Files files; ///< Innermost first.
    bool allocates = false;
};

Stopped find_stopped() {
    Stopped walk;
    const auto visit = [](_Unwind_Context* frame, void* state) {
        auto& [signals, files, allocates] = *static_cast<Stopped*>(state);
        int was_stopped = 0;
        const auto* code = reinterpret_cast<const void*>(_Unwind_GetIPInfo(frame, &was_stopped));
        signals += was_stopped;
        if (signals > 1 || files.size() == Files::static_capacity) return _URC_END_OF_STACK;
        if (signals == 1 && code != nullptr && std::ranges::count(files, file_of(code)) == 0)
            files.push_back(file_of(code));
        allocates = allocates || (signals == 1 && is_allocator(code));
        return _URC_NO_REASON;
    };
    _Unwind_Backtrace(visit, &walk);
    return walk;
}

Files stopped_driver;
bool stopped_allocator = false;
int exit_status = EXIT_FAILURE;

void look_at_exit(int /*signal*/) {
    static bool was_in_driver = false, was_allocating = false;
    const auto [signals, files, allocates] = find_stopped();
    // This thread holds the allocator's lock, which `exit` itself needs.
    if (std::exchange(was_allocating, allocates) && allocates && stopped_allocator) {
        std::fflush(nullptr); // NOLINT(bugprone-signal-handler)
        std::_Exit(exit_status);
    }
    const bool is_in_driver = std::ranges::find_first_of(files, stopped_driver) != files.end();
    // The C library takes the list of handlers up where it was.
    if (std::exchange(was_in_driver, is_in_driver) && is_in_driver)
        std::exit(exit_status); // NOLINT(bugprone-signal-handler)
}

void watch_exit() {
    struct sigaction action{};
    action.sa_handler = look_at_exit;
    action.sa_flags = SA_NODEFER | SA_RESTART;
    sigaction(SIGRTMAX, &action, nullptr);
    sigemptyset(&action.sa_mask);
    sigaddset(&action.sa_mask, SIGRTMAX);
    pthread_sigmask(SIG_UNBLOCK, &action.sa_mask, nullptr);

    sigevent event{};
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = SIGRTMAX;
    event._sigev_un._tid = gettid();
    timer_t timer{};
    const itimerspec each_second{{1, 0}, {1, 0}};
    if (timer_create(CLOCK_MONOTONIC, &event, &timer) == 0) timer_settime(timer, 0, &each_second, nullptr);
    on_exit([](int status, void* /*unused*/) { exit_status = status; }, nullptr);
}

} // namespace

bool survive_interruption() {
    const auto [signals, files, allocates] = find_stopped();
    if (files.empty()) return false;
    const auto ours = std::ranges::find(files, file_of(&exit_status));
    if (ours == files.end()) return gettid() != getpid() || std::ranges::count(files, nullptr) != 0;

    // What our code had called is a driver, unless it is the C library or the program's own lambda.
    const void* c_library = file_of(reinterpret_cast<const void*>(&gettid));
    const void* program = file_of(reinterpret_cast<const void*>(getauxval(AT_ENTRY)));
    for (auto file = files.begin(); file != ours; ++file) {
        if (*file != c_library && *file != program) stopped_driver.push_back(*file);
    }
    stopped_allocator = allocates;
    if (!stopped_driver.empty() || allocates) watch_exit();
    return true;
}

} // namespace lambent::detail
