#include "tools/src/statements.hpp"

#include "support/src/text.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace lambent::tools {
namespace {

using Kind = Statement::Kind;
using State = Source::State;
using support::endless;

/// Whether it is one of these words, which have single blanks between them.
bool is_among(std::string_view word, std::string_view words) {
    return !word.empty() && fmt::format(" {} ", words).find(fmt::format(" {} ", word)) != endless;
}

constexpr std::string_view controls = "for while if do switch try { $if $while $for";
constexpr std::string_view operations =
    "return throw new delete goto else do case sizeof alignof not and or xor compl bitand bitor not_eq";
constexpr std::string_view specifiers = "const constexpr consteval constinit static inline volatile typename mutable";
constexpr std::string_view basic_types = "void bool char short int long signed unsigned float double auto";

bool is_letter(char letter) { return support::is_word(letter) || static_cast<unsigned char>(letter) >= 0x80; }

std::size_t directive_length(std::string_view text) {
    std::size_t end = 0;
    while (end < text.size() && text[end] != '\n' && !text.substr(end).starts_with("//")) {
        const std::size_t length = support::token_length(text.substr(end));
        if (length == endless) return endless;
        end += length;
        if (text[end - 1] == '\n' && length != 2) return end - 1; // A lone quote, as in an #error.
    }
    return end;
}

std::size_t next_length(std::string_view text) {
    if (text.starts_with('#')) return directive_length(text);
    if (text.starts_with("::") || text.starts_with("->")) return 2;
    std::size_t length = support::token_length(text);
    while (is_letter(text[0]) && length < text.size() && is_letter(text[length])) ++length;
    return length;
}

State tokenize(std::string_view text, Tokens& tokens) {
    constexpr std::string_view openers = "([{", closers = ")]}", blanks = " \t\r\n\f\v";
    std::string awaited;
    for (std::size_t offset = 0, length = 0; offset < text.size(); offset += length) {
        length = next_length(text.substr(offset));
        if (length == endless) return State::unfinished;
        const std::string_view token = text.substr(offset, length);
        if (token.starts_with("//") || token.starts_with("/*") || token == "\\\n" || blanks.find(token[0]) != endless)
            continue;
        if (token.ends_with('\n') && token[0] != '#') return State::mismatched;
        if (closers.find(token[0]) != endless) {
            if (!awaited.ends_with(token[0])) return State::mismatched;
            awaited.pop_back();
        }
        tokens.push_back({std::string(token), offset, static_cast<int>(awaited.size())});
        if (const std::size_t kind = openers.find(token[0]); kind != endless) awaited += closers[kind];
    }
    return awaited.empty() ? State::complete : State::unfinished;
}

/// Finds a statement's kind and names.
class Classifier {
public:
    explicit Classifier(Statement& statement) : it_(statement) {
        it_.names.clear();
        it_.start = past_prefixes();
        it_.kind = kind();
        if (it_.kind == Kind::action && it_.start != 0) it_.kind = Kind::other;
        if (it_.kind != Kind::variables && it_.kind != Kind::function && it_.kind != Kind::type) it_.names.clear();
    }

private:
    std::string_view at(std::size_t index) const { return it_.at(index); }
    bool is_name(std::size_t index) const { return index < it_.tokens.size() && it_.tokens[index].is_name(); }
    bool is_opener(std::size_t index) const { return is_among(at(index), "( [ {"); }
    std::size_t next(std::size_t index) const { return (is_opener(index) ? it_.closer_of(index) : index) + 1; }

    /// Past a template's arguments, or `open` itself if what starts there looks more like a comparison.
    std::size_t past_angles(std::size_t open, bool has_defaults = false) const {
        if (at(open) != "<" || is_among(at(open + 1), "< =")) return open;
        int depth = 0;
        for (std::size_t index = open; index < it_.tokens.size(); index = next(index)) {
            const bool is_logic = at(index) == "&" && at(index + 1) == "&" && is_name(index + 2);
            if (!has_defaults && (is_logic || is_among(at(index), "; ? = |"))) break;
            depth += int{at(index) == "<"} - int{at(index) == ">"};
            if (depth == 0) return index + 1;
        }
        return open;
    }

