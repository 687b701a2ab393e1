#include "backends/src/opencl/driver/device.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>

namespace lambent::backends::opencl {
namespace {

using namespace std::chrono_literals;

constexpr int commands_for_each_marker = 1024;
constexpr std::size_t most_markers = 3;

std::atomic<bool> has_shared_queue = false;

/// Waits for a command to reach a state, or to fail, which the next wait for its queue reports. False if it gave up.
bool wait_for_state(cl_event command, cl_int wanted, bool may_give_up) {
    const auto deadline = std::chrono::steady_clock::now() + 1s;
    // The states count down. Not every driver calls back for each, so they are polled.
    for (auto pause = 20us; query<cl_int>(api().clGetEventInfo, command, CL_EVENT_COMMAND_EXECUTION_STATUS) > wanted;
         pause = std::min(2 * pause, 500us)) {
        if (may_give_up && std::chrono::steady_clock::now() > deadline) return false;
        std::this_thread::sleep_for(pause);
    }
    return true;
}

} // namespace

void note_shared_queue() { has_shared_queue = true; }

void wait_until_compiled(cl_event launch) {
    // PoCL submits a launch when those before it are done, and compiles it between that and running it.
    if (wait_for_state(launch, CL_SUBMITTED, has_shared_queue)) wait_for_state(launch, CL_RUNNING, false);
}

Owned<cl_event> enqueue_marker(cl_command_queue queue) {
    cl_event event = nullptr;
    check(api().clEnqueueMarkerWithWaitList(queue, 0, nullptr, &event), "record an event");
    Owned<cl_event> marker(event);
    check(api().clFlush(queue), "start queued work"); // or another queue might wait for it for ever
    return marker;
}

void Backlog::add(cl_command_queue queue) {
    if (++since_marker_ < commands_for_each_marker) return;
    since_marker_ = 0;
    markers_.push_back(enqueue_marker(queue));
    if (markers_.size() <= most_markers) return;
    wait_for_state(markers_.front().get(), CL_COMPLETE, has_shared_queue);
    markers_.pop_front();
}

} // namespace lambent::backends::opencl
