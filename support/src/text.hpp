#pragma once

#include <string>
#include <string_view>

namespace lambent::support {

/// A user's text with control characters escaped, so that it is safe to show on a terminal.
std::string printable(std::string_view text);

// Just enough of C++'s lexical rules to step through a user's source.

inline constexpr std::size_t endless = std::string_view::npos;

/// Whether a name or a number may hold it.
bool is_word(char letter);

/// The length of the comment, literal, word or single character that `text` starts with, or endless if it is not
/// closed.
std::size_t token_length(std::string_view text);

} // namespace lambent::support
