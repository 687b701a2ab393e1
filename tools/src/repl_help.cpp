#include "tools/src/repl_help.hpp"

#include "support/src/settings.hpp"
#include "tools/src/output.hpp"
#include "tools/src/process.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace lambent::tools {
namespace {

namespace fs = std::filesystem;
using llvm::StringRef;

struct Topic {
    std::string name, owner, header, comment, declaration;
};

/// The last group of the pattern, or nothing.
std::string capture(const llvm::Regex& pattern, StringRef text) {
    llvm::SmallVector<StringRef> groups;
    return pattern.match(text, &groups) ? groups.back().str() : "";
}

/// Reads a header by its layout, which clang-format keeps regular: a public declaration starts at the margin, or one
/// step in within a class.
class HeaderReader {
public:
    HeaderReader(const fs::path& file, std::vector<Topic>& topics) : header_(file.stem()), topics_(topics) {
        const std::string text = read_file(file);
        for (const StringRef line : llvm::split(text, '\n')) read(line);
    }

private:
    void read(StringRef line) {
        const StringRef text = line.rtrim(" \\").trim();
        if (line == "namespace detail {" || line == "private:") is_hidden_ = true;
        const bool is_end_of_class = !owner_.empty() && line.starts_with("};");
        if (line == "} // namespace detail" || is_end_of_class || (!owner_.empty() && line == "public:"))
            is_hidden_ = false;
        if (is_end_of_class) owner_.clear();
        const bool is_in_macro = std::exchange(is_continued_, line.ends_with("\\"));
        if (text.empty() || is_hidden_) comment_.clear();
        if (text.empty() || is_hidden_ || text.starts_with("// clang-format")) return;
        if (text.starts_with("//")) {
            if (!std::exchange(is_in_comment_, true)) comment_.clear();
            comment_ += text.ltrim('/').trim().str() + '\n';
            if (!has_begun_) summary_ = comment_;
            return;
        }
        is_in_comment_ = false;
        has_begun_ |= text != "#pragma once";
        const std::size_t indent = line.size() - line.ltrim().size();
        if (is_in_macro) return read_macro_line(text);
        if (declaration_.empty() && indent != (owner_.empty() ? 0 : 4)) return;
        if (text.starts_with("template <") || text.starts_with("requires")) return;
        const auto [code, remark] = text.split("///<");
        if (!remark.empty()) comment_ = remark.trim().str() + '\n';
        declaration_ += (declaration_.empty() ? "" : " ") + code.split(" // ").first.trim().str();
        const bool is_macro = declaration_.starts_with('#') || declaration_.starts_with("LAMBENT_");
        if (is_macro || StringRef(";{}:").contains(declaration_.back())) declare(std::exchange(declaration_, ""));
        if (!remark.empty()) comment_.clear();
    }

    void read_macro_line(StringRef text) {
        static const llvm::Regex function("^(auto|void) ([a-z_]+)[(]");
        const std::string name = capture(function, text);
        if (!name.empty() && name != "name" && name != "operator") add(name, "");
    }

    void declare(StringRef text) {
        static const llvm::Regex made("LAMBENT_DETAIL_[A-Z_]+[(]([a-z][a-z0-9_]*)[,)]");
        static const llvm::Regex macro("^#define ([$][a-z]+|LAMBENT_[A-Z]+)[ (]");
        static const llvm::Regex type(
            "^(class|struct|enum class|using|concept) (alignas[(].*[)] )?([A-Z][A-Za-z0-9]*)[ <]");
        static const llvm::Regex function("(^|[ *&])([A-Za-z_][A-Za-z0-9_]*)[(]");
        static const llvm::Regex nameless("operator|^(using|friend|class|struct|namespace|static_assert)");
        static const llvm::Regex variable("^[^(=]+ ([a-z_][a-z0-9_]*) ?[=;{]");
        if (text.starts_with("LAMBENT_")) {
            for (const StringRef call : llvm::split(text, "  ")) add(capture(made, call), "");
        } else if (text.starts_with("#")) {
            add(capture(macro, text), "");
        } else if (const std::string name = capture(type, text); !name.empty()) {
            add(name, text);
        } else if (!nameless.match(text)) {
            const std::string called = capture(function, text.split(" = ").first);
            add(called.empty() ? capture(variable, text) : called, text);
        }
        if (owner_.empty() && text.ends_with("{") && (text.starts_with("class ") || text.starts_with("struct "))) {
            owner_ = capture(type, text) + "::";
            is_hidden_ = text.starts_with("class ");
            comment_.clear();
        }
    }

    void add(const std::string& name, StringRef text) {
        if (name.empty()) return;
        std::string shown = text.split(" { ").first.split(" : ").first.rtrim(" {;").str();
        boost::replace_all(shown, "detail::", "");
        for (const char* hidden : {", Location location = here()", "Location location = here()", " /*unused*/"})
            boost::replace_all(shown, hidden, "");
        const bool is_bare = comment_.empty() && shown.empty();
        topics_.push_back({name, owner_, header_, is_bare ? summary_ : comment_, shown});
    }

