// `lambent cache explain`.

#include "backends/src/compiler.hpp"
#include "jit/src/text.hpp"
#include "jit/src/verify.hpp"
#include "tools/src/advice.hpp"
#include "tools/src/catalogue.hpp"
#include "tools/src/commands.hpp"
#include "tools/src/listing.hpp"
#include "tools/src/output.hpp"
#include "tools/src/source_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <regex>
#include <set>

namespace lambent::tools {
namespace {

using Cause = jit::Remark::Cause;

constexpr int longest_gap = 8; ///< More lines than this between two of a kernel's are some other code's.

/// What a GPU's assembler said. It says nothing of spills if its own cache answered, but still counts their memory.
std::optional<bool> spills_in(const jit::Figures& figures, const jit::Kernel& kernel) {
    if (figures.contains("spill_bytes")) return figures.at("spill_bytes") > 0;
    const bool has_arrays = std::ranges::count(kernel.buffers, jit::Space::local, &jit::Buffer::space) != 0;
    if (!figures.contains("registers") || !figures.contains("local_bytes")) return std::nullopt;
    if (figures.at("local_bytes") == 0) return false;
    return has_arrays ? std::nullopt : std::optional(true);
}

bool starts_division(std::string_view code) { return code.front() == '/' || code.front() == '%'; }

bool starts_double(std::string_view code) {
    static const std::regex literal(R"((\d+\.\d*([eE][-+]?\d+)?|\d+[eE][-+]?\d+)(?![\w.]))");
    const std::string_view start = code.substr(0, 64);
    return std::regex_search(start.begin(), start.end(), literal, std::regex_constants::match_continuous);
}

class Explanation {
public:
    Explanation(const cache::Entry& entry, bool as_gpu) : entry_(entry), sites_(entry.sites) {
        const jit::Kernel kernel = jit::parse(entry.ir);
        jit::verify(kernel, "reading the entry");
        for (jit::Site& site : sites_) {
            if (site.file.find("include/lambent/") != std::string::npos) site = entry.summary.site;
            files_.try_emplace(site.file, site.file);
            lines_[site.file].insert(site.line);
        }
        jit::Execution execution = execution_of(kernel);
        std::optional<bool> spills = spills_in(entry.figures, kernel);
        if (as_gpu && !execution.is_gpu) {
            execution = backends::make_compiler("cuda", "sm_90")->execution(kernel, {});
            spills.reset();
        }
        is_gpu_ = execution.is_gpu;
        for (const jit::Remark& remark : find_remarks(kernel, execution, spills)) {
            notes_.push_back({remark, advice_for(remark, execution, kernel.is_grid()), place_of(remark)});
            if (lines_.contains(notes_.back().site.file))
                lines_[notes_.back().site.file].insert(notes_.back().site.line);
        }
    }

    json::Object to_json() const {
        json::Array remarks;
        for (const auto& [remark, advice, site] : notes_) {
            json::Object object{{"cause", advice.cause},     {"file", text(site.file)}, {"line", site.line},
                                {"problem", advice.problem}, {"cure", advice.cure},     {"weight", remark.weight}};
            if (remark.cause == Cause::stride)
                object["stride_bytes"] = remark.figure != 0 ? json::Value(remark.figure) : nullptr;
            if (remark.cause == Cause::bank_conflict) object["ways"] = remark.figure;
            remarks.push_back(std::move(object));
        }
        return json::Object{{"judged_as", is_gpu_ ? "gpu" : "cpu"}, {"remarks", std::move(remarks)}};
    }

    void print() const {
        for (const auto& [path, lines] : lines_) {
            const auto is_noted = [&](const Note& note) { return note.site.file == path; };
            if (path == entry_.summary.site.file || std::ranges::any_of(notes_, is_noted)) print_source(path, lines);
        }
        if (notes_.empty()) fmt::print("\nNo remarks: it has none of the slow patterns that Lambent can see.\n");
        for (std::size_t rank = 0; rank < notes_.size(); ++rank) {
            const auto& [remark, advice, site] = notes_[rank];
            fmt::print("\n{} at {}\n    {}\n    {} {}\n", tag(rank), jit::describe(site), advice.problem,
                       paint(Colour::green, "Cure:"), advice.cure);
        }
    }

private:
    struct Note {
        jit::Remark remark;
        Advice advice;
        jit::Site site;
    };