    /// Past such as `std::vector<int>::iterator`.
    std::size_t past_name(std::size_t index) const {
        if (at(index) == "::") ++index;
        while (is_name(index)) {
            const bool is_decltype = at(index) == "decltype";
            index = is_decltype ? next(index + 1) : past_angles(index + 1);
            if (at(index) != "::") break;
            ++index;
        }
        return index;
    }

    std::size_t past_prefixes() const {
        std::size_t index = 0;
        while (true) {
            if (at(index) == "template" && at(index + 1) == "<") {
                index = past_angles(index + 1, true);
            } else if (at(index) == "requires") {
                do {
                    index += at(index + 1) == "&" || at(index + 1) == "|" ? 2 : 1;
                    index = at(index) == "(" ? next(index) : past_name(index);
                } while (at(index) == "&" || at(index) == "|");
            } else if (at(index) == "[" && at(index + 1) == "[") {
                index = next(index);
            } else if (at(index) == "alignas" || at(index) == "__attribute__") {
                index = next(index + 1);
            } else {
                return std::min(index, it_.tokens.size());
            }
        }
    }

    Kind kind() {
        const std::string_view first = at(it_.start);
        if (first.starts_with('#')) return Kind::directive;
        if (is_among(first, controls) || is_among(first, operations)) return Kind::action;
        if (is_among(first, "namespace extern static_assert thread_local template") || is_macro()) return Kind::other;
        if (at(0) == "template" && at(2) == ">") return Kind::other;
        if (is_among(first, "struct class union enum using typedef concept")) return type_kind();
        return declaration_kind();
    }

    /// A name in capitals before a bracket, which has a `_` or a body. `A(i, j)` and `CHECK(x)` are statements.
    bool is_macro() const {
        const std::string_view name = at(0);
        const bool is_capital = std::ranges::none_of(name, [](char letter) { return letter >= 'a' && letter <= 'z'; });
        if (!is_name(0) || !is_capital || at(1) != "(") return false;
        return at(next(1)) == "{" || (name.find('_') != endless && is_among(at(next(1)), ";")) ||
               name == "LAMBENT_STRUCT";
    }

    Kind type_kind() {
        const std::size_t last = it_.tokens.size() - (it_.tokens.back().text == ";" ? 2 : 1);
        std::size_t name = it_.start + 1;
        if (at(it_.start) == "typedef") {
            it_.names = {last};
            return is_name(last) ? Kind::type : Kind::other;
        }
        if (at(it_.start) == "enum") {
            if (!is_among(at(name++), "class struct")) return Kind::other; // Its values are names too.
        }
        if (at(name) == "alignas") name = next(name + 1);
        it_.names = {name};
        const bool is_alias = at(name + 1) == "=";
        const bool is_class = is_among(at(name + 1), "{ : final") && at(last) == "}";
        return is_name(name) && (is_alias || is_class) ? Kind::type : Kind::other;
    }

    Kind declaration_kind() {
        std::size_t index = it_.start;
        bool has_type = false, is_certain = index != 0;
        while (true) {
            if (is_among(at(index), specifiers) || is_among(at(index), basic_types)) {
                has_type |= is_among(at(index++), basic_types);
                is_certain = true;
            } else if (!has_type && (is_name(index) || at(index) == "::")) {
                index = past_name(index);
                has_type = true;
            } else {
                break;
            }
        }
        const std::size_t end_of_type = index;
        while (is_among(at(index), "* & const")) ++index;
        if (!has_type || is_among(at(index), operations)) return Kind::action;
        if (at(index) == "[" && is_certain) return bindings(index);
        // `int (*f)(int)` declares, and `int(x)` converts.
        if (!is_name(index))
            return is_certain && (index > it_.start + 1 || at(index + 1) == "*") ? Kind::other : Kind::action;
        if (!is_certain && index != end_of_type && is_arithmetic(end_of_type, index)) return Kind::action;
        if (at(index) == "operator" || is_among(at(index + 1), ":: <")) return Kind::other;
        it_.names = {index};
        if (at(index + 1) == "(" && has_parameters(index + 1)) return Kind::function;
        if (at(0) == "template") return Kind::type; // A variable template is as constant as a type.
        more_variables(index + 1);
        return Kind::variables;
    }

