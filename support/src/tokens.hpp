#pragma once

// Just enough of C++'s lexical rules to step through a user's source.

#include <string_view>

namespace lambent::support {

inline constexpr std::size_t endless = std::string_view::npos;

/// Whether a name or a number may hold it.
bool is_word(char letter);

/// The length of the comment, literal, word or single character that `text` starts with, or endless if it is not
/// closed.
std::size_t token_length(std::string_view text);

} // namespace lambent::support
