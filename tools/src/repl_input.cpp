#include "tools/src/repl_input.hpp"

#include "support/src/text.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>

namespace lambent::tools {
namespace {

using support::endless;
using support::token_length;

bool matches(const char* pattern, llvm::StringRef text) { return llvm::Regex(pattern).match(text); }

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