    /// Whether `a * b` or `a & b` is that, and declares no pointer or reference.
    bool is_arithmetic(std::size_t sign, std::size_t name) const {
        if (at(name + 1) == "=" && at(name + 2) != "=") return false;
        if (at(name + 1) == "(" && at(next(name + 1)) == "{") return false;
        const auto touches = [&](std::size_t right) {
            return it_.tokens[right - 1].offset + at(right - 1).size() == it_.tokens[right].offset;
        };
        return at(name) != "operator" && at(sign - 1) != ">" && (!touches(sign) || touches(name));
    }

    /// Whether `T name(...)` is a function, and no variable.
    bool has_parameters(std::size_t open) const {
        const std::string_view after = at(next(open));
        if (!after.empty() && after != ";" && after != ",") return true;
        if (at(open + 1) == ")" || at(0) == "template" || at(open - 2) == "void") return true;
        const std::size_t end = past_name(open + 1);
        if (is_among(at(open + 1), specifiers) || is_among(at(open + 1), basic_types)) return !is_opener(end);
        return end != open + 1 &&
               ((is_name(end) && !is_among(at(open + 1), operations) && !is_among(at(end), operations)) ||
                (at(end - 1) == ">" && is_among(at(end), ") , &")));
    }

    Kind bindings(std::size_t open) {
        for (std::size_t index = open + 1; is_name(index); index += 2) {
            it_.names.push_back(index);
            if (at(index + 1) != ",") break;
        }
        return it_.names.empty() ? Kind::other : Kind::variables;
    }

    void more_variables(std::size_t index) {
        while (index < it_.tokens.size()) {
            const bool is_comma = at(index) == ",";
            index = is_name(index) ? past_name(index) : next(index);
            while (is_comma && is_among(at(index), "* & const")) ++index;
            if (is_comma && is_name(index)) it_.names.push_back(index);
        }
    }

    Statement& it_;
};

/// Cuts tokens into statements.
class Splitter {
public:
    Splitter(std::string_view text, const Tokens& tokens) : text_(text), tokens_(tokens) {}

    std::vector<Statement> split() {
        std::vector<Statement> statements;
        std::size_t line = 1, counted = 0;
        for (std::size_t last = 0; last < tokens_.size(); ++last) {
            if (last + 1 < tokens_.size() && !ends_at(last)) continue;
            Statement statement = up_to(last);
            const std::size_t offset = tokens_[first_].offset;
            line += std::ranges::count(text_.substr(counted, offset - counted), '\n');
            counted = offset;
            statement.line = line;
            statement.column = offset - (text_.rfind('\n', offset) + 1);
            const bool is_bare = tokens_[last].text != ";" && !is_among(statement.at(0), controls) &&
                                 !is_among(statement.at(0), "throw delete return");
            if (statement.kind == Kind::action && is_bare) statement.kind = Kind::expression;
            if (statement.text != ";") statements.push_back(std::move(statement));
            first_ = last + 1;
            open_dos_ = 0;
        }
        return statements;
    }

private:
    Statement up_to(std::size_t last) const {
        const std::size_t offset = tokens_[first_].offset;
        Statement statement;
        statement.text = text_.substr(offset, tokens_[last].offset + tokens_[last].text.size() - offset);
        statement.tokens.assign(&tokens_[first_], &tokens_[last] + 1);
        for (Token& token : statement.tokens) token.offset -= offset;
        const Classifier classifier(statement);
        return statement;
    }

    /// There is a token after it.
    bool ends_at(std::size_t last) {
        const std::string_view token = tokens_[last].text, following = tokens_[last + 1].text;
        if (tokens_[last].depth != 0) return false;
        if (token.starts_with('#')) return last == first_;
        if (token == "{") open_brace_ = last;
        if (token == "do") ++open_dos_;
        if (token == ")" && tokens_[first_].text == "LAMBENT_STRUCT") return following != ";";
        if (token != ";" && token != "}") return false;
        if (following == "else" || following == "catch" || (token == "}" && is_among(following, "; ,"))) return false;
        if (open_dos_ > 0) {
            open_dos_ -= int{following == "while"};
            return false;
        }
        return token == ";" || closes_body(last);
    }

    bool closes_body(std::size_t last) const {
        if (open_brace_ == first_) return true;
        const Statement statement = up_to(last);
        if (is_among(statement.at(0), controls)) return is_among(tokens_[open_brace_ - 1].text, ") else try");
        const bool is_class = is_among(statement.at(statement.start), "struct class union enum typedef");
        const bool is_variable = !statement.has_specifier("{") && !statement.has_specifier("operator");
        return statement.kind == Kind::function || (statement.kind == Kind::other && !is_class && !is_variable);
    }

