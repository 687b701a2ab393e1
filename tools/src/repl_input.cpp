#include "tools/src/repl_input.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>

namespace lambent::tools {
namespace {

constexpr std::size_t endless = std::string_view::npos;

bool matches(const char* pattern, llvm::StringRef text) { return llvm::Regex(pattern).match(text); }

bool is_word(char letter) { return llvm::isAlnum(letter) || letter == '_'; }

std::size_t past(std::string_view text, std::string_view closer, std::size_t from) {
    const std::size_t found = text.find(closer, from);
    return found == endless ? endless : found + closer.size();
}

/// The length of the comment, literal, word or single character that `text` starts with, or endless if it is not closed.
std::size_t token_length(std::string_view text) {
    if (text.starts_with("//")) return past(text, "\n", 2);
    if (text.starts_with("/*")) return past(text, "*/", 2);
    if (text.starts_with("\\\n")) return 2;
    if (text.starts_with("R\"")) {
        const std::size_t open = text.find('(');
        return open == endless ? endless : past(text, ')' + std::string(text.substr(2, open - 2)) + '"', open);
    }
    std::size_t end = 1;
    if (text[0] == '"' || text[0] == '\'') {
        while (end < text.size() && text[end] != text[0] && text[end] != '\n') end += text[end] == '\\' ? 2 : 1;
        return end < text.size() ? end + 1 : endless;
    }
    // A quote within a number separates digits.
    const auto goes_on = [&](char letter) { return is_word(letter) || (letter == '\'' && llvm::isDigit(text[0])); };
    while (is_word(text[0]) && end < text.size() && goes_on(text[end])) ++end;
    return end;
}

/// A raw string as an ordinary one, which needs no line breaks.
std::string cook(std::string_view raw) {
    const std::size_t open = raw.find('(');
    std::string cooked = "\"";
    for (const char letter : raw.substr(open + 1, raw.size() - (2 * open) - 1)) {
        if (letter == '"' || letter == '\\' || letter == '\n') cooked += '\\';
        cooked += letter == '\n' ? 'n' : letter;
    }
    return cooked + '"';
}

/// Whether a line with no open bracket still asks for more, as `template <class T>`, `if (c)` and `a +` do.
bool dangles(llvm::StringRef line) {
    return matches("([^-+][-+]|[*/%&|^=,?:.<])$|^template *<[^(){};]*>$|^(for|while|if) *\\([^{}]*\\)$", line);
}

} // namespace

Input scan(std::string_view typed) {
    constexpr std::string_view openers = "([{";
    constexpr std::string_view closers = ")]}";
    Input input;
    std::string awaited;
    bool has_ended = false;
    const bool is_continued = typed.ends_with("\\\n");
    while (!typed.empty()) {
        const std::size_t length = token_length(typed);
        if (length == endless) return {Input::State::unfinished};
        const std::string_view token = typed.substr(0, length);
        typed.remove_prefix(length);
        if (token.starts_with("//") || token.starts_with("/*") || token == "\\\n" || llvm::isSpace(token[0])) {
            input.line += ' ';
            continue;
        }
        input.has_several |= has_ended;
        has_ended = token == ";" && awaited.empty();
        if (token.ends_with('\n')) return {Input::State::mismatched};
        input.line += token.starts_with("R\"") ? cook(token) : std::string(token);
        if (const std::size_t kind = openers.find(token[0]); kind != endless) awaited += closers[kind];
        if (closers.find(token[0]) == endless) continue;
        if (!awaited.ends_with(token[0])) return {Input::State::mismatched};
        awaited.pop_back();
    }
    input.line = llvm::StringRef(input.line).trim();
    const bool is_directive = input.line.starts_with('#');
    if (is_continued || !awaited.empty() || (!is_directive && dangles(input.line))) input.state = Input::State::unfinished;
    return input;
}

std::string instrument(const Input& input) {
    const std::string& line = input.line;
    if (line.starts_with('#')) return line + "\nlambent_repl::succeed();";
    // What declares nothing can go into a function, and so have its exceptions caught. A name in capitals is a macro.
    const bool is_control = matches("^(for|while|if|do|switch|try|throw|delete)[^A-Za-z0-9_]|^[{]", line);
    const bool declares = !is_control && matches("^[A-Za-z_:][A-Za-z0-9_:]*(<.*> *[*&]* *| +|[*&]+ +)[A-Za-z_]|"
                                                 "^(auto|const|template|static_assert|decltype|namespace|extern)[^A-Za-z0-9_]|"
                                                 "^[A-Z_][A-Z0-9_]* *[(]|^[[][[]",
                                                 line);
    const bool is_ended = line.ends_with(';');
    // Of several statements, a later one may be a declaration.
    if (declares || (!is_control && input.has_several)) return line + (is_ended ? "" : ";") + " lambent_repl::succeed();";
    if (is_control || is_ended) return "lambent_repl::run([] { " + line + "; });";
    return "lambent_repl::run([] { lambent_repl::Show{}, (" + line + "); });";
}

} // namespace lambent::tools
