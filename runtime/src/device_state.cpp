#include "runtime/src/device_state.hpp"

#include "runtime/src/host_call.hpp"
#include "runtime/src/profile.hpp"
#include "runtime/src/queue_state.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <utility>

namespace lambent::detail {
namespace {

/// The devices that have had a queue. Like all state here it is leaked, so that a global Array may outlive `main`.
struct ActiveDevices {
    std::mutex mutex;
    std::vector<DeviceState*> devices;
};

ActiveDevices& active_devices() {
    static auto* active = new ActiveDevices;
    return *active;
}

/// With `for_good`, no later call touches these devices, since their drivers may have ended by then.
void drain_devices(bool for_good) {
    std::unique_lock lock(active_devices().mutex);
    const std::vector<DeviceState*> devices = active_devices().devices;
    if (for_good) active_devices().devices.clear();
    lock.unlock();
    for (DeviceState* device : devices) {
        for (QueueState* queue : device->queues()) {
            try {
                queue->finish();
            } catch (const std::exception& error) {
                std::fprintf(stderr, "%s\n", error.what());
            }
        }
    }
}

void drain_at_exit() {
    if (in_forked_child) return;
    drain_devices(true);
    resolve_profile();
}

/// PoCL compiles a queued kernel on a thread of its own, with statics that are made too late for any exit handler of
/// ours to run before their destructors. Only the exiting thread's own objects are destroyed earlier than those.
struct DrainBeforeHandlers {
    ~DrainBeforeHandlers() {
        if (gettid() == getpid() && !in_forked_child) drain_devices(false);
    }
};

[[gnu::constructor]] void watch_loading_thread() { thread_local const DrainBeforeHandlers drain; }

/// Exit handlers run last first, so one that is added after a device has started runs before its driver's own.
void drain_before_driver_ends(DeviceState& device) {
    is_profiling(); // The profile is written after that.
    const std::scoped_lock lock(active_devices().mutex);
    active_devices().devices.push_back(&device);
    std::atexit(drain_at_exit);
}

} // namespace

DeviceState::DeviceState(std::string device_name, std::unique_ptr<backends::Driver> device_driver)
    : name(std::move(device_name)), driver(std::move(device_driver)) {}

DeviceState::~DeviceState() = default;

std::shared_ptr<QueueState> DeviceState::open_queue(std::unique_ptr<backends::Stream> stream) {
    std::unique_lock lock(mutex_);
    if (queues_.empty()) drain_before_driver_ends(*this);
    if (closed_.empty()) {
        queues_.push_back(std::make_unique<QueueState>(*this, static_cast<int>(queues_.size())));
        closed_.push_back(queues_.back().get());
    }
    QueueState* queue = closed_.back();
    closed_.pop_back();
    lock.unlock();

    queue->open(std::move(stream));
    return {queue, [this](QueueState* closing) {
                if (in_forked_child) return;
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
