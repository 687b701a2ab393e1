#pragma once

#include "backends/src/driver.hpp"
#include "backends/src/host/work_queue.hpp"

#include <cstdint>
#include <functional>
#include <list>

namespace lambent::backends {

/// The host's own address for a byte of a HostDriver's memory.
inline std::byte* address_of(Pointer pointer) { return static_cast<std::byte*>(pointer.memory) + pointer.offset; }

/// The stream of a HostDriver.
class HostStream : public Stream {
public:
    HostStream() = default;
    ~HostStream() override { queue_->close(); }
    HostStream(const HostStream&) = delete;
    HostStream& operator=(const HostStream&) = delete;

    void launch(const Launch& launch) override;
    void zero(Pointer to, std::int64_t bytes) override;
    void copy(Pointer to, Pointer from, std::int64_t bytes) override;
    void upload(Pointer to, const void* from, std::int64_t bytes) override;
    void download(void* to, Pointer from, std::int64_t bytes) override;
    std::shared_ptr<Marker> record() override;
    void wait(const std::shared_ptr<Marker>& marker) override;
    void finish() override { queue_->finish(); }
    void raise() override { queue_->raise(); }

protected:
    /// Adds a task to the stream. A brief one runs at once if the stream is idle.
    template <class Task>
    void submit(bool brief, Task task) {
        if (!brief || !queue_->run_if_idle(task)) queue_->push(std::move(task));
    }

private:
    /// A launch that waits in the queue, with its own copies of what the spans show.
    struct Pending {
        Launch launch;
        std::vector<std::uint64_t> parameters;
        std::vector<Pointer> buffers;
        WorkQueue::Ticket ticket = 0;
    };

    Pending& take_pending();
    void transfer(void* to, const void* from, std::int64_t bytes);

    std::list<Pending> pending_; ///< The oldest first. They are used again, so that a warm launch allocates nothing.
    std::shared_ptr<WorkQueue> queue_ = std::make_shared<WorkQueue>();
};

/// Calls `work(first, last)` for parts of a range, one for each of the host's threads, and splits no part of `grain` or
/// less. It shares those threads with the program's own use of TBB, and nothing else: cancelling the caller's tasks
/// does not cancel it, and a thread that waits for it takes on none of them, since they might wait for this very work.
void in_parallel(std::int64_t first, std::int64_t last, std::int64_t grain,
                 const std::function<void(std::int64_t, std::int64_t)>& work);

} // namespace lambent::backends
