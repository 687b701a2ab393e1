#include "tools/src/output.hpp"

#include "cache/src/folder.hpp"
#include "jit/src/source.hpp"
#include "support/src/settings.hpp"

#include <fmt/core.h>
#include <llvm/Support/Unicode.h>

#include <algorithm>
#include <ctime>
#include <unistd.h>

namespace lambent::tools {
namespace {

constexpr std::int64_t nanoseconds_per_second = 1'000'000'000;

std::size_t width_of(const std::string& text) {
    const int columns = llvm::sys::unicode::columnWidthUTF8(text);
    return columns < 0 ? text.size() : columns;
}

} // namespace

std::string safe(std::string_view text) {
    return llvm::sys::unicode::columnWidthUTF8(text) >= 0 ? std::string(text) : support::printable(text);
}

std::string safe_lines(std::string_view text) {
    std::string shown;
    while (!text.empty()) {
        const std::size_t end = std::min(text.find_first_of("\n\t"), text.size());
        shown.append(safe(text.substr(0, end))).append(text.substr(end, 1));
        text.remove_prefix(std::min(end + 1, text.size()));
    }
    return shown;
}

bool takes_colour(std::FILE* stream) {
    return isatty(fileno(stream)) != 0 && support::setting("NO_COLOR").empty() && support::setting("TERM") != "dumb";
}

std::string paint(Colour colour, std::string_view text, std::FILE* stream) {
    if (!takes_colour(stream)) return std::string(text);
    return fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(colour), text);
}

void print_table(const std::vector<Row>& rows, std::string_view indent) {
    constexpr std::size_t widest = 48; // A longer cell pushes only its own row along.
    std::vector<std::size_t> widths;
    for (const Row& row : rows) {
        widths.resize(std::max(widths.size(), row.size()));
        for (std::size_t column = 0; column < row.size(); ++column) {
            widths[column] = std::max(widths[column], std::min(width_of(safe(row[column])), widest));
        }
    }
    for (const Row& row : rows) {
        if (row.empty()) continue;
        std::string line;
        for (std::size_t column = 0; column < row.size(); ++column) {
            const std::string cell = safe(row[column]);
            line.append(cell).append(2 + widths[column] - std::min(width_of(cell), widths[column]), ' ');
        }
        line.erase(line.find_last_not_of(' ') + 1);
        fmt::print("{}{}\n", indent, &row == &rows.front() ? paint(Colour::bold, line) : line);
    }
}

std::string count_of(std::size_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string describe_microseconds(std::int64_t microseconds) {
    const double milliseconds = static_cast<double>(microseconds) / 1e3;
    return milliseconds < 1e3 ? fmt::format("{:.1f} ms", milliseconds) : fmt::format("{:.2f} s", milliseconds / 1e3);
}

std::string describe_age(std::int64_t time) {
    const std::int64_t seconds = (cache::now() / nanoseconds_per_second) - (time / nanoseconds_per_second);
    if (seconds < 120) return fmt::format("{} s ago", std::max<std::int64_t>(seconds, 0));
    if (seconds < 2 * 3600) return fmt::format("{} min ago", seconds / 60);
    if (seconds < 48 * 3600) return fmt::format("{} h ago", seconds / 3600);
    return fmt::format("{} days ago", seconds / (24 * 3600));
}

std::string describe_date(std::int64_t time) {
    const std::time_t seconds = time / nanoseconds_per_second;
    std::tm parts{};
    gmtime_r(&seconds, &parts);
    std::array<char, 32> text{};
    return {text.data(), std::strftime(text.data(), text.size(), "%FT%TZ", &parts)};
}

} // namespace lambent::tools
