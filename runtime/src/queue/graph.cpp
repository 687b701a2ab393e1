#include "runtime/src/base/host_call.hpp"
#include "runtime/src/memory/allocation.hpp"
#include "runtime/src/memory/device_state.hpp"
#include "runtime/src/memory/layout.hpp"
#include "runtime/src/queue/journal.hpp"
#include "runtime/src/queue/profile.hpp"
#include "runtime/src/queue/queue_state.hpp"
#include "runtime/src/queue/recording.hpp"

#include <lambent/error.hpp>
#include <lambent/graph.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace lambent {
namespace detail {
namespace {

/// Leaves one operand for each run of bytes that is read, and one for each that is written.
void merge(std::vector<Recording::Operand>& operands) {
    std::ranges::sort(operands, {}, [](const Recording::Operand& operand) {
        return std::tuple(operand.bytes.allocation.get(), operand.writes, operand.bytes.layout.offset);
    });
    std::vector<Recording::Operand> merged;
    for (Recording::Operand& next : operands) {
        Recording::Operand* last = merged.empty() ? nullptr : &merged.back();
        const ByteRange range = range_of(next.bytes.layout);
        if (last == nullptr || last->bytes.allocation != next.bytes.allocation || last->writes != next.writes ||
            range_of(last->bytes.layout).end < range.begin) {
            merged.push_back(std::move(next));
        } else {
            Layout& layout = last->bytes.layout;
            layout.shape[0] = std::max(layout.shape[0], range.end - layout.offset);
        }
    }
    operands = std::move(merged);
}

/// Whether an Array names other memory now, although the recorded work uses the values that it had before.
bool is_left_behind(const Recording& recording, const Strided& before, const Strided& now) {
    if (!before.allocation || !now.allocation) return false;
    if (before.allocation == now.allocation && before.layout == now.layout) return false;
    // Recorded work has not run, so memory that the body itself made holds nothing yet.
    if (before.allocation->is_from_graph && !before.allocation->was_ever_written()) return false;
    return std::ranges::any_of(recording.operands,
                               [&](const Recording::Operand& operand) { return may_overlap(operand.bytes, before); });
}

/// A replay repeats the work and not the assignments, so it would start from the same memory each time.
void refuse_rebinding(Recording& recording) {
    const auto rebound = std::exchange(recording.rebound, {});
    const auto is_wrong = [&](const auto& handle) { return is_left_behind(recording, handle.second, *handle.first); };
    if (std::ranges::none_of(rebound, is_wrong)) return;
    std::ranges::for_each(rebound, [](const auto& handle) { *handle.first = handle.second; });
    throw Error(
        describe(HostCall{"Graph()", recording.location}) +
        " got a body that makes an Array name other memory, with = or swap, which a replay cannot repeat. Write "
        "into the array with assign(), as in p.assign(2 * p), or record two steps, so that the swaps cancel");
}

} // namespace

void note_rebinding(Strided& handle) noexcept {
    for (Recording* recording = current_recording; recording != nullptr; recording = recording->outer) {
        recording->rebound.try_emplace(&handle, handle);
    }
}

void note_handle_end(Strided& handle) noexcept {
    for (Recording* recording = current_recording; recording != nullptr; recording = recording->outer) {
        recording->rebound.erase(&handle);
    }
}

void Recording::add(QueueState& queue, const Submission& submission) {
    add_uses(queue, submission.uses);
    Launch launch{submission,
                  {submission.parameters.begin(), submission.parameters.end()},
                  {submission.buffers.begin(), submission.buffers.end()},
                  submission.owner->shared_from_this()};
    // Moving the vectors leaves their elements where they are.
    launch.submission.parameters = launch.parameters;
    launch.submission.buffers = launch.buffers;
    if (is_profiling()) launch.submission.kept_bytes = bytes_moved(submission);
    launch.submission.uses = {};
    steps.emplace_back(std::move(launch));
}

void Recording::add(QueueState& queue, const Transfer& transfer, std::span<const ArrayUse> uses) {
    add_uses(queue, uses);
    steps.emplace_back(transfer);
}

void Recording::add_uses(QueueState& queue, std::span<const ArrayUse> uses) {
    if (device != nullptr && device != &queue.device) {
        throw LaunchError(fmt::format("{} needs all its work on one device, but got some for {} and some for {}",
                                      describe(HostCall{"Graph()", location}), device->name, queue.device.name));
    }
    device = &queue.device;
    for (const ArrayUse& use : uses) {
        const auto [begin, end] = range_of(use.array->layout);
        operands.push_back({{use.array->allocation, byte_layout(begin, end - begin)}, use.writes});
    }
}

class GraphState {
public:
    GraphState(Body body, Location location) : recording_{location} {
        recording_.outer = current_recording;
        {
            const RecordingScope scope(&recording_);
            const JournalScope listed(&calls_);
            body.run(body.closure);
        }
        refuse_rebinding(recording_);
        merge(recording_.operands);
        for (const auto& [bytes, writes] : recording_.operands) uses_.push_back({&bytes, writes});
        capture();
    }

