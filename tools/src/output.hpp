#pragma once

// Text for people.

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

namespace lambent::tools {

/// Text from a file or a driver, with whatever could act on a terminal escaped.
std::string safe(std::string_view text);

/// The same for text of many lines, which keeps its line breaks and tabs.
std::string safe_lines(std::string_view text);

enum class Colour : std::uint8_t { bold = 1, faint = 2, red = 31, green = 32, yellow = 33 };

/// Whether the stream is a terminal, and NO_COLOR is not set.
bool takes_colour(std::FILE* stream);

/// The text as it is, unless the stream takes colour.
std::string paint(Colour colour, std::string_view text, std::FILE* stream = stdout);

using Row = std::vector<std::string>;

/// Prints aligned columns, with every cell made safe. The first row is the heading, unless it is empty.
void print_table(const std::vector<Row>& rows, std::string_view indent = "");

/// "1 kernel", "2 kernels"
std::string count_of(std::size_t count, std::string_view noun);

/// "12.3 ms"
std::string describe_microseconds(std::int64_t microseconds);

/// "3 min ago", for nanoseconds since 1970.
std::string describe_age(std::int64_t time);

/// "2025-01-31T12:00:00Z"
std::string describe_date(std::int64_t time);

} // namespace lambent::tools
