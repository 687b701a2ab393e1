#include "runtime/src/queue/profile.hpp"

#include "runtime/src/base/host_call.hpp"
#include "runtime/src/memory/device_state.hpp"
#include "runtime/src/memory/layout.hpp"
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

/// The bytes that a device reads and writes in a microsecond as it copies more than its caches hold, or 0.
double measure_copy_speed(backends::Driver& driver, backends::Stream& stream) {
    const std::int64_t bytes = std::int64_t{driver.info().compute_units < 8 ? 64 : 256} << 20;
    if (driver.is_referee() || driver.free_bytes() < 8 * bytes) return 0;
    const auto release = [&](void* memory) { driver.release(memory, 2 * bytes); };
    const std::unique_ptr<void, decltype(release)> memory(driver.allocate(2 * bytes), release);
    if (!memory) return 0;
    stream.zero({memory.get()}, 2 * bytes);
    Microseconds best = Microseconds::max();
    for (int round = 0; round < 3; ++round) {
        const std::shared_ptr<backends::Marker> begin = stream.record();
        stream.copy({memory.get(), bytes}, {memory.get()}, bytes);
        const std::shared_ptr<backends::Marker> end = stream.record();
        stream.finish();
        best = std::min<Microseconds>(best, end->since(*begin));
    }
    return best.count() > 0 ? 2 * static_cast<double>(bytes) / best.count() : 0;
}

class Profile {
public:
    explicit Profile(std::string path) : path_(std::move(path)) {}

    void add_host_span(Subject subject, Clock::time_point begin) {
        const Clock::time_point end = Clock::now();
        const std::scoped_lock lock(mutex_);
        add({intern(std::move(subject)), gettid(), begin - start_, end - begin});
    }

    std::string title_for(std::string title, const std::array<std::uint64_t, 2>& shape) {
        const std::scoped_lock lock(mutex_);
        auto& shapes = shapes_[title];
        const std::size_t number = shapes.try_emplace(shape, shapes.size() + 1).first->second;
        return number == 1 ? title : fmt::format("{} #{}", title, number);
    }

    /// The first time, while the device is still idle, this measures its copy speed and ties its clock to the host's.
    void start_clock(DeviceState& device) {
        const std::scoped_lock lock(mutex_);
        if (clocks_.contains(&device)) return;
        DeviceClock clock;
        clock.stream = device.driver->make_stream();
        copy_speeds_[device.name] = measure_copy_speed(*device.driver, *clock.stream);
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
        constexpr std::string_view columns = "{:>10} {:>8} {:>10} {:>9} {:>8} {:>7}  {:<7} {}\n";
        support::tell("profile");
        fmt::print(stderr, columns, "total ms", "calls", "mean us", "MB/call", "GB/s", "of copy", "where", "what");
        for (const auto& [subject, total] : rows) {
            if (total.calls == 0) continue;
            const double time = total.time.count(), calls = static_cast<double>(total.calls);
            const double bytes = static_cast<double>(total.bytes) * (subject.category == "copy" ? 2 : 1);
            const bool has_rate = bytes != 0 && time > 0;
            const bool stays_on_device = subject.category != "upload" && subject.category != "download";
            const double copy_speed = has_rate && stays_on_device ? copy_speeds_.at(subject.place) : 0;
            fmt::print(stderr, columns, fmt::format("{:.3f}", time / 1e3), total.calls,
                       fmt::format("{:.1f}", time / calls),
                       bytes != 0 ? fmt::format("{:.3f}", bytes / calls / 1e6) : "",
                       has_rate ? fmt::format("{:.1f}", bytes / time / 1e3) : "",
                       copy_speed != 0 ? fmt::format("{:.0f}%", 100 * bytes / time / copy_speed) : "", subject.place,
                       support::printable(title(subject)));
        }
        print_legend();
    }

    void print_legend() const {
        std::string speeds;
        for (const auto& [device, speed] : copy_speeds_) {
            if (speed != 0) speeds += fmt::format(", {:.1f} GB/s on {}", speed / 1e3, device);
        }
        fmt::print(stderr,
                   "  Times are the device's own, or the host's to trace a kernel, compile it, or load it from "
                   "the disk cache.\n  MB/call counts each array once if it is read, and once if it is written.\n");
        if (!speeds.empty())
            fmt::print(stderr, "  \"of copy\" is against a copy too large for the caches{}.\n", speeds);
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
    std::map<std::string, std::map<std::array<std::uint64_t, 2>, std::size_t>> shapes_; ///< Numbered, by title.
    std::map<std::string, double> copy_speeds_;                                         ///< By device.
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

std::string profile_title(std::string_view name, std::string_view site, const std::array<std::uint64_t, 2>& shape) {
    return profile->title_for(name.empty() ? std::string(site) : fmt::format("{} at {}", name, site), shape);
}

std::int64_t bytes_moved(const Submission& launch) {
    if (launch.kept_bytes != 0) return launch.kept_bytes;
    double items = 1;
    for (const std::int64_t size : launch.shape.size) items *= static_cast<double>(size);
    for (const int threads : launch.shape.block) items *= threads;
    double moved = 0;
    for (const ArrayUse& use : launch.uses) {
        const Layout& layout = use.array->layout;
        const ByteRange range = range_of(layout); // which is the less where elements repeat
        auto bytes = static_cast<double>(std::min(byte_count(layout), range.end - range.begin));
        if (use.item_bytes != 0) bytes = std::min(bytes, items * use.item_bytes);
        moved += bytes * (int{use.reads} + int{use.writes});
    }
    return static_cast<std::int64_t>(moved);
}

void ProfileSpan::end() const noexcept {
    if (!in_forked_child) profile->add_host_span({"host", stage_, title_ != nullptr ? *title_ : ""}, begin_);
}

void DeviceSpan::begin() {
    profile->start_clock(turn_->queue().device);
    begin_ = turn_->stream().record();
}

void DeviceSpan::end() const noexcept {
    const QueueState& queue = turn_->queue();
    Subject subject = launch_ != nullptr ? Subject{queue.device.name, "kernel", launch_->owner->title}
                                         : Subject{queue.device.name, name_, ""};
    const std::int64_t bytes = launch_ != nullptr ? bytes_moved(*launch_) : bytes_;
    try {
        profile->add_device_span(queue, std::move(subject), bytes, begin_, turn_->stream().record());
    } catch (const DeviceError&) { // NOLINT(bugprone-empty-catch): the device says so again at the next wait.
    }
}

} // namespace lambent::detail
