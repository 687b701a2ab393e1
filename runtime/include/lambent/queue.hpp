#pragma once

#include <lambent/array.hpp>
#include <lambent/kernel.hpp>

#include <chrono>

namespace lambent {

namespace detail {
struct EventState;
} // namespace detail

/// A point in a queue, which Queue::record makes. A copy names the same point.
class Event {
public:
    /// Whether the work before it has finished.
    bool done() const;
    /// Waits for the work before it. Shows what those kernels printed, and throws what they raised.
    void wait() const;

    Event(const Event&) = default;
    Event& operator=(const Event&) = default;

private:
    friend Queue;
    friend detail::Inside;
    explicit Event(std::shared_ptr<const detail::EventState> inside) : inside_(std::move(inside)) {}

    std::shared_ptr<const detail::EventState> inside_;
};

/// The time between two events of one device, by the device's own clock. It waits for both.
std::chrono::duration<double> elapsed(const Event& from, const Event& to);

/// Work that runs in order on one device, while the host and other queues carry on. Work on the same memory from two
/// queues is ordered automatically. A copy names the same queue, and the last copy to be destroyed waits for it.
class Queue : public detail::Launches<Queue> {
public:
    /// A new queue.
    explicit Queue(Device device = Device::preferred());
    explicit Queue(std::shared_ptr<detail::QueueState> inside) : inside_(std::move(inside)) {}

    Queue(const Queue&) = default;
    Queue& operator=(const Queue&) = default;

    Device device() const;

    /// Copies between arrays of one shape, of which at least one is on this queue's device. They may overlap.
    template <class T, detail::ReadsAs<const T> U, int Rank>
    void copy(const Array<T, Rank>& to, const Array<U, Rank>& from, detail::Location location = detail::here()) const {
        static_assert(!std::is_const_v<T>, "lambent: an Array<const T> is read-only");
        detail::copy_array(state(), detail::Inside::of(to), detail::Inside::of(from), {"copy()", location});
    }

    /// Uploads a contiguous host range of the same size. Pinned memory is read when the copy runs; any other is free
    /// to change on return.
    template <class T, int Rank, detail::HostRange<T> Range>
    void copy(const Array<T, Rank>& to, Range&& from, detail::Location location = detail::here()) const {
        static_assert(!std::is_const_v<T>, "lambent: an Array<const T> is read-only");
        detail::upload_array(state(), detail::Inside::of(to), std::data(from), std::size(from), {"copy()", location});
    }

    /// Downloads into a contiguous host range of the same size. Unless that is pinned, this waits for the queue.
    template <class T, int Rank, detail::WritableHostRange<std::remove_const_t<T>> Range>
    void copy(Range&& to, const Array<T, Rank>& from, detail::Location location = detail::here()) const {
        detail::download_array(state(), std::data(to), std::size(to), detail::Inside::of(from), {"copy()", location});
    }

    /// The point after the work so far.
    Event record() const;
    /// Later work starts after the event. For an event of another device, the host does the waiting, here.
    void wait(const Event& event) const;
    /// Waits for the work so far. Shows what its kernels printed, and throws what they raised.
    void wait() const;

    friend bool operator==(const Queue& a, const Queue& b) { return a.inside_ == b.inside_; }

private:
    friend detail::Launches<Queue>;
    friend detail::Inside;
    detail::QueueState* state() const { return inside_.get(); }

    std::shared_ptr<detail::QueueState> inside_;
};

} // namespace lambent
