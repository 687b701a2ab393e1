#pragma once

// C++ as it is typed at the repl or given to `play`, where statements and definitions stand side by side. It is read
// only as far as it takes to tell them apart, and to see the names that they declare. The compiler judges the rest.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace lambent::tools {

/// A word, a literal, a whole directive, `::`, `->`, or one other character.
struct Token {
    std::string text;
    std::size_t offset = 0;
    int depth = 0; ///< How many brackets are round it.

    bool is_name() const;
};

using Tokens = std::vector<Token>;

struct Statement {
    enum class Kind : std::uint8_t {
        action,     ///< It can stand only in a function.
        expression, ///< The same, with no semicolon.
        variables,
        function,
        type, ///< A class, an enumeration, an alias or a concept.
        directive,
        other, ///< Any other declaration.
    };

    Kind kind = Kind::action;
    std::string text{};
    Tokens tokens{};                  ///< Their offsets are in `text`.
    std::vector<std::size_t> names{}; ///< The tokens that it declares, if it is variables, a function or a type.
    std::size_t start = 0;            ///< The first token after any `template <...>` and attributes.
    std::size_t line = 1, column = 0;

    /// A token's text, which is empty past either end.
    std::string_view at(std::size_t index) const {
        return index < tokens.size() ? tokens[index].text : std::string_view();
    }
    /// Outside all brackets, and before any `=`.
    bool has_specifier(std::string_view word) const;
    /// The token that closes the bracket at `open`.
    std::size_t closer_of(std::size_t open) const;
    /// Whether the token may name something outside, and is no member and no new name.
    bool is_use(std::size_t index) const;
    /// A function's parameters without their names, which tells its overloads apart.
    std::string signature() const;
    /// `text`, after a #line and blanks that give it its own place in `file`.
    std::string placed(std::string_view file, std::string_view new_text) const;
};

struct Source {
    enum class State : std::uint8_t { complete, unfinished, mismatched };

    State state = State::complete;
    /// None if a bracket, a quote or a comment is not closed.
    std::vector<Statement> statements{};
};

/// `text` ends with a line break. It is unfinished also if its last line asks for more, as `if (c)` and `a +` do.
Source read_source(std::string_view text);

/// A string literal for any bytes.
std::string literal(std::string_view text);

} // namespace lambent::tools
