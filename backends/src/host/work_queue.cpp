#include "backends/src/host/work_queue.hpp"

#include <lambent/error.hpp>

#include <chrono>
#include <cstdlib>
#include <pthread.h>
#include <thread>
#include <utility>

namespace lambent::backends {
namespace {

/// Past this, whoever adds a task first waits for half of them, so that a loop of launches takes bounded memory.
constexpr WorkQueue::Ticket most_pending = 4096;
constexpr std::size_t first_capacity = 64;

std::atomic<int> this_process = 1;
std::atomic<int> busy_workers = 0;
std::atomic<bool> exiting = false;

/// Keeps workers from running while the libraries under them shut down. A kernel that never ends is left behind.
void pause_workers() {
    using namespace std::chrono_literals;
    exiting = true;
    const auto deadline = std::chrono::steady_clock::now() + 2s;
    while (busy_workers > 0 && std::chrono::steady_clock::now() < deadline) std::this_thread::sleep_for(1ms);
}

void watch_process() {
    [[maybe_unused]] static const bool watching = [] {
        std::atexit(pause_workers);
        pthread_atfork(nullptr, nullptr, [] {
            ++this_process;
            busy_workers = 0;
        });
        return true;
    }();
}

} // namespace

WorkQueue::Ticket WorkQueue::push(std::function<void()> task) {
    std::unique_lock lock = acquire();
    if (worker_process_ == 0) {
        watch_process();
        std::thread([self = shared_from_this()] { self->work(); }).detach();
        worker_process_ = this_process.load();
    }
    if (submitted_ - completed_ >= most_pending) help_until(submitted_ - (most_pending / 2), lock);
    if (tasks_.full()) tasks_.set_capacity(std::max(2 * tasks_.capacity(), first_capacity));
    tasks_.push_back(std::move(task));
    const Ticket ticket = ++submitted_;
    const bool wake = !running_;
    lock.unlock();
    if (wake) work_.notify_one();
    return ticket;
}

bool WorkQueue::has_completed(Ticket ticket) {
    const std::unique_lock lock = acquire();
    return completed_ >= ticket;
}

void WorkQueue::wait(Ticket ticket) {
    std::unique_lock lock = acquire();
    help_until(ticket, lock);
}

void WorkQueue::finish() {
    std::unique_lock lock = acquire();
    help_until(submitted_, lock);
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
}

void WorkQueue::raise() {
    const std::unique_lock lock = acquire();
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
}

void WorkQueue::close() noexcept {
    if (is_orphaned()) return;
    std::unique_lock lock(mutex_);
    help_until(submitted_, lock);
    closed_ = true;
    work_.notify_one();
}

bool WorkQueue::is_orphaned() const { return worker_process_ != 0 && worker_process_ != this_process; }

std::unique_lock<std::mutex> WorkQueue::acquire() {
    if (is_orphaned()) {
        throw DeviceError("this queue's thread did not survive fork(); fork before the first launch, or call exec");
    }
    return std::unique_lock(mutex_);
}

void WorkQueue::help_until(Ticket ticket, std::unique_lock<std::mutex>& lock) {
    while (completed_ < ticket) {
        if (running_) {
            progress_.wait(lock);
        } else {
            run_next(lock);
        }
    }
    if (!tasks_.empty() && !running_) work_.notify_one();
}

void WorkQueue::run_next(std::unique_lock<std::mutex>& lock) {
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    // The task dies inside the call, so that what it holds is released outside the lock and before it counts as done.
    run([&task] { std::exchange(task, nullptr)(); }, lock);
}

void WorkQueue::work() {
    std::unique_lock lock(mutex_);
    while (true) {
        work_.wait(lock, [this] { return closed_ || (!running_ && !tasks_.empty()); });
        ++busy_workers;
        const bool stop = closed_ || exiting;
        if (!stop) run_next(lock);
        --busy_workers;
        if (stop) return;
    }
}

} // namespace lambent::backends