    ~GraphState() {
        if (!devices_are_abandoned()) {
            for (const Point& replay : replays_) replay.queue->complete(replay.ticket);
        }
        if (devices_are_abandoned() || process_is_exiting) {
            [[maybe_unused]] const backends::Replay* leaked = captured_.release();
        }
    }

    GraphState(const GraphState&) = delete;
    GraphState& operator=(const GraphState&) = delete;

    void replay(QueueState* given, HostCall call) {
        require_host(call);
        if (recording_.device == nullptr) return;
        QueueState& queue = given != nullptr ? *given : default_queue(*recording_.device);
        if (&queue.device != recording_.device) {
            throw LaunchError(fmt::format("{} needs a queue of the graph's device, {}, but got one of {}",
                                          describe(call), recording_.device->name, queue.device.name));
        }
        through_journal([&] { run(queue); }, [&](Journal& journal, Body work) { journal.repeat(calls_, work); });
    }

private:
    void run(QueueState& queue) {
        const std::scoped_lock lock(mutex_);
        if (current_recording != nullptr) return add_to(*current_recording, queue);
        const bool is_captured = captured_ && (!reporting_ || &queue == &default_queue(queue.device));
        Turn turn(queue, uses_);
        if (is_captured) return run_captured(turn);
        for (auto& step : recording_.steps) {
            if (const auto* launch = std::get_if<Recording::Launch>(&step)) {
                turn.launch(launch->submission);
            } else {
                std::get<Transfer>(step).run(turn.stream());
            }
        }
    }

    /// Hands the steps to the driver, if each replay would make the very same calls and copy only pinned host memory.
    void capture() {
        std::vector<const Submission*> reporting;
        for (const auto& step : recording_.steps) {
            const auto* launch = std::get_if<Recording::Launch>(&step);
            if (launch == nullptr) continue;
            ++launch_count_;
            if (launch->submission.reports_buffer < 0) continue;
            const auto& messages = launch->submission.shape.source->messages;
            // Prints are put in order by their serials.
            if (std::ranges::count(messages, jit::Message::Kind::print, &jit::Message::kind) != 0) return;
            reporting.push_back(&launch->submission);
        }
        const auto is_foreign = [&](const ArrayUse& use) {
            return use.array->allocation && &device_of(*use.array->allocation) != recording_.device;
        };
        if (recording_.device == nullptr || std::ranges::any_of(uses_, is_foreign)) return;
        if (!reporting.empty()) report_to_default_queue(reporting);
        captured_ = recording_.device->driver->capture([&](backends::Stream& stream) {
            for (const auto& step : recording_.steps) {
                if (const auto* launch = std::get_if<Recording::Launch>(&step)) {
                    stream.launch(launch_of(launch->submission));
                } else {
                    std::get<Transfer>(step).run(stream);
                }
            }
        });
    }

    void report_to_default_queue(std::span<const Submission* const> submissions) {
        const Turn turn(default_queue(*recording_.device), {});
        const auto all = std::make_shared<CapturedLaunches>(submissions.size());
        for (const Submission* submission : submissions) {
            submission->buffers[submission->reports_buffer] = turn.report_memory(*submission->shape.source);
            if (submission->serial_parameter >= 0)
                submission->parameters[submission->serial_parameter] = all->first_serial + all->launches.size();
            all->launches.push_back(submission->shape);
            all->owners.push_back(submission->owner->shared_from_this());
        }
        reporting_ = all;
    }

    void run_captured(Turn& turn) {
        if (reporting_) turn.open_reports().add(reporting_);
        std::erase_if(replays_, [&](const Point& replay) { return replay.queue == &turn.queue(); });
        replays_.push_back({&turn.queue(), turn.ticket()});
        const DeviceSpan span(turn, "graph", 0);
        turn.stream().replay(*captured_);
        counters.launches.fetch_add(launch_count_, std::memory_order_relaxed);
    }

    void add_to(Recording& outer, QueueState& queue) const {
        std::span<const ArrayUse> uses = uses_;
        for (const auto& step : recording_.steps) {
            if (const auto* launch = std::get_if<Recording::Launch>(&step)) {
                Submission submission = launch->submission;
                submission.uses = std::exchange(uses, {});
                outer.add(queue, submission);
            } else {
                outer.add(queue, std::get<Transfer>(step), std::exchange(uses, {}));
            }
        }
    }

    std::mutex mutex_; ///< A replay writes its queue's report buffer into the steps' arguments.
    Recording recording_;
    CallList calls_;
    std::vector<ArrayUse> uses_;
    std::unique_ptr<backends::Replay> captured_;
    std::shared_ptr<const CapturedLaunches> reporting_; ///< If there are any, `captured_` is for the default queue.
    std::int64_t launch_count_ = 0;
    std::vector<Point> replays_; ///< The last use of `captured_` on each queue.
};

std::shared_ptr<GraphState> record_graph(Body body, Location location) {
    require_host({"Graph()", location});
    return std::make_shared<GraphState>(body, location);
}

} // namespace detail

void Graph::replay(detail::Location location) const { inside_->replay(nullptr, {"replay()", location}); }

void Graph::replay(const Queue& queue, detail::Location location) const {
    inside_->replay(detail::Inside::of(queue).get(), {"replay()", location});
}

} // namespace lambent
