#include "support/src/text.hpp"

#include <fmt/format.h>

#include <locale>
#include <string>

namespace lambent::support {

std::string printable(std::string_view text) {
    const std::string quoted = fmt::format("{:?}", text);
    return quoted.substr(1, quoted.size() - 2);
}

namespace {

std::size_t past(std::string_view text, std::string_view closer, std::size_t from) {
    const std::size_t found = text.find(closer, from);
    return found == endless ? endless : found + closer.size();
}

} // namespace

bool is_word(char letter) { return std::isalnum(letter, std::locale::classic()) || letter == '_' || letter == '$'; }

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
    const auto goes_on = [&](char letter) {
        return is_word(letter) || (letter == '\'' && std::isdigit(text[0], std::locale::classic()));
    };
    while (is_word(text[0]) && end < text.size() && goes_on(text[end])) ++end;
    return end;
}

} // namespace lambent::support