    std::string_view text_;
    const Tokens& tokens_;
    std::size_t first_ = 0, open_brace_ = 0;
    int open_dos_ = 0;
};

bool asks_for_more(const Statement& statement) {
    const std::size_t last = statement.tokens.size() - 1;
    const std::string_view end = statement.at(last);
    if (end == "+" || end == "-") return statement.at(last - 1) != end;
    if (is_among(end, "* / % & | ^ = , ? : . < :: -> else do try") || statement.start > last) return true;
    return is_among(statement.at(0), "for while if") && statement.at(1) == "(" && statement.closer_of(1) == last;
}

} // namespace

bool Token::is_name() const { return is_letter(text[0]) && (text[0] < '0' || text[0] > '9') && !text.ends_with('"'); }

bool Statement::has_specifier(std::string_view word) const {
    for (std::size_t index = start; index < tokens.size(); ++index) {
        if (tokens[index].depth != 0) continue;
        if (at(index) == word) return true;
        if (at(index) == "=") break;
    }
    return false;
}

std::size_t Statement::closer_of(std::size_t open) const {
    std::size_t index = open + 1;
    while (index < tokens.size() && tokens[index].depth > tokens[open].depth) ++index;
    return index;
}

bool Statement::is_use(std::size_t index) const {
    if (!tokens[index].is_name() || std::ranges::count(names, index) != 0) return false;
    const std::string_view before = at(index - 1);
    if (is_among(before, ". -> ::")) return false;
    return before.empty() || !tokens[index - 1].is_name() || is_among(before, operations) ||
           is_among(before, specifiers) || is_among(before, "public private using") || is_among(at(index + 1), ":: <");
}

std::string Statement::signature() const {
    std::string types;
    std::vector<std::string_view> parameters; // Of a template, which count by position.
    const auto add = [&](std::string_view word) {
        const auto parameter = std::ranges::find(parameters, word);
        types += parameter == parameters.end() ? std::string(word) : fmt::format("#{}", parameter - parameters.begin());
        types += ' ';
    };
    bool is_in_list = true;
    for (std::size_t index = 0; index < start && at(0) == "template"; ++index) {
        is_in_list &= at(index) != "requires";
        if (is_in_list && tokens[index].is_name() && is_among(at(index + 1), ", > =")) parameters.push_back(at(index));
        add(at(index) == "typename" ? "class" : at(index));
    }
    const std::size_t open = names.front() + 1, close = closer_of(open);
    int angles = 0;
    for (std::size_t index = open + 1; index < close; ++index) {
        if (at(index) == "=") { // A default.
            while (index + 1 < close && (at(index + 1) != "," || tokens[index + 1].depth > 1)) ++index;
            continue;
        }
        angles += int{at(index) == "<"} - int{at(index) == ">"};
        const bool is_parameter = tokens[index].is_name() && angles == 0 && is_among(at(index + 1), ", ) = [") &&
                                  !is_among(at(index - 1), "( , :: const") && !is_among(at(index), basic_types);
        if (!is_parameter && at(index) != "const" && at(index) != "&" && at(index) != "void") add(at(index));
    }
    return types;
}

std::string Statement::placed(std::string_view file, std::string_view new_text) const {
    return fmt::format("\n#line {} {}\n{:{}}{}\n", line, literal(file), "", column, new_text);
}

Source read_source(std::string_view text) {
    Tokens tokens;
    if (const State state = tokenize(text, tokens); state != State::complete) return {state};
    Source source{State::complete, Splitter(text, tokens).split()};
    if (text.ends_with("\\\n") || (!source.statements.empty() && asks_for_more(source.statements.back())))
        source.state = State::unfinished;
    return source;
}

std::string literal(std::string_view text) {
    std::string quoted = "\"";
    for (const unsigned char letter : text) {
        const bool is_plain = letter >= ' ' && letter < 0x7f && letter != '"' && letter != '\\' && letter != '?';
        quoted += is_plain ? std::string(1, static_cast<char>(letter)) : fmt::format("\\{:03o}", letter);
    }
    return quoted + '"';
}

} // namespace lambent::tools
