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

/// The length of the comment, literal, word or single character that `text` starts with, or endless if it is not
/// closed.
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
    return !line.starts_with('#') &&
           matches("([^-+][-+]|[*/%&|^=,?:.<])$|^template *<[^(){};]*>$|^(for|while|if) *\\([^{}]*\\)$", line);
}

bool is_control(llvm::StringRef statement) {
    return matches("^(for|while|if|do|switch|try|throw|delete)[^A-Za-z0-9_]|^[{]", statement);
}

/// It starts with a type and a name, with a keyword, with a macro in capitals, or with an attribute.
bool is_declaration(llvm::StringRef statement) {
    return !is_control(statement) &&
           matches("^[A-Za-z_:][A-Za-z0-9_:]*(<[^<=;(][^=;(]*> *[*&]* *| +|[*&]+ +)[A-Za-z_]|"
                   "^(auto|const|template|static_assert|decltype|namespace|extern)[^A-Za-z0-9_]|"
                   "^[A-Z_][A-Z0-9_]* *[(]|^[[][[]",
                   statement);
}

/// clang-repl makes a variable with no linkage again for every input that uses it. That is one that is const or static,
/// or whose type involves a lambda, as a Kernel's does. An inline one has linkage.
std::string with_linkage(llvm::StringRef declaration) {
    const bool is_other =
        matches("^(struct|class|union|enum|template|using|typedef|namespace|extern|inline|static_assert)"
                "[^A-Za-z0-9_]|^[A-Z_][A-Z0-9_]* *[(]|^[[][[]|^(const +)?auto[ &]*[[]",
                declaration);
    declaration.consume_front("static ");
    return (is_other ? "" : "inline ") + declaration.str();
}

} // namespace

Input scan(std::string_view typed) {
    constexpr std::string_view openers = "([{";
    constexpr std::string_view closers = ")]}";
    Input input;
    std::string line;
    std::string awaited;
    const bool is_continued = typed.ends_with("\\\n");
    const auto end_statement = [&] {
        if (const llvm::StringRef text = llvm::StringRef(line).trim(); !text.empty())
            input.statements.push_back(text.str());
        line.clear();
    };
    while (!typed.empty()) {
        const std::size_t length = token_length(typed);
        if (length == endless) return {Input::State::unfinished};
        const std::string_view token = typed.substr(0, length);
        typed.remove_prefix(length);
        if (token.starts_with("//") || token.starts_with("/*") || token == "\\\n" || llvm::isSpace(token[0])) {
            if (!line.empty()) line += ' ';
            continue;
        }
        if (token.ends_with('\n')) return {Input::State::mismatched};
        line += token.starts_with("R\"") ? cook(token) : std::string(token);
        if (token == ";" && awaited.empty() && !is_control(line) && !line.starts_with('#')) end_statement();
        if (const std::size_t kind = openers.find(token[0]); kind != endless) awaited += closers[kind];
        if (closers.find(token[0]) == endless) continue;
        if (!awaited.ends_with(token[0])) return {Input::State::mismatched};
        awaited.pop_back();
    }
    if (is_continued || !awaited.empty() || dangles(llvm::StringRef(line).rtrim())) return {Input::State::unfinished};
    end_statement();
    return input;
}

std::string instrument(const std::string& statement, int number) {
    if (statement.starts_with('#')) return statement + "\nlambent_repl::succeed();";
    if (is_declaration(statement)) return with_linkage(statement) + "; lambent_repl::succeed();";
    // In a function, its exceptions can be caught. clang-repl also crashes on a lambda in a statement outside one.
    const bool is_expression = !is_control(statement) && !statement.ends_with(';');
    const std::string body = is_expression ? "lambent_repl::Show{}, (" + statement + ")" : statement;
    const std::string name = "lambent_repl_input_" + std::to_string(number);
    return "void " + name + "() { " + body + "; } lambent_repl::run(" + name + ");";
}

} // namespace lambent::tools
