#include "runtime/src/base/background.hpp"

#include "runtime/src/base/host_call.hpp"

#include <csignal>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

namespace lambent::detail {
namespace {

struct Jobs {
    std::mutex mutex;
    std::deque<std::function<void()>> waiting;
    bool has_thread = false;
};

Jobs& jobs() {
    static Jobs all;
    return all;
}

constinit std::atomic<int> background_steps = 0;
constinit thread_local bool is_background = false;

void work() {
    // The program's handlers must not run here, where `exit` would wait for this very thread.
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    is_background = true;
    std::unique_lock lock(jobs().mutex);
    while (!jobs().waiting.empty() && !process_is_exiting) {
        std::function<void()> job = std::move(jobs().waiting.front());
        jobs().waiting.pop_front();
        lock.unlock();
        try {
            std::exchange(job, nullptr)();
        } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): the program does not depend on the job
        }
        lock.lock();
    }
    jobs().has_thread = false;
}

} // namespace

void run_in_background(std::function<void()> job) {
    const std::scoped_lock lock(jobs().mutex);
    jobs().waiting.push_back(std::move(job));
    if (jobs().has_thread) return;
    try {
        std::thread(work).detach();
        jobs().has_thread = true;
    } catch (const std::system_error&) { // NOLINT(bugprone-empty-catch): the next job tries again
    }
}

void unless_exiting(const std::function<void()>& step) {
    if (!is_background) return step();
    struct Counted {
        Counted() { ++background_steps; }
        ~Counted() {
            --background_steps;
            background_steps.notify_all();
        }
    };
    const Counted counted;
    if (!process_is_exiting) step();
}

void pause_background() {
    if (!devices_are_abandoned()) background_steps.wait(1);
}

} // namespace lambent::detail