    std::string header_;
    std::vector<Topic>& topics_;
    std::string summary_, owner_, comment_, declaration_;
    bool is_hidden_ = false, is_in_comment_ = false, is_continued_ = false, has_begun_ = false;
};

std::vector<Topic> read_topics(const fs::path& headers) {
    std::set<fs::path> files;
    for (const fs::directory_entry& entry : fs::directory_iterator(headers / "lambent")) {
        if (entry.is_regular_file()) files.insert(entry.path());
    }
    std::vector<Topic> topics;
    for (const fs::path& file : files) const HeaderReader reader(file, topics);
    // `$if` is short for LAMBENT_IF, which has the comment.
    for (Topic& topic : topics) {
        const auto spelled =
            std::ranges::find(topics, "LAMBENT_" + StringRef(topic.name).substr(1).upper(), &Topic::name);
        if (topic.name.starts_with('$') && spelled != topics.end()) topic.comment = spelled->comment;
    }
    return topics;
}

/// Each word has a blank before it, and further lines are indented as far as the heading is long.
void print_wrapped(const std::string& heading, StringRef text) {
    constexpr std::size_t width = 80;
    llvm::SmallVector<StringRef> words;
    llvm::SplitString(text, words);
    std::string line = heading;
    for (const StringRef word : words) {
        if (line.size() + word.size() >= width)
            fmt::print("{}\n", std::exchange(line, std::string(heading.size(), ' ')));
        line += ' ' + safe(word);
    }
    if (!words.empty()) fmt::print("{}\n", line);
}

void print_list(const std::string& heading, const std::vector<std::string>& names) {
    std::set<std::string> seen;
    std::string text;
    for (const std::string& name : names) text += seen.insert(name).second ? name + ' ' : "";
    print_wrapped(fmt::format("{:14}", heading), text);
}

} // namespace

void print_overview(const fs::path& headers, const std::vector<std::string>& own_names) {
    std::map<std::string, std::vector<std::string>> names;
    for (const Topic& topic : read_topics(headers)) {
        if (topic.owner.empty() && !topic.name.starts_with("LAMBENT_")) names[topic.header].push_back(topic.name);
    }
    for (const auto& [header, declared] : names) print_list(header, declared);
    print_list("yours", own_names);
    fmt::print("\n");
    print_table({{},
                 {"EXPRESSION", "shows its value, if no semicolon follows"},
                 {"show(a)", "plots an array of one axis, and draws one of two or three"},
                 {"time STATEMENT", "runs it several times, and gives its warm time"},
                 {"help NAME", "describes one of the names above, or a member such as slice"},
                 {"Ctrl-C, Ctrl-D", "stops an input; ends the session, as quit does"}});
}

bool print_help(const fs::path& headers, const std::string& name) {
    const std::vector<Topic> topics = read_topics(headers);
    const StringRef wanted = StringRef(name).starts_with("lambent::") ? StringRef(name).substr(9) : name;
    const bool is_exact = std::ranges::any_of(topics, [&](const Topic& topic) { return topic.name == wanted; });
    std::string heading, comment;
    std::vector<std::string> members, similar;
    for (const Topic& topic : topics) {
        const auto is_wanted = [&](StringRef text) {
            return is_exact ? text == wanted : text.equals_insensitive(wanted);
        };
        if (is_wanted(StringRef(topic.owner).rtrim(':'))) members.push_back(topic.name);
        if (!is_wanted(topic.name) && !is_wanted(topic.owner + topic.name)) {
            if (StringRef(topic.name).edit_distance_insensitive(wanted) <= (wanted.size() + 1) / 3)
                similar.push_back(topic.name);
            continue;
        }
        const bool is_constructor = topic.owner == topic.name + "::";
        const std::string place =
            fmt::format("{}{}, in <lambent/{}.hpp>", is_constructor ? "" : topic.owner, topic.name, topic.header);
        if (std::exchange(heading, place) != place) fmt::print("{}\n", paint(Colour::bold, place));
        if (std::exchange(comment, topic.comment) != topic.comment) print_wrapped(" ", comment);
        if (!topic.declaration.empty()) fmt::print("      {}\n", paint(Colour::green, topic.declaration));
    }
    print_list("  members", members);
    if (!heading.empty()) return true;
    const std::set<std::string> hints(similar.begin(), similar.end());
    support::tell(
        fmt::format("there is no help for \"{}\"; {}", safe(name),
                    hints.empty() ? "`help` lists the names" : fmt::format("try {}", fmt::join(hints, ", "))));
    return false;
}

} // namespace lambent::tools
