#include "runtime/src/queue/profile.hpp"

#include "runtime/src/base/host_call.hpp"
#include "runtime/src/memory/device_state.hpp"
#include "runtime/src/queue/queue_state.hpp"
#include "support/src/settings.hpp"

#include <lambent/error.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <unistd.h>

namespace lambent::detail {
namespace {

using Clock = std::chrono::steady_clock;
using Microseconds = std::chrono::duration<double, std::micro>;

/// Later spans still count in the table. More would make a file that no viewer opens.
constexpr std::size_t most_spans = 1'000'000;

/// A row of the table: a kernel or a kind of copy on one device, or a stage of the host's work.
struct Subject {
    std::string place, category, name;

    friend auto operator<=>(const Subject&, const Subject&) = default;
};

struct Total {
    std::int64_t calls = 0, bytes = 0;
    Microseconds time{};
};

struct Span {
    const Subject* subject;
    int track; ///< A thread of the host, or a queue of a device.
    Microseconds begin{}, length{};
    std::int64_t bytes = 0;
};

std::string name_of(const jit::Source& kernel) {
    if (!kernel.name.empty() || kernel.sites.empty()) return kernel.name;
    return jit::describe(kernel.sites.front());
}

class Profile {
public:
    explicit Profile(std::string path) : path_(std::move(path)) {}

    void add_host_span(Subject subject, Clock::time_point begin) {
        const Clock::time_point end = Clock::now();
        const std::scoped_lock lock(mutex_);
        add({intern(std::move(subject)), gettid(), begin - start_, end - begin});
    }

    /// Ties the device's clock to the host's, the first time.
    void start_clock(DeviceState& device) {
        const std::scoped_lock lock(mutex_);
        if (clocks_.contains(&device)) return;
        DeviceClock clock;
        clock.stream = device.driver->make_stream();
        clock.origin = clock.stream->record();
        clock.origin->wait();
        clock.origin_time = Clock::now() - start_;
        clocks_.emplace(&device, std::move(clock));
    }

    void add_device_span(const QueueState& queue, Subject subject, std::int64_t bytes,
                         std::shared_ptr<backends::Marker> begin, std::shared_ptr<backends::Marker> end) {
        const std::scoped_lock lock(mutex_);
        DeviceClock& clock = clocks_.at(&queue.device);
        const Span span{.subject = intern(std::move(subject)), .track = queue.number, .bytes = bytes};
        clock.running.push_back({span, std::move(begin), std::move(end)});
        while (!clock.running.empty() && clock.running.front().end->done()) resolve_first(clock);
    }

    void resolve() {
        const std::scoped_lock lock(mutex_);
        for (auto& [device, clock] : clocks_) {
            try {
                while (!clock.running.empty()) resolve_first(clock);
            } catch (const DeviceError&) {
                clock.running.clear(); // A device that has failed has no times to give.
            }
        }
    }

    void write() {
        const std::scoped_lock lock(mutex_);
        print_table();
        std::ofstream file(path_);
        if (file) write_trace(file);
        if (!file.flush()) {
            const std::error_code error(errno, std::generic_category());
            fmt::print(stderr, "lambent: cannot write \"{}\", which LAMBENT_PROFILE names: {}\n",
                       support::printable(path_), error.message());
        } else if (spans_.size() == most_spans) {
            fmt::print(stderr, "lambent: the trace holds only the first {} events\n", most_spans);
        }
    }

private:
    struct Running {
        Span span;
        std::shared_ptr<backends::Marker> begin, end;
    };

    struct DeviceClock {
        std::unique_ptr<backends::Stream> stream;
        std::shared_ptr<backends::Marker> origin;
        Microseconds origin_time{};
        std::deque<Running> running;
    };

    const Subject* intern(Subject subject) { return &totals_.try_emplace(std::move(subject)).first->first; }

    void add(const Span& span) {
        Total& total = totals_.at(*span.subject);
        ++total.calls;
        total.bytes += span.bytes;
        total.time += span.length;
        if (spans_.size() < most_spans) spans_.push_back(span);
    }