    jit::Execution execution_of(const jit::Kernel& kernel) const {
        const auto compiler = backends::make_compiler(entry_.backend, entry_.target);
        return compiler->execution(kernel, schedule_of(entry_, *compiler, kernel));
    }

    /// An operator cannot know its line, and has that of the last subscript or assignment before it. The source shows
    /// where it stands, between that line and the kernel's next.
    jit::Site place_of(const jit::Remark& remark) const {
        if (remark.site >= sites_.size()) return {};
        jit::Site site = sites_[remark.site];
        const SourceFile& file = files_.at(site.file);
        const bool divides = remark.cause == Cause::long_division;
        if ((!divides && remark.cause != Cause::promotion) || !file.has(site.line)) return site;
        const std::set<int>& lines = lines_.at(site.file);
        const auto next = lines.upper_bound(site.line);
        const int last = std::min(next != lines.end() ? *next : site.line, site.line + longest_gap);
        if (const int line = file.find(site.line, last, divides ? starts_division : starts_double)) site.line = line;
        return site;
    }

    std::string tag(std::size_t rank) const {
        return paint(Colour::yellow, fmt::format("[{}] {}", rank + 1, notes_[rank].advice.label));
    }

    void print_source(const std::string& path, const std::set<int>& lines) const {
        const SourceFile& file = files_.at(path);
        if (!file.has(*lines.begin()) || !file.has(*lines.rbegin())) {
            if (!path.empty())
                fmt::print("\n{} cannot be read from this folder, or is not that source any more.\n", safe(path));
            return;
        }
        fmt::print("\n{}{}\n", paint(Colour::bold, safe(path)),
                   file.was_changed_after(entry_.summary.created)
                       ? " has been saved since this was compiled, so its lines may have moved"
                       : "");
        int previous = 0;
        for (const int line : lines) {
            const bool follows = previous != 0 && line - previous <= longest_gap;
            if (previous != 0 && !follows) print_ends(path, previous, line);
            if (previous != 0 && !follows) fmt::print("{}\n", paint(Colour::faint, "  ..."));
            for (int shown = follows ? previous + 1 : line; shown <= line; ++shown) print_line(path, shown);
            previous = line;
        }
        print_ends(path, previous, file.size() + 1);
    }

    /// The lines after `last` that only close its blocks.
    void print_ends(const std::string& path, int last, int limit) const {
        const SourceFile& file = files_.at(path);
        const jit::Site& launch = entry_.summary.site;
        const auto indent = [&](int line) { return file[line].find_first_not_of(' '); };
        const std::size_t outermost = path == launch.file && file.has(launch.line) ? indent(launch.line) : 0;
        for (int line = last + 1; line < limit; ++line) {
            if (file[line].empty() || file[line][indent(line)] != '}' || indent(line) < outermost) break;
            print_line(path, line);
        }
    }

    void print_line(const std::string& path, int line) const {
        const std::string& code = files_.at(path)[line];
        fmt::print("{} {}\n", paint(Colour::faint, fmt::format("{:5} |", line)), safe(code));
        std::vector<std::string> tags;
        for (std::size_t rank = 0; rank < notes_.size(); ++rank) {
            if (notes_[rank].site.file == path && notes_[rank].site.line == line) tags.push_back(tag(rank));
        }
        if (tags.empty()) return;
        fmt::print("{} {}{} {}\n", paint(Colour::faint, "      |"),
                   std::string(code.empty() ? 0 : code.find_first_not_of(' '), ' '), paint(Colour::yellow, "^"),
                   fmt::join(tags, "  "));
    }

    const cache::Entry& entry_;
    std::vector<jit::Site> sites_; ///< With the launch in place of any line of Lambent's own headers.
    std::map<std::string, SourceFile> files_;
    std::map<std::string, std::set<int>> lines_; ///< Those of each file that the kernel has.
    std::vector<Note> notes_;
    bool is_gpu_ = false;
};

} // namespace

int explain_entry(const std::optional<std::string>& wanted, bool as_gpu, Style style) {
    const Found found = find_entry(open_cache(), wanted);
    const Explanation explanation(found.entry, as_gpu);
    if (style == Style::json) {
        json::Object object = explanation.to_json();
        object["entry"] = to_json(found.item);
        print_json(std::move(object));
    } else {
        fmt::print("{}{}\n", title_of(found), as_gpu ? ", as a GPU would run it" : "");
        explanation.print();
    }
    return success;
}

} // namespace lambent::tools
