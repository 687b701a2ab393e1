#pragma once

#include "backends/src/driver.hpp"

#include <atomic>

namespace lambent::detail {

/// The device's time for one launch. One thread submits the launch, and any may ask.
class Stopwatch {
public:
    void start(backends::Stream& stream) {
        if (stream.can_be_timed()) start_ = stream.record();
    }
    void stop(backends::Stream& stream) {
        if (start_) stop_ = stream.record();
    }
    /// The submitting thread is done with it, whether or not the launch was queued.
    void release() { is_released_.store(true, std::memory_order_release); }

    bool has_stopped() const { return is_released_.load(std::memory_order_acquire) && (!stop_ || stop_->done()); }
    /// Once it has stopped. It is 0 if the launch was not timed.
    double seconds() const { return stop_ ? 1e-9 * std::max<double>(stop_->since(*start_).count(), 1) : 0; }

private:
    std::shared_ptr<backends::Marker> start_, stop_;
    std::atomic<bool> is_released_ = false;
};

} // namespace lambent::detail
