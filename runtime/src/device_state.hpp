#pragma once

#include "runtime/src/pool.hpp"
#include "runtime/src/submit.hpp"

#include <lambent/device.hpp>

#include <atomic>

namespace lambent::detail {

struct DeviceState {
    DeviceState(std::string device_name, std::unique_ptr<backends::Driver> device_driver);
    ~DeviceState();

    /// A queue for this stream. The last owner waits for its work.
    std::shared_ptr<QueueState> open_queue(std::unique_ptr<backends::Stream> stream);
    /// Every queue that has been opened, closed ones too.
    std::vector<QueueState*> queues();

    const std::string name;
    const std::unique_ptr<backends::Driver> driver;
    Pool memory{*driver, Pool::Kind::device};
    Pool pinned{*driver, Pool::Kind::pinned};

private:
    friend QueueState& default_queue(DeviceState& device);

    std::mutex mutex_;
    /// The state of a closed queue is kept for the next one, so that a plain pointer to it is always valid.
    std::vector<std::unique_ptr<QueueState>> queues_;
    std::vector<QueueState*> closed_;

    std::mutex default_mutex_;
    std::shared_ptr<QueueState> default_owner_;
    std::atomic<QueueState*> default_ = nullptr;
};

DeviceState& state_of(const Device& device);

/// The device that works in the user's own context, which is added to those of `backend` if it is new.
DeviceState& adopt_device(std::string_view backend, void* context, void* device);

} // namespace lambent::detail
