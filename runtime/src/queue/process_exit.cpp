#include "runtime/src/queue/process_exit.hpp"

#include "runtime/src/base/background.hpp"
#include "runtime/src/base/host_call.hpp"
#include "runtime/src/memory/device_state.hpp"
#include "runtime/src/queue/profile.hpp"
#include "runtime/src/queue/queue_state.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <thread>

namespace lambent::detail {
namespace {

/// The devices that have had a queue.
struct ActiveDevices {
    std::mutex mutex;
    std::vector<DeviceState*> devices;
};

constinit ActiveDevices active;

void begin_exit() {
    if (in_forked_child) return;
    if (!process_is_exiting.exchange(true)) was_interrupted = survive_interruption();
    pause_background();
    finish_unsettled_work();
}

/// The main thread's own objects are destroyed before any exit handler runs, a driver's or the program's.
struct BeforeHandlers {
    ~BeforeHandlers() {
        if (gettid() == getpid()) begin_exit();
    }
};

[[gnu::constructor]] void watch_loading_thread() { thread_local const BeforeHandlers first; }

/// This runs after the destructors of the program's globals, which may have launched more.
[[gnu::destructor]] void after_handlers() { finish_unsettled_work(); }

template <class Work>
void show_error_of(const Work& work) noexcept {
    try {
        work();
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
    }
}

} // namespace

void finish_at_exit(DeviceState& device) {
    is_profiling(); // The profile is written after the handler below.
    const std::scoped_lock lock(active.mutex);
    active.devices.push_back(&device);
    // Exit handlers run last first, so one that is added after a device has started runs before its driver's own.
    std::atexit([] {
        begin_exit();
        if (!devices_are_abandoned()) resolve_profile();
    });
}

std::vector<Point> unsettled_work() {
    std::unique_lock lock(active.mutex);
    const std::vector<DeviceState*> devices = active.devices;
    lock.unlock();
    std::vector<Point> work;
    for (DeviceState* device : devices) {
        for (QueueState* queue : device->queues->all()) {
            if (const Point latest = queue->unsettled(); latest.queue != nullptr) work.push_back(latest);
        }
    }
    return work;
}

void finish_unsettled_work() noexcept {
    if (devices_are_abandoned()) return;
    show_error_of([] {
        const std::vector<Point> work = unsettled_work();
        if (work.empty()) return;
        // On a new thread, because what a driver keeps for this one may have been destroyed already.
        std::thread([&] {
            for (const Point point : work) show_error_of([&] { queue_of(point).finish(); });
        }).join();
    });
}

} // namespace lambent::detail
