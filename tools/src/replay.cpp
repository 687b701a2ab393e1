// `lambent replay`.

#include "runtime/src/compiler/replay.hpp"

#include "support/src/settings.hpp"
#include "tools/src/commands.hpp"
#include "tools/src/elements.hpp"
#include "tools/src/json.hpp"
#include "tools/src/output.hpp"

#include <lambent/io.hpp>

#include <fmt/format.h>

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace lambent::tools {
namespace {

namespace fs = std::filesystem;
using capture::Capture;
using capture::Outcome;

Capture read_capture(const std::string& path) {
    const auto failure = [&](Status status, const std::string& cause) {
        return Failure(status, fmt::format("cannot replay \"{}\": {}", safe(path), safe_lines(cause)));
    };
    std::error_code error;
    const fs::file_status kind = fs::status(path, error);
    if (error) throw failure(fs::status_known(kind) ? not_found : trouble, error.message());
    if (!fs::is_regular_file(kind)) throw failure(trouble, "it is not a regular file");
    std::ifstream file(path, std::ios::binary);
    if (!file) throw failure(trouble, std::generic_category().message(errno));
    try {
        return capture::read(file, static_cast<std::int64_t>(fs::file_size(path)));
    } catch (const capture::Unreadable& unreadable) {
        throw failure(trouble, unreadable.problem);
    }
}

/// While it lives, what a kernel prints goes to the standard error, and so stays out of the JSON.
class Aside {
public:
    Aside() : output_(dup(STDOUT_FILENO)) { dup2(STDERR_FILENO, STDOUT_FILENO); }
    ~Aside() {
        dup2(output_, STDOUT_FILENO);
        close(output_);
    }
    Aside(const Aside&) = delete;
    Aside& operator=(const Aside&) = delete;

private:
    int output_;
};

struct Run {
    Device device;
    Outcome outcome{};

    /// The first run is cold, and counts only if it is the only one.
    double median_seconds() const {
        std::vector<double> warm(outcome.seconds.begin() + (outcome.seconds.size() > 1 ? 1 : 0), outcome.seconds.end());
        std::ranges::sort(warm);
        return warm[warm.size() / 2];
    }
};

class Replayer {
public:
    Replayer(const ReplayOptions& options, Style style)
        : options_(options), is_text_(style == Style::text), capture_(read_capture(options.file)),
          buffers_(capture_.arrays.size()) {
        const std::vector<bool> written = jit::written_buffers(capture_.kernel);
        for (std::size_t number = 0; number < written.size(); ++number) {
            const jit::Buffer& buffer = capture_.kernel.buffers[number];
            if (written[number] && buffer.space == jit::Space::global) buffers_[buffer.source - 1] = number;
        }
        runs_.push_back({options.device ? Device(*options.device) : Device::preferred()});
        if (options.other_device) runs_.push_back({Device(*options.other_device)});
        std::error_code error;
        if (options.folder) fs::create_directories(*options.folder, error);
        if (error)
            throw Error(fmt::format("cannot make the folder \"{}\": {}", safe(*options.folder), error.message()));
    }

    int replay() {
        introduce();
        bool is_good = true;
        json::Array runs;
        for (Run& run : runs_) {
            runs.push_back(perform(run));
            is_good &= !run.outcome.failure;
        }
        report_["runs"] = std::move(runs);
        if (is_good && runs_.size() == 2) is_good = compare_runs();
        if (options_.folder) save(*options_.folder);
        if (!is_text_) print_json(std::move(report_));
        return is_good ? success : negative;
    }

private:
    void say(const std::string& line) const {
        if (is_text_) fmt::print("{}\n", line);
        std::fflush(stdout);
    }

    Elements elements(const Run& run, const capture::View& array) const {
        return {array, run.outcome.elements(capture_, array)};
    }

    void introduce() {
        const jit::Source& source = capture_.source;
        const detail::Domain domain = capture_.domain();
        const std::span size = std::span(domain.size).first(domain.rank > 0 ? domain.rank : 3);
        say(fmt::format("{}{}, captured on {}", paint(Colour::bold, jit::describe(source)),
                        source.name.empty() ? "" : " at " + jit::describe(source.sites.front()),
                        safe(capture_.device)));
        std::vector<Row> rows{{},
                              {"launch", domain.rank > 0
                                             ? fmt::format("{} items", fmt::join(size, " x "))
                                             : fmt::format("{} blocks of {} threads", fmt::join(size, " x "),
                                                           fmt::join(domain.threads, " x "))}};
        json::Array arrays;
        for (std::size_t index = 0; index < capture_.arrays.size(); ++index) {
            const capture::View& array = capture_.arrays[index];
            const auto first = std::ranges::find(capture_.arrays, array.memory, &capture::View::memory);
            const std::int64_t partner = first - capture_.arrays.begin() + 1;
            const bool overlaps = &*first != &array && !capture_.memories[array.memory].empty();
            rows.push_back({fmt::format("array {}", index + 1), describe(array), buffers_[index] ? "written" : "",
                            overlaps ? fmt::format("in the memory of array {}", partner) : ""});
            arrays.push_back(json::Object{{"type", describe(array)},
                                          {"written", buffers_[index].has_value()},
                                          {"memory", static_cast<std::int64_t>(array.memory)}});
        }
        if (is_text_) print_table(rows, "  ");
        report_ = json::Object{{"name", text(source.name)},           {"file", text(source.sites.front().file)},
                               {"line", source.sites.front().line},   {"captured_on", text(capture_.device)},
                               {"captured_by", text(capture_.build)}, {"arrays", std::move(arrays)}};
    }

    json::Object perform(Run& run) const {
        std::optional<Aside> aside;
        if (!is_text_) aside.emplace();
        const Outcome& outcome = run.outcome = capture::replay(capture_, run.device, options_.runs);
        const std::string& name = run.device.name();
        if (outcome.failure) {
            say(fmt::format("{}: {}", name, paint(Colour::red, safe_lines(*outcome.failure))));
            return json::Object{{"device", name}, {"failure", text(*outcome.failure)}};
        }
        const std::size_t count = outcome.seconds.size();
        say(fmt::format("{}: {:.1f} us, {}{}", name, 1e6 * run.median_seconds(),
                        count > 2 ? fmt::format("the median of {} warm runs", count - 1) : "in one run",
                        name == "check" ? "; it found no mistake" : ""));
        return json::Object{{"device", name},
                            {"failure", nullptr},
                            {"runs", static_cast<std::int64_t>(count)},
                            {"microseconds", 1e6 * run.median_seconds()}};
    }

    /// Gives whether they agree as far as they must.
    bool compare_runs() {
        const std::vector<Leeway> leeways = find_leeway(capture_.kernel);
        const std::string &first = runs_[0].device.name(), &second = runs_[1].device.name();
        const bool deviates =
            std::ranges::any_of(runs_, [](const Run& run) { return !run.device.info().deviations.empty(); });
        bool agree = true, are_same = true;
        json::Array differences;
        for (std::size_t index = 0; index < capture_.arrays.size(); ++index) {
            if (!buffers_[index]) continue;
            const capture::View& array = capture_.arrays[index];
            const Leeway& leeway = leeways[*buffers_[index]];
            const Elements ours = elements(runs_[0], array), theirs = elements(runs_[1], array);
            const Difference found = compare(array, ours, theirs, leeway.level, options_.tolerance);
            are_same &= ours.bytes == theirs.bytes;
            if (found.differing == 0) continue;
            agree &= found.wrong == 0;
            const std::string cause =
                leeway.level == Leeway::Level::none
                    ? ""
                    : fmt::format("{} near {}", describe_cause(capture_.kernel, leeway),
                                  jit::describe(capture_.source.sites[capture_.kernel[leeway.cause].site]));
            say(fmt::format("array {} {} at {}{}: {} on {}, and {} on {}", index + 1,
                            found.wrong != 0 ? paint(Colour::red, "differs") : "differs as it may",
                            jit::describe_tuple(found.index),
                            array.fields.size() > 1 ? fmt::format(", byte {} of the element", found.byte) : "",
                            found.first, first, found.second, second));
            say(fmt::format("  {} in all{}", count_of(found.differing, "element"),
                            found.largest != 0 ? fmt::format(", by up to {:.2g} of the largest", found.largest) : ""));
            if (!cause.empty())
                say(fmt::format("  {} allows for {}", cause,
                                found.wrong == 0 ? "that" : fmt::format("all but {}", found.wrong)));
            differences.push_back(json::Object{{"array", static_cast<std::int64_t>(index + 1)},
                                               {"index", json::Array(found.index)},
                                               {"byte", found.byte},
                                               {"values", texts({found.first, found.second})},
                                               {"differing", found.differing},
                                               {"beyond_allowed", found.wrong},
                                               {"largest", found.largest},
                                               {"allowed_by", cause.empty() ? nullptr : text(cause)}});
        }
        if (differences.empty())
            say(fmt::format("{} and {} wrote {}{}", first, second, paint(Colour::green, "the same bits"),
                            are_same ? "" : ", but for those of NaNs"));
        if (!agree && deviates)
            say("`lambent devices` lists rules that one of these devices cannot keep, which may be the cause");
        report_["differences"] = std::move(differences);
        return agree;
    }

    void save(const fs::path& folder) {
        std::vector<std::string> paths;
        for (std::size_t index = 0; index < capture_.arrays.size(); ++index) {
            const capture::View& array = capture_.arrays[index];
            const auto write = [&](std::string suffix, Elements all) {
                std::ranges::replace(suffix, ':', '-');
                const detail::Scalar type = number_type(array).value_or(detail::Scalar{jit::Type::u8});
                if (const int parts = array.layout.element_bytes / jit::size_of(type.type); parts > 1)
                    all.shape.push_back(parts);
                paths.push_back(folder / fmt::format("array{}{}.npy", index + 1, suffix));
                detail::write_npy(paths.back(), {type}, all.shape, all.bytes.data(), {"--save", detail::nowhere()});
            };
            write("", {array, capture_.memories[array.memory].data() + array.layout.offset});
            for (const Run& run : runs_) {
                if (buffers_[index]) write('-' + run.device.name(), elements(run, array));
            }
        }
        say(fmt::format("wrote {} in \"{}\"", count_of(paths.size(), "file"), safe(folder.string())));
        report_["saved"] = texts(paths);
    }

    const ReplayOptions& options_;
    const bool is_text_;
    const Capture capture_;
    std::vector<std::optional<std::size_t>> buffers_; ///< For each array that the kernel writes, its buffer.
    std::vector<Run> runs_;
    json::Object report_;
};

} // namespace

int replay(const ReplayOptions& options, Style style) { return Replayer(options, style).replay(); }

} // namespace lambent::tools
