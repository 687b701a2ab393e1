#include "backends/src/host/host_stream.hpp"

#include "backends/src/host/host_driver.hpp"

#include <cstring>

namespace lambent::backends {
namespace {

using Clock = std::chrono::steady_clock;

/// Moving this much takes about as long as waking a thread.
constexpr std::int64_t brief_bytes = std::int64_t{128} << 10;

/// Calls `work(offset, size)` on pieces of a range, in parallel if it is long: one core cannot fill the memory bus.
template <class Work>
void in_pieces(std::int64_t bytes, const Work& work) {
    constexpr std::int64_t shortest_piece = std::int64_t{4} << 20;
    if (bytes <= 0) return;
    if (bytes <= shortest_piece) return work(0, static_cast<std::size_t>(bytes));
    in_parallel(0, bytes, shortest_piece,
                [&](std::int64_t first, std::int64_t last) { work(first, static_cast<std::size_t>(last - first)); });
}

class HostMarker final : public Marker {
public:
    bool done() override { return done_.load(std::memory_order_acquire); }
    void wait() override {
        if (!done()) queue_->wait(ticket_);
    }
    std::chrono::nanoseconds since(Marker& earlier) override { return time_ - static_cast<HostMarker&>(earlier).time_; }

    void reach() {
        time_ = Clock::now();
        done_.store(true, std::memory_order_release);
    }

    void await_in(std::shared_ptr<WorkQueue> queue, WorkQueue::Ticket ticket) {
        queue_ = std::move(queue);
        ticket_ = ticket;
    }

private:
    std::shared_ptr<WorkQueue> queue_;
    WorkQueue::Ticket ticket_ = 0;
    Clock::time_point time_;
    std::atomic<bool> done_ = false;
};

} // namespace

void HostStream::launch(const Launch& launch) {
    const auto* program = static_cast<const HostProgram*>(launch.program);
    if (program->is_brief(launch) && queue_->run_if_idle([&] { program->run(launch); })) return;
    Pending& pending = take_pending();
    pending.parameters.assign(launch.parameters.begin(), launch.parameters.end());
    pending.buffers.assign(launch.buffers.begin(), launch.buffers.end());
    pending.launch = launch;
    pending.launch.parameters = pending.parameters;
    pending.launch.buffers = pending.buffers;
    pending.ticket = queue_->push([program, &pending] { program->run(pending.launch); });
}

HostStream::Pending& HostStream::take_pending() {
    if (pending_.empty() || !queue_->has_completed(pending_.front().ticket)) return pending_.emplace_back();
    pending_.splice(pending_.end(), pending_, pending_.begin());
    return pending_.back();
}

void HostStream::zero(Pointer to, std::int64_t bytes) {
    submit(bytes <= brief_bytes, [first = address_of(to), bytes] {
        in_pieces(bytes, [&](std::int64_t offset, std::size_t size) { std::memset(first + offset, 0, size); });
    });
}

void HostStream::copy(Pointer to, Pointer from, std::int64_t bytes) {
    transfer(address_of(to), address_of(from), bytes);
}

void HostStream::upload(Pointer to, const void* from, std::int64_t bytes) { transfer(address_of(to), from, bytes); }

void HostStream::download(void* to, Pointer from, std::int64_t bytes) { transfer(to, address_of(from), bytes); }

void HostStream::transfer(void* to, const void* from, std::int64_t bytes) {
    submit(bytes <= brief_bytes, [to, from, bytes] {
        in_pieces(bytes, [&](std::int64_t offset, std::size_t size) {
            std::memcpy(static_cast<std::byte*>(to) + offset, static_cast<const std::byte*>(from) + offset, size);
        });
    });
}

std::shared_ptr<Marker> HostStream::record() {
    auto marker = std::make_shared<HostMarker>();
    if (!queue_->run_if_idle([&] { marker->reach(); })) {
        marker->await_in(queue_, queue_->push([marker] { marker->reach(); }));
    }
    return marker;
}

void HostStream::wait(const std::shared_ptr<Marker>& marker) {
    if (!marker->done()) queue_->push([marker] { marker->wait(); });
}

} // namespace lambent::backends
