#pragma once

// A Kernel's traces. One is used again only while it is what the body would record now.

#include "dsl/src/recorder.hpp"
#include "dsl/src/static_numbers.hpp"

#include <lambent/kernel.hpp>

#include <atomic>
#include <list>
#include <mutex>

namespace lambent::detail {

/// Records a body for a launch, and counts that.
void trace_body(dsl::Recorder& recorder, const Domain& domain, dsl::Recorder::Captures captures, Body body,
                Location location);

struct KernelState {
    struct Trace {
        const void* signature = nullptr;
        dsl::Tape tape;
        dsl::Hash shape{};
        dsl::StaticNumbers statics;
        std::atomic<std::uint64_t> calls = 1;
        std::atomic<bool> is_stale = false; ///< The body reads something that changes.
    };

    KernelState(const LaunchOptions& with_options, bool captures, Location made_at);

    /// The trace for this call, or null if the body has to be traced for each. Throws TraceError if it finds that
    /// earlier calls may have used a stale trace.
    const Trace* trace_for(const void* signature, const Domain& domain, Body body, dsl::Recorder& recorder);

    const std::string name;
    const LaunchOptions options;
    const Location location;

private:
    bool is_fresh(Trace& trace, const Domain& domain, Body body, dsl::Recorder& recorder) const;

    const bool captures_; ///< Its references may be dead by now, so the body is not run again.
    std::mutex mutex_;
    std::list<Trace> traces_;
    std::atomic<Trace*> first_trace_ = nullptr; ///< Usually the only one, and found without the lock.
};

} // namespace lambent::detail
