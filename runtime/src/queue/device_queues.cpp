#include "runtime/src/queue/queue_state.hpp"

#include "runtime/src/queue/process_exit.hpp"

namespace lambent::detail {

std::shared_ptr<QueueState> DeviceQueues::open(std::unique_ptr<backends::Stream> stream) {
    std::unique_lock lock(mutex_);
    if (queues_.empty()) finish_at_exit(*device_);
    if (closed_.empty()) {
        queues_.push_back(std::make_unique<QueueState>(*device_, static_cast<int>(queues_.size())));
        closed_.push_back(queues_.back().get());
    }
    QueueState* queue = closed_.back();
    closed_.pop_back();
    lock.unlock();

    queue->open(std::move(stream));
    return {queue, [this](QueueState* closing) {
                if (in_forked_child || process_is_exiting) return finish_unsettled_work();
                // A destructor cannot throw, so the device's next wait or read does.
                if (const std::exception_ptr error = closing->close()) default_queue(*device_).defer(error);
                const std::scoped_lock closed_lock(mutex_);
                closed_.push_back(closing);
            }};
}

std::vector<QueueState*> DeviceQueues::all() {
    const std::scoped_lock lock(mutex_);
    std::vector<QueueState*> all;
    all.reserve(queues_.size());
    for (const auto& queue : queues_) all.push_back(queue.get());
    return all;
}

QueueState& default_queue(DeviceState& device) {
    DeviceQueues& queues = *device.queues;
    if (QueueState* queue = queues.default_.load(std::memory_order_acquire)) return *queue;
    require_own_process();
    const std::scoped_lock lock(queues.default_mutex_);
    if (!queues.default_owner_) queues.default_owner_ = queues.open(device.driver->make_stream());
    queues.default_.store(queues.default_owner_.get(), std::memory_order_release);
    return *queues.default_owner_;
}

} // namespace lambent::detail
