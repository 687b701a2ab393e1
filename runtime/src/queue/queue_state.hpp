#pragma once

// A queue's stream, and what it knows of its own progress and of the queues that it has waited for.
//
// Each piece of work takes a ticket, which costs nothing, and leaves it with the memory that it touches. A marker is
// put into the stream only when another queue or the host has to wait for a ticket.
//
// Locks: a thread that needs several queues takes them in the order of their addresses. It may then take the lock of
// one allocation or pool, and never the other way round.

#include "runtime/src/memory/uses.hpp"
#include "runtime/src/queue/submit.hpp"

#include <deque>
#include <mutex>

namespace lambent::detail {

/// The launches that may report failures in work that a driver has captured. Their serials are in their arguments for
/// good, so they come from a range of their own.
struct CapturedLaunches {
    explicit CapturedLaunches(std::size_t count);

    std::uint32_t first_serial;
    std::vector<jit::ReportingLaunch> launches;
    std::vector<std::shared_ptr<const CodeOwner>> owners;
};

/// Where the kernels of one queue leave their prints and failures. The caller holds the queue's lock.
class ReportBuffer {
public:
    bool is_empty() const { return launches_.empty() && captured_.empty(); }
    /// Whether it has to be collected before the next `add`.
    bool is_full() const;

    /// Its memory, which is made for the first kernel that asks, and then stays.
    backends::Pointer memory_for(const jit::Source& kernel, DeviceState& device, backends::Stream& stream);
    /// Notes a launch that may report, and returns its serial.
    std::uint32_t add(const Submission& submission);
    void add(const std::shared_ptr<const CapturedLaunches>& captured);

    /// Shows the prints, empties the buffer, and throws KernelError for the first failure. The stream has finished.
    void collect(backends::Stream& stream);

private:
    const jit::ReportingLaunch* find(std::uint32_t serial) const;

    void* memory_ = nullptr;
    std::vector<jit::ReportingLaunch> launches_;
    std::vector<std::shared_ptr<const CodeOwner>> owners_; ///< Of their sources.
    std::vector<std::shared_ptr<const CapturedLaunches>> captured_;
};

/// A marker that stands after the work with this ticket.
struct Mark {
    Ticket ticket = 0;
    std::shared_ptr<backends::Marker> marker;
};

struct EventState {
    QueueState* queue;
    Mark mark;
};

struct QueueState final : Timeline {
    QueueState(DeviceState& on_device, int with_number) : device(on_device), number(with_number) {}

    void open(std::unique_ptr<backends::Stream> stream);
    /// Waits for its work, drops the stream, and returns what the work raised.
    std::exception_ptr close();
    void* native_stream();

    /// Waits for the work up to a ticket, and shows its prints and those of the work that it waited for. Returns
    /// `first` if there is one, and keeps other errors for the next time; otherwise the first that the work raised.
    std::exception_ptr settle(Ticket ticket, std::exception_ptr first = nullptr);
    /// Settles all its work, and throws.
    void finish();
    /// Keeps an error for the next `settle`.
    void defer(std::exception_ptr error);

    void complete(Ticket ticket) noexcept override;
    bool is_done(Ticket ticket) override;
    bool is_after(Point other) const override;

    /// Its work so far, or no queue if `settle` would have nothing to wait for and nothing to return.
    Point unsettled();

    DeviceState& device;
    const int number; ///< Among its device's queues.

private:
    friend class Turn;

    /// The latest work of another queue that this one has waited for, since its own ticket `since`.
    struct Followed {
        Point point;
        Ticket since;
    };

    // The caller holds the lock.
    Mark add_mark();
    Mark mark_after(Ticket ticket);
    void follow(QueueState& other, const Mark& mark);
    void collect_reports();
    void keep(std::exception_ptr error);
    void note_settled(Ticket ticket);
    Point unsettled_predecessor(Ticket ticket) const;

    std::mutex mutex_;
    std::shared_ptr<backends::Stream> stream_; ///< Null while the queue is closed.
    Ticket issued_ = 0;
    Ticket opened_ = 0;      ///< Tickets up to this belong to earlier queues that had this state.
    std::deque<Mark> marks_; ///< The latest few, oldest first.
    std::vector<Followed> followed_;
    ReportBuffer reports_;
    Ticket first_report_ = 0; ///< Of the first launch in `reports_`.
    std::exception_ptr error_;
};

inline QueueState& queue_of(Point point) { return static_cast<QueueState&>(*point.queue); }

inline backends::Launch launch_of(const Submission& submission) {
    return {submission.program, submission.shape.size, submission.parameters, submission.buffers,
            submission.shape.source};
}

/// The sole right to add one piece of work to a queue, which is then ordered after all work that conflicts with it.
class Turn {
public:
    /// Throws LaunchError if a use conflicts with a mapping.
    Turn(QueueState& queue, std::span<const ArrayUse> uses);

    QueueState& queue() const { return *queue_; }
    backends::Stream& stream() const { return *queue_->stream_; }
    Ticket ticket() const { return queue_->issued_; }

    /// Enqueues a launch, after giving it the queue's report buffer if it needs one.
    void launch(const Submission& submission);
    backends::Pointer report_memory(const jit::Source& kernel) const {
        return queue_->reports_.memory_for(kernel, queue_->device, stream());
    }
    /// The queue's report buffer, for work that may report and is about to be enqueued.
    ReportBuffer& open_reports();
    /// A marker after the work so far. Whoever waits for that work later then need not wait for what follows it.
    Mark mark() { return queue_->add_mark(); }
    void wait_for(const EventState& event) { queue_->follow(*event.queue, event.mark); }

private:
    Point claim(std::span<const ArrayUse> uses);
    void claim_behind(Point blocker, std::span<const ArrayUse> uses);

    QueueState* queue_;
    std::unique_lock<std::mutex> lock_;
};

/// The queues of one device. Safe from any thread.
class DeviceQueues {
public:
    explicit DeviceQueues(DeviceState& device) : device_(&device) {}

    /// A queue for this stream. The last owner waits for its work.
    std::shared_ptr<QueueState> open(std::unique_ptr<backends::Stream> stream);
    /// Every queue that has been opened, closed ones too.
    std::vector<QueueState*> all();

private:
    friend QueueState& default_queue(DeviceState& device);

    DeviceState* device_;
    std::mutex mutex_;
    /// The state of a closed queue is kept for the next one, so that a plain pointer to it is always valid.
    std::vector<std::unique_ptr<QueueState>> queues_;
    std::vector<QueueState*> closed_;

    std::mutex default_mutex_;
    std::shared_ptr<QueueState> default_owner_;
    std::atomic<QueueState*> default_ = nullptr;
};

} // namespace lambent::detail