    void resolve_first(DeviceClock& clock) {
        auto& [span, begin, end] = clock.running.front();
        end->wait();
        span.begin = clock.origin_time + begin->since(*clock.origin);
        span.length = end->since(*begin);
        add(span);
        clock.running.pop_front();
    }

    void print_table() const {
        std::vector<std::pair<Subject, Total>> rows(totals_.begin(), totals_.end());
        std::ranges::sort(rows, std::greater(), [](const auto& row) { return row.second.time; });
        fmt::print(stderr, "lambent: profile\n{:>12} {:>9} {:>12} {:>8}  {:<9} {}\n", "total ms", "calls", "mean us",
                   "GB/s", "where", "what");
        for (const auto& [subject, total] : rows) {
            if (total.calls == 0) continue;
            const double time = total.time.count();
            const bool has_rate = total.bytes != 0 && time > 0;
            const std::string rate =
                has_rate ? fmt::format("{:.1f}", static_cast<double>(total.bytes) / time / 1e3) : "";
            fmt::print(stderr, "{:12.3f} {:9} {:12.1f} {:>8}  {:<9} {}\n", time / 1e3, total.calls,
                       time / static_cast<double>(total.calls), rate, subject.place,
                       support::printable(title(subject)));
        }
    }

    static std::string title(const Subject& subject) {
        return subject.name.empty() ? subject.category : subject.category + ' ' + subject.name;
    }

    void write_trace(std::ostream& file) const {
        using Json = nlohmann::json;
        const char* separator = "";
        const auto write_event = [&](const Json& event) {
            file << std::exchange(separator, ",") << event.dump(-1, ' ', false, Json::error_handler_t::replace);
        };
        std::map<std::string, int> processes; // Viewers group tracks by process, so each place poses as one.
        file << R"({"traceEvents":[)";
        for (const Span& span : spans_) {
            const Subject& subject = *span.subject;
            const auto [process, is_new] = processes.try_emplace(subject.place, static_cast<int>(processes.size()) + 1);
            if (is_new) {
                write_event({{"name", "process_name"},
                             {"ph", "M"},
                             {"pid", process->second},
                             {"args", {{"name", subject.place}}}});
            }
            Json event{{"name", subject.category == "kernel" ? subject.name : title(subject)},
                       {"cat", subject.category},
                       {"ph", "X"},
                       {"pid", process->second},
                       {"tid", span.track},
                       {"ts", span.begin.count()},
                       {"dur", span.length.count()}};
            if (span.bytes != 0) event["args"] = {{"bytes", span.bytes}};
            write_event(event);
        }
        file << "]}";
    }

    std::string path_;
    Clock::time_point start_ = Clock::now();
    std::mutex mutex_;
    std::map<Subject, Total> totals_;
    std::vector<Span> spans_;
    std::map<const DeviceState*, DeviceClock> clocks_;
};

Profile* profile = nullptr;

} // namespace

bool open_profile() {
    constexpr const char* name = "LAMBENT_PROFILE";
    if (support::setting(name).empty() || support::is_switched_off(name)) return false;
    profile = new Profile(support::is_switched_on(name) ? std::filesystem::absolute("lambent-profile.json").string()
                                                        : support::path_setting(name));
    std::atexit([] {
        if (!devices_are_abandoned()) profile->write();
    });
    return true;
}

void resolve_profile() {
    if (is_profiling()) profile->resolve();
}

void ProfileSpan::end() const noexcept {
    if (!in_forked_child) profile->add_host_span({"host", stage_, kernel_ != nullptr ? name_of(*kernel_) : ""}, begin_);
}

void DeviceSpan::begin() {
    profile->start_clock(turn_->queue().device);
    begin_ = turn_->stream().record();
}

void DeviceSpan::end() const noexcept {
    const QueueState& queue = turn_->queue();
    Subject subject = kernel_ != nullptr ? Subject{queue.device.name, "kernel", name_of(*kernel_)}
                                         : Subject{queue.device.name, name_, ""};
    try {
        profile->add_device_span(queue, std::move(subject), bytes_, begin_, turn_->stream().record());
    } catch (const DeviceError&) { // NOLINT(bugprone-empty-catch): the device says so again at the next wait.
    }
}

} // namespace lambent::detail
