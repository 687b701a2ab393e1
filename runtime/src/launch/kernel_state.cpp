#include "runtime/src/launch/kernel_state.hpp"

#include "dsl/src/probe.hpp"
#include "runtime/src/base/host_call.hpp"
#include "runtime/src/launch/family.hpp"
#include "runtime/src/queue/profile.hpp"

#include <lambent/error.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace lambent::detail {
namespace {

using dsl::Recorder;

LaunchOptions named(LaunchOptions options, std::string_view name) {
    options.name = name;
    return options;
}

} // namespace

void trace_body(Recorder& recorder, const Domain& domain, Recorder::Captures captures, Body body, Location location) {
    const ProfileSpan span("trace");
    count(counters.traces);
    recorder.trace(domain.rank, captures, location, body.run, body.closure);
}

KernelState::KernelState(const LaunchOptions& with_options, bool captures, Location made_at)
    : name(with_options.name), options(named(with_options, name)), location(made_at), captures_(captures) {}

const KernelState::Trace* KernelState::find_or_record(const void* signature, const Domain& domain, Body body,
                                                      Recorder& recorder) {
    std::unique_lock lock(mutex_);
    if (const auto known = std::ranges::find(traces_, signature, &Trace::signature); known != traces_.end()) {
        lock.unlock();
        return if_fresh(*known, domain, body, recorder);
    }
    std::list<Trace> made(1);
    Trace& trace = made.front();
    Recorder watcher;
    watcher.statics = &trace.statics;
    trace_body(watcher, domain, Recorder::Captures::frozen, body, location);
    dsl::inspect_blocks(watcher.tape, Recorder::Captures::frozen, body.run, body.closure);
    trace.signature = signature;
    trace.shape = shape_of(watcher.tape, options);
    trace.tape = std::move(watcher.tape);
    traces_.splice(traces_.end(), made);
    first_trace_.store(&traces_.front(), std::memory_order_release);
    return &trace;
}

void KernelState::note_changed_static(Trace& trace) const {
    if (captures_) {
        throw TraceError(
            fmt::format("the frozen Kernel made at {} reads a global or static variable, which has changed "
                        "since it was compiled in; pass that as an argument",
                        dsl::describe(location)));
    }
    trace.is_stale = true;
}

void KernelState::trace_again(Trace& trace, std::uint64_t call, const Domain& domain, Body body,
                              Recorder& recorder) const {
    recorder.trace(domain.rank, Recorder::Captures::frozen, location, body.run, body.closure);
    if (shape_of(recorder.tape, options) == trace.shape) return;
    trace.is_stale = true;
    if (call == 2) return;
    throw TraceError(fmt::format("the Kernel made at {} depends on a host value that changed after its call {}, so the "
                                 "calls since then may have used the old one; pass it as an argument, or use launch()",
                                 dsl::describe(location), call / 2));
}

std::shared_ptr<KernelState> make_kernel(const LaunchOptions& options, bool captures, Location location) {
    return std::make_shared<KernelState>(options, captures, location);
}

} // namespace lambent::detail
