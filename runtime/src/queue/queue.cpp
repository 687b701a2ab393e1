#include "runtime/src/base/host_call.hpp"
#include "runtime/src/memory/device_state.hpp"
#include "runtime/src/queue/queue_state.hpp"
#include "runtime/src/queue/recording.hpp"

#include <lambent/error.hpp>
#include <lambent/queue.hpp>

#include <fmt/format.h>

namespace lambent {

void detail::submit(QueueState& queue, const Submission& submission) {
    if (current_recording != nullptr) return current_recording->add(queue, submission);
    Turn(queue, submission.uses).launch(submission);
}

bool Event::done() const {
    detail::require_own_process();
    return inside_->mark.marker->done();
}

void Event::wait() const {
    detail::require_can_wait({"Event::wait()", detail::nowhere()});
    if (const std::exception_ptr error = inside_->queue->settle(inside_->mark.ticket)) std::rethrow_exception(error);
    inside_->mark.marker->wait();
}

std::chrono::duration<double> elapsed(const Event& from, const Event& to) {
    const detail::EventState& first = *detail::Inside::of(from);
    const detail::EventState& second = *detail::Inside::of(to);
    if (&first.queue->device != &second.queue->device) {
        throw Error(fmt::format("elapsed() needs two events of one device, but got one of {} and one of {}",
                                first.queue->device.name, second.queue->device.name));
    }
    from.wait();
    to.wait();
    return second.mark.marker->since(*first.mark.marker);
}

Queue::Queue(Device device) {
    detail::require_host({"Queue()", detail::nowhere()});
    detail::DeviceState& owner = detail::state_of(device);
    inside_ = owner.queues->open(owner.driver->make_stream());
}

Device Queue::device() const { return Device(inside_->device); }

Event Queue::record() const {
    detail::require_can_wait({"Queue::record()", detail::nowhere()});
    detail::Turn turn(*inside_, {});
    return Event(std::make_shared<detail::EventState>(detail::EventState{inside_.get(), turn.mark()}));
}

void Queue::wait(const Event& event) const {
    detail::require_can_wait({"Queue::wait()", detail::nowhere()});
    detail::Turn(*inside_, {}).wait_for(*event.inside_);
}

void Queue::wait() const {
    detail::require_can_wait({"Queue::wait()", detail::nowhere()});
    inside_->finish();
}

} // namespace lambent
