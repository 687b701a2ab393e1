#include "dsl/src/probe.hpp"

#include "support/src/settings.hpp"
#include "support/src/text.hpp"

#include <lambent/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <sstream>

namespace lambent::dsl {
namespace {

using Lines = std::set<std::int64_t>;

struct Token {
    std::string_view text;
    std::int64_t line = 0;
    int section = 0; ///< Counts the `#if`, `#else` and `#endif` before it.
};

/// Without blanks, comments and directives.
std::vector<Token> tokens_of(std::string_view source) {
    std::vector<Token> tokens;
    Token next{.text = {}, .line = 1};
    int directive_words = 0;
    while (!source.empty()) {
        next.text = source.substr(0, source.starts_with("\\\r\n") ? 3 : support::token_length(source));
        source.remove_prefix(next.text.size());
        const std::string_view text = next.text;
        if (text == "\n" || text.starts_with("//")) {
            directive_words = 0;
        } else if (!std::isspace(text[0], std::locale::classic()) && text[0] != '\\' && !text.starts_with("/*")) {
            if (directive_words == 1 && (text.starts_with("if") || text.starts_with("el") || text == "endif"))
                ++next.section;
            if (directive_words > 0 || text == "#")
                ++directive_words;
            else
                tokens.push_back(next);
        }
        next.line += std::ranges::count(text, '\n');
    }
    return tokens;
}

/// Follows statements far enough to tell what a `continue` belongs to. It passes over what it cannot be sure of: the
/// body of an unknown macro, which may be a loop, and code that the preprocessor may have left out.
class Search {
public:
    Search(std::string_view source, const Lines& traced)
        : tokens_(tokens_of(source)), traced_(traced), visited_(tokens_.size()) {}

    /// The line of a plain `continue` in one of the traced `$if`s, or 0.
    std::int64_t run() {
        for (std::size_t start = 0; start < tokens_.size() && found_ == 0; ++start) {
            at_ = start;
            if (!visited_[start] && is_at({"$if", "LAMBENT_IF"})) statement(nullptr, 0);
        }
        return found_;
    }

private:
    bool is_over() const { return at_ >= tokens_.size(); }
    bool is_at(std::initializer_list<std::string_view> words) const {
        return !is_over() && std::ranges::find(words, tokens_[at_].text) != words.end();
    }
    bool take(std::initializer_list<std::string_view> words) {
        const bool matches = is_at(words);
        if (matches) ++at_;
        return matches;
    }

    /// One token, or a bracket with all that it holds.
    void skip() {
        int depth = 0;
        do {
            depth += int{is_at({"(", "[", "{"})} - int{is_at({")", "]", "}"})};
            ++at_;
        } while (depth > 0 && !is_over());
    }

    /// `branch` is the traced `$if` that a `continue` here would end.
    void statement(const Token* branch, int depth) {
        constexpr int deepest = 500;
        skip_prefixes();
        if (is_over() || depth > deepest) return skip();
        if (is_at({"if", "$if", "LAMBENT_IF"})) return chain_of_ifs(branch, depth + 1);
        if (take({"{"})) {
            while (!is_over() && !take({"}"})) statement(branch, depth + 1);
        } else if (take({"switch", "catch"})) {
            skip();
            statement(branch, depth + 1);
        } else if (take({"for", "while", "$for", "$while", "LAMBENT_FOR", "LAMBENT_WHILE"})) {
            skip();
            statement(nullptr, depth + 1);
        } else if (take({"do"})) {
            statement(nullptr, depth + 1);
            skip_simple_statement();
        } else {
            const Token& first = tokens_[at_];
            if (first.text == "continue" && branch != nullptr && branch->section == first.section && found_ == 0)
                found_ = first.line;
            skip_simple_statement();
        }
    }

    void chain_of_ifs(const Token* branch, int depth) {
        do {
            if (!is_at({"if", "$if", "LAMBENT_IF"})) return statement(branch, depth);
            visited_[at_] = true;
            const Token& keyword = tokens_[at_++];
            take({"constexpr"});
            skip();
            if (is_over()) return;
            // Compilers differ in which line of a long condition they name.
            const auto line = traced_.lower_bound(keyword.line);
            if (keyword.text != "if" && line != traced_.end() && *line <= tokens_[at_ - 1].line) branch = &keyword;
            statement(branch, depth);
        } while (take({"else"}));
    }

    /// Attributes, the labels of a `switch`, and `try`.
    void skip_prefixes() {
        while (is_at({"[", "case", "default", "try"})) {
            if (take({"case", "default"})) {
                while (!is_over() && (!take({":"}) || take({":"}))) skip();
            } else {
                skip();
            }
        }
    }

    void skip_simple_statement() {
        while (!is_over() && !take({";"}) && !is_at({"}"})) {
            const bool is_body = is_at({"{"});
            skip();
            if (is_body && !is_over() && support::is_word(tokens_[at_].text[0])) return;
        }
    }

    std::vector<Token> tokens_;
    const Lines& traced_;
    std::vector<bool> visited_;
    std::size_t at_ = 0;
    std::int64_t found_ = 0;
};

struct Branches {
    Lines all, empty;
};

void inspect(const char* path, const Branches& branches) {
    std::error_code error;
    std::ifstream file;
    if (std::filesystem::is_regular_file(path, error)) file.open(path);
    if (!file.is_open()) {
        for (const std::int64_t line : branches.empty) {
            support::tell(
                fmt::format("warning: the $if at {} records nothing. A plain `continue` inside $if only ends that "
                            "branch; use $continue for a loop on the device",
                            describe(detail::here(path, line))));
        }
        return;
    }
    std::ostringstream text;
    text << file.rdbuf();
    const std::string_view source = text.view();
    std::size_t plain = source.find("continue", 1);
    while (plain != std::string_view::npos && source[plain - 1] == '$') plain = source.find("continue", plain + 1);
    if (plain == std::string_view::npos) return;
    if (const std::int64_t line = Search(source, branches.all).run(); line != 0) {
        throw TraceError(fmt::format("at {}: a plain `continue` inside $if only ends that branch, and the rest of the "
                                     "loop's body still runs. Use $continue in a loop on the device, or `else`",
                                     describe(detail::here(path, line))));
    }
}

} // namespace

void refuse_plain_continue(const Tape& tape) {
    std::map<std::string_view, Branches> files;
    for (StepId id = 0; id < tape.steps.size(); ++id) {
        if (tape.steps[id].mark != Mark::users_if) continue;
        const Location site = tape.sites[tape.steps[id].site];
        Branches& branches = files[site.file];
        branches.all.insert(site.line);
        if (tape.steps[id + 1].op == Op::begin_else && tape.steps[id + 2].op == Op::end)
            branches.empty.insert(site.line);
    }
    for (const auto& [path, branches] : files) inspect(std::string(path).c_str(), branches);
}

} // namespace lambent::dsl
