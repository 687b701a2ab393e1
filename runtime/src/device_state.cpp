#include "runtime/src/device_state.hpp"

#include "runtime/src/host_call.hpp"
#include "runtime/src/process_exit.hpp"
#include "runtime/src/queue_state.hpp"

#include <utility>

namespace lambent::detail {

DeviceState::DeviceState(std::string device_name, std::unique_ptr<backends::Driver> device_driver)
    : name(std::move(device_name)), driver(std::move(device_driver)) {}

DeviceState::~DeviceState() = default;

std::shared_ptr<QueueState> DeviceState::open_queue(std::unique_ptr<backends::Stream> stream) {
    std::unique_lock lock(mutex_);
    if (queues_.empty()) finish_at_exit(*this);
    if (closed_.empty()) {
        queues_.push_back(std::make_unique<QueueState>(*this, static_cast<int>(queues_.size())));
        closed_.push_back(queues_.back().get());
    }
    QueueState* queue = closed_.back();
    closed_.pop_back();
    lock.unlock();

    queue->open(std::move(stream));
    return {queue, [this](QueueState* closing) {
                if (in_forked_child || process_is_exiting) return finish_unsettled_work();
                // A destructor cannot throw, so the device's next wait or read does.
                if (const std::exception_ptr error = closing->close()) default_queue(*this).defer(error);
                const std::scoped_lock closed_lock(mutex_);
                closed_.push_back(closing);
            }};
}

std::vector<QueueState*> DeviceState::queues() {
    const std::scoped_lock lock(mutex_);
    std::vector<QueueState*> all;
    all.reserve(queues_.size());
    for (const auto& queue : queues_) all.push_back(queue.get());
    return all;
}

QueueState& default_queue(DeviceState& device) {
    if (QueueState* queue = device.default_.load(std::memory_order_acquire)) return *queue;
    require_own_process();
    const std::scoped_lock lock(device.default_mutex_);
    if (!device.default_owner_) device.default_owner_ = device.open_queue(device.driver->make_stream());
    device.default_.store(device.default_owner_.get(), std::memory_order_release);
    return *device.default_owner_;
}

const std::string& name_of(const DeviceState& device) { return device.name; }

backends::Driver& driver_of(DeviceState& device) {
    require_own_process();
    return *device.driver;
}

} // namespace lambent::detail
