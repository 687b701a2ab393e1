#include "runtime/src/queue/queue_state.hpp"

#include "runtime/src/base/host_call.hpp"
#include "runtime/src/memory/allocation.hpp"
#include "runtime/src/memory/layout.hpp"
#include "runtime/src/queue/keeper.hpp"
#include "runtime/src/queue/profile.hpp"

#include <algorithm>
#include <utility>

namespace lambent::detail {
namespace {

constexpr std::size_t most_marks = 256;

template <class Work>
std::exception_ptr error_of(const Work& work) noexcept {
    try {
        work();
        return nullptr;
    } catch (...) {
        return std::current_exception();
    }
}

} // namespace

void QueueState::open(std::unique_ptr<backends::Stream> stream) {
    const std::scoped_lock lock(mutex_);
    stream_ = std::move(stream);
    opened_ = issued_;
}

std::exception_ptr QueueState::close() {
    std::exception_ptr error = settle(latest_ticket);
    const std::scoped_lock lock(mutex_);
    stream_ = nullptr;
    followed_.clear();
    error_ = nullptr;
    return error;
}

void* QueueState::native_stream() {
    const std::scoped_lock lock(mutex_);
    return stream_->native();
}

std::exception_ptr QueueState::settle(Ticket ticket, std::exception_ptr first) {
    std::unique_lock lock(mutex_);
    if (!stream_ || ticket <= opened_) return first;

    // Reports can be read only while no kernel of this queue is running.
    const bool has_reports = !reports_.is_empty() && first_report_ <= ticket;
    const bool is_whole = ticket >= issued_ || has_reports;
    if (is_whole) ticket = issued_;
    const std::shared_ptr<backends::Stream> stream = stream_;
    std::exception_ptr raised = error_of([&] {
        const Mark mark = is_whole ? Mark{} : mark_after(ticket);
        lock.unlock();
        if (is_whole) return stream->finish();
        if (mark.marker) mark.marker->wait();
        stream->raise();
    });
    if (!lock) lock.lock();
    keep(std::move(raised));
    note_settled(ticket);

    for (Point other; (other = unsettled_predecessor(ticket)).queue != nullptr;) {
        lock.unlock();
        first = queue_of(other).settle(other.ticket, first);
        lock.lock();
    }
    if (has_reports && stream_ == stream) collect_reports();
    return first ? first : std::exchange(error_, nullptr);
}

void QueueState::finish() {
    if (const std::exception_ptr error = settle(latest_ticket)) std::rethrow_exception(error);
}

void QueueState::defer(std::exception_ptr error) {
    const std::scoped_lock lock(mutex_);
    keep(std::move(error));
}

void QueueState::complete(Ticket ticket) noexcept {
    if (has_settled(ticket)) return;
    // A device that has failed touches no more memory, and says so again at the next wait.
    error_of([&] {
        std::unique_lock lock(mutex_);
        const Mark mark = mark_after(ticket);
        lock.unlock();
        if (mark.marker) mark.marker->wait();
    });
}

bool QueueState::is_done(Ticket ticket) {
    const std::scoped_lock lock(mutex_);
    bool done = true;
    error_of([&] {
        const Mark mark = mark_after(ticket);
        done = !mark.marker || mark.marker->done();
    });
    return done;
}

Point QueueState::unsettled() {
    const std::scoped_lock lock(mutex_);
    return has_settled(issued_) && !error_ ? Point{} : Point{this, issued_};
}

bool QueueState::is_after(Point other) const {
    return other.queue->has_settled(other.ticket) || std::ranges::any_of(followed_, [&](const Followed& followed) {
               return followed.point.queue == other.queue && followed.point.ticket >= other.ticket;
           });
}

Mark QueueState::add_mark() {
    marks_.push_back({issued_, stream_->record()});
    if (marks_.size() > most_marks) marks_.pop_front();
    return marks_.back();
}

Mark QueueState::mark_after(Ticket ticket) {
    if (has_settled(ticket)) return {ticket, nullptr};
    const auto found = std::ranges::lower_bound(marks_, ticket, {}, &Mark::ticket);
    return found != marks_.end() ? *found : add_mark();
}

void QueueState::follow(QueueState& other, const Mark& mark) {
    if (&other == this || is_after({&other, mark.ticket})) return;
    if (&other.device == &device) {
        stream_->wait(mark.marker);
    } else {
        // Streams of two devices cannot wait for each other. If the other has failed, settling it tells.
        error_of([&] { mark.marker->wait(); });
    }
    std::erase_if(followed_, [&](const Followed& followed) { return followed.point.queue == &other; });
    followed_.push_back({{&other, mark.ticket}, issued_});
}

void QueueState::collect_reports() {
    if (reports_.is_empty()) return;
    keep(error_of([&] { stream_->finish(); }));
    keep(error_of([&] { reports_.collect(*stream_); }));
}

void QueueState::keep(std::exception_ptr error) {
    if (!error_) error_ = std::move(error);
}

void QueueState::note_settled(Ticket ticket) {
    if (!has_settled(ticket)) settled.store(ticket, std::memory_order_release);
    while (!marks_.empty() && marks_.front().ticket <= ticket) marks_.pop_front();
}

Point QueueState::unsettled_predecessor(Ticket ticket) const {
    for (const auto& [point, since] : followed_) {
        if (since <= ticket && !point.queue->has_settled(point.ticket)) return point;
    }
    return {};
}

DeviceState& device_of(const QueueState& queue) { return queue.device; }

Turn::Turn(QueueState& queue, std::span<const ArrayUse> uses) : queue_(&queue) {
    require_own_process();
    if (Keeper::count.load(std::memory_order_relaxed) != 0) Keeper::before_work(uses);
    lock_ = std::unique_lock(queue.mutex_);
    ++queue.issued_;
    if (const Point blocker = claim(uses); blocker.queue != nullptr) claim_behind(blocker, uses);
}

Point Turn::claim(std::span<const ArrayUse> uses) {
    for (const ArrayUse& use : uses) {
        const Strided* array = use.array;
        const ByteRange range = range_of(array->layout);
        if (range.begin == range.end) continue;
        const Point blocker = array->allocation->claim({queue_, ticket()}, {range, use.writes}, array->layout);
        if (blocker.queue != nullptr) return blocker;
    }
    return {};
}

// The blockers' locks are held until the claim succeeds, or a busy queue could keep this one waiting for ever.
void Turn::claim_behind(Point blocker, std::span<const ArrayUse> uses) {
    std::vector<QueueState*> queues{queue_};
    while (blocker.queue != nullptr) {
        queues.insert(std::ranges::lower_bound(queues, &queue_of(blocker)), &queue_of(blocker));
        lock_.unlock();
        std::vector<std::unique_lock<std::mutex>> locks;
        for (QueueState* queue : queues) {
            if (queue == queue_) {
                lock_.lock();
            } else {
                locks.emplace_back(queue->mutex_);
            }
        }
        // The old ticket may have been waited for in the meantime, so it stands for no work.
        ++queue_->issued_;
        while (blocker.queue != nullptr && std::ranges::binary_search(queues, &queue_of(blocker))) {
            queue_->follow(queue_of(blocker), queue_of(blocker).mark_after(blocker.ticket));
            blocker = claim(uses);
        }
    }
}

ReportBuffer& Turn::open_reports() {
    ReportBuffer& reports = queue_->reports_;
    if (reports.is_full()) queue_->collect_reports();
    if (reports.is_empty()) queue_->first_report_ = ticket();
    return reports;
}

void Turn::launch(const Submission& submission) {
    const jit::Source& source = *submission.shape.source;
    if (submission.reports_buffer >= 0) {
        submission.buffers[submission.reports_buffer] = report_memory(source);
        const std::uint32_t serial = open_reports().add(submission);
        if (submission.serial_parameter >= 0) submission.parameters[submission.serial_parameter] = serial;
    }
    const DeviceSpan span(*this, submission);
    if (submission.stopwatch != nullptr) submission.stopwatch->start(stream());
    stream().launch(launch_of(submission));
    if (submission.stopwatch != nullptr) submission.stopwatch->stop(stream());
    count(counters.launches);
}

} // namespace lambent::detail
