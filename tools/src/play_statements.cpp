#include "tools/src/play_statements.hpp"

#include "tools/src/process.hpp"
#include "tools/src/statements.hpp"

#include <fmt/core.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Regex.h>

#include <algorithm>
#include <map>

namespace lambent::tools {
namespace {

using Kind = Statement::Kind;

bool is_action(const Statement& statement) {
    return statement.kind == Kind::action || statement.kind == Kind::expression;
}

/// `CUDA_CHECK(call());` looks like a declaration by a macro, and more likely is none.
bool must_run(const Statement& statement) {
    const bool is_macro = statement.kind == Kind::other && statement.at(1) == "(" && statement.at(0)[0] <= 'Z';
    return is_action(statement) || (is_macro && statement.at(0) != "LAMBENT_STRUCT" && statement.text.ends_with(';'));
}

bool is_directive(const Statement& statement, const char* names) {
    return statement.kind == Kind::directive && llvm::Regex(fmt::format("^#[ \t]*({})", names)).match(statement.text);
}

bool names_main(const Statement& statement) {
    const auto is_main = [&](const Token& token) {
        return token.depth == 0 && token.text == "main" && statement.at(&token - statement.tokens.data() + 1) == "(";
    };
    return std::ranges::any_of(statement.tokens, is_main);
}

/// With headers and nothing to run, a file may well get its `main` from them.
bool is_program(const std::vector<Statement>& statements) {
    const auto is_include = [](const Statement& statement) { return is_directive(statement, "include"); };
    return std::ranges::any_of(statements, names_main) ||
           (std::ranges::any_of(statements, is_include) && std::ranges::none_of(statements, is_action));
}

/// How many of the first statements must stand outside `main`, so that each definition sees the variables it uses.
std::size_t count_globals(const std::vector<Statement>& statements) {
    std::map<std::string_view, std::size_t> variables;
    std::size_t count = 0;
    for (std::size_t place = 0; place < statements.size(); ++place) {
        const Statement& statement = statements[place];
        if (statement.kind == Kind::variables) {
            for (const std::size_t name : statement.names) variables[statement.at(name)] = place;
        } else if (!must_run(statement) && statement.at(0) != "LAMBENT_STRUCT") {
            for (std::size_t index = 0; index < statement.tokens.size(); ++index) {
                const auto variable = variables.find(statement.at(index));
                if (variable != variables.end() && statement.is_use(index))
                    count = std::max(count, variable->second + 1);
            }
        }
    }
    return count;
}

/// A lambda outside a function may not say `[&]`, and has no need to.
std::string without_captures(const Statement& statement) {
    std::string text = statement.text;
    for (std::size_t index = 0; index < statement.tokens.size(); ++index) {
        if (statement.at(index) == "[" && statement.at(index + 1) == "&" && statement.at(index + 2) == "]") {
            text[statement.tokens[index + 1].offset] = ' ';
            while (index < statement.tokens.size() && statement.at(index) != "{") ++index;
            if (index < statement.tokens.size()) index = statement.closer_of(index);
        }
    }
    return text;
}

} // namespace

std::optional<std::string> program_of_statements(const std::filesystem::path& file, const Installation& installation) {
    std::string text = read_file(file) + '\n';
    if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
    const std::vector<Statement> statements = read_source(text).statements;
    const std::string prelude = fmt::format("#include \"{}\"\n", (installation.data / "prelude.hpp").string());
    if (statements.empty()) {
        // A bracket is astray. Inside a function, the compiler speaks of that, and not of each statement.
        if (llvm::Regex("(^|[^A-Za-z0-9_])main[ \t]*[(]|#[ \t]*include").match(text)) return std::nullopt;
        return prelude + "int main() {" + Statement().placed(file.string(), text) + "}\n";
    }
    if (is_program(statements)) return std::nullopt;

    const std::size_t globals = count_globals(statements);
    std::string outside = prelude + "static const bool lambent_start = lambent_prelude::show_uncaught_exceptions<1>();";
    std::string inside;
    for (std::size_t place = 0; place < statements.size(); ++place) {
        const Statement& statement = statements[place];
        const std::string code = statement.placed(file.string(), statement.text);
        if (!must_run(statement) && statement.kind != Kind::variables) {
            outside += code + (statement.at(0) == "LAMBENT_STRUCT" ? ";" : "");
            if (is_directive(statement, "if|el|endif")) inside += code;
        } else if (place >= globals) {
            inside += code;
        } else if (statement.kind == Kind::variables) {
            outside += statement.placed(file.string(), without_captures(statement));
        } else {
            outside += fmt::format("static const bool lambent_step_{} = ([] {{{}}}(), true);", place, code);
        }
    }
    return outside + "\nint main() {" + inside + "; lambent_prelude::wait_for_kernels(); }\n";
}

} // namespace lambent::tools
