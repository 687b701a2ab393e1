#pragma once

#include <boost/circular_buffer.hpp>

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>

namespace lambent::backends {

/// Tasks that run one at a time and in order. A worker thread, started by the first `push`, runs them unless a thread
/// that is waiting for them gets there first. Safe from any thread. It must be owned by a shared_ptr.
class WorkQueue : public std::enable_shared_from_this<WorkQueue> {
public:
    /// How many tasks there were, up to and including a given one.
    using Ticket = std::uint64_t;

    Ticket push(std::function<void()> task);

    /// Runs the task at once on this thread if the queue is idle, and says whether it did.
    template <class Task>
    bool run_if_idle(const Task& task) {
        std::unique_lock lock = acquire();
        if (completed_ != submitted_) return false;
        ++submitted_;
        run(task, lock);
        if (!tasks_.empty()) work_.notify_one();
        return true;
    }

    bool has_completed(Ticket ticket);
    void wait(Ticket ticket);

    /// Waits for the tasks so far, and throws the first exception that any has raised since the last call.
    void finish();
    /// Throws that exception without waiting.
    void raise();

    /// Waits for all tasks, and lets the worker go.
    void close() noexcept;

private:
    std::unique_lock<std::mutex> acquire();
    bool is_orphaned() const;
    void help_until(Ticket ticket, std::unique_lock<std::mutex>& lock);
    void run_next(std::unique_lock<std::mutex>& lock);
    void work();

    template <class Task>
    void run(const Task& task, std::unique_lock<std::mutex>& lock) {
        running_ = true;
        lock.unlock();
        std::exception_ptr raised;
        try {
            task();
        } catch (...) {
            raised = std::current_exception();
        }
        lock.lock();
        if (!error_) error_ = std::move(raised);
        running_ = false;
        ++completed_;
        progress_.notify_all();
    }

    std::mutex mutex_;
    std::condition_variable work_, progress_;
    boost::circular_buffer<std::function<void()>> tasks_; ///< Unlike a deque, it allocates only to grow.
    Ticket submitted_ = 0, completed_ = 0;
    std::exception_ptr error_;
    bool running_ = false, closed_ = false;
    std::atomic<int> worker_process_ = 0; ///< Which process, counting forks from 1, has the worker; 0 for none.
};

} // namespace lambent::backends
