#pragma once

// A Kernel's traces. One is used again only while it is what the body would record now.

#include "dsl/src/recorder.hpp"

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
    const Trace* trace_for(const void* signature, const Domain& domain, Body body, dsl::Recorder& recorder) {
        Trace* first = first_trace_.load(std::memory_order_acquire);
        if (first != nullptr && first->signature == signature) return if_fresh(*first, domain, body, recorder);
        return find_or_record(signature, domain, body, recorder);
    }

    const std::string name;
    const LaunchOptions options;
    const Location location;

private:
    const Trace* if_fresh(Trace& trace, const Domain& domain, Body body, dsl::Recorder& recorder) const {
        if (trace.is_stale) return nullptr;
        // Two threads may count one call between them, which still passes through every number.
        const std::uint64_t call = trace.calls.load(std::memory_order_relaxed) + 1;
        trace.calls.store(call, std::memory_order_relaxed);
        if (!trace.statics.is_empty() && trace.statics.have_changed())
            note_changed_static(trace);
        else if ((call & (call - 1)) == 0 && !captures_)
            trace_again(trace, call, domain, body, recorder);
        return trace.is_stale ? nullptr : &trace;
    }

    const Trace* find_or_record(const void* signature, const Domain& domain, Body body, dsl::Recorder& recorder);
    void note_changed_static(Trace& trace) const;
    /// What the body reads through a pointer, or computes on the host, shows only in another trace.
    void trace_again(Trace& trace, std::uint64_t call, const Domain& domain, Body body, dsl::Recorder& recorder) const;

    const bool captures_; ///< Its references may be dead by now, so the body is not run again.
    std::mutex mutex_;
    std::list<Trace> traces_;
    std::atomic<Trace*> first_trace_ = nullptr; ///< Usually the only one, and found without the lock.
};

} // namespace lambent::detail
