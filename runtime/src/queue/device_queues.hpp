#pragma once

#include "runtime/src/queue/queue_state.hpp"

namespace lambent::detail {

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
