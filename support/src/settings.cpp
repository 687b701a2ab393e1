#include "support/src/settings.hpp"

#include "support/src/text.hpp"

#include <lambent/error.hpp>

#include <fmt/format.h>

#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

namespace lambent::support {
namespace {

std::string_view trim(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    return text.substr(0, text.find_last_not_of(blanks) + 1);
}

/// The same in every locale, unlike std::tolower.
std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    return lower;
}

} // namespace

std::string setting(const char* name) {
    const char* value = std::getenv(name);
    return std::string(trim(value == nullptr ? "" : value));
}

std::string word_setting(const char* name) { return lower_case(setting(name)); }

std::string path_setting(const char* name) {
    std::string path = setting(name);
    const std::string home = setting("HOME");
    if ((path == "~" || path.starts_with("~/")) && !home.empty()) path.replace(0, 1, home);
    std::error_code error;
    const std::filesystem::path absolute = std::filesystem::absolute(path, error);
    return error ? path : absolute.string();
}

bool is_switched_on(const char* name) {
    const std::string word = word_setting(name);
    return word == "1" || word == "on" || word == "true" || word == "yes";
}

bool is_switched_off(const char* name) {
    const std::string word = word_setting(name);
    return word == "0" || word == "off" || word == "false" || word == "no";
}

bool flag_setting(const char* name) {
    if (is_switched_on(name)) return true;
    if (is_switched_off(name) || setting(name).empty()) return false;
    reject_setting(name, "1, on, true or yes, or else 0, off, false or no");
}

void reject_setting(const char* name, std::string_view forms) {
    throw Error(fmt::format("{} needs {}, but is \"{}\"", name, forms, printable(setting(name))));
}

std::optional<std::int64_t> parse_size(std::string_view text) {
    text = trim(text);
    double bytes = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), bytes, std::chars_format::fixed);
    if (error != std::errc{}) return std::nullopt;

    const std::string unit = lower_case(trim(text.substr(end - text.data())));
    if (!unit.empty() && unit != "b") {
        const std::size_t power = std::string_view("kmgt").find(unit.front());
        const std::string_view suffix = std::string_view(unit).substr(1);
        if (power == std::string_view::npos || !(suffix.empty() || suffix == "b" || suffix == "ib"))
            return std::nullopt;
        for (std::size_t step = 0; step <= power; ++step) bytes *= suffix == "b" ? 1000 : 1024;
    }
    return bytes >= 0 && bytes < 0x1p62 ? std::optional(static_cast<std::int64_t>(bytes)) : std::nullopt;
}

std::string describe_size(std::int64_t bytes) {
    if (bytes < 1024) return fmt::format("{} B", bytes);
    constexpr std::string_view prefixes = "KMGTPE";
    double size = static_cast<double>(bytes) / 1024;
    std::size_t power = 0;
    while (size >= 1024) {
        size /= 1024;
        ++power;
    }
    return fmt::format("{:.1f} {}iB", size, prefixes[power]);
}

void tell(std::string_view message) { std::fputs(fmt::format("lambent: {}\n", message).c_str(), stderr); }

} // namespace lambent::support
