#include "support/src/settings.hpp"

#include "support/src/text.hpp"

#include <lambent/error.hpp>

#include <boost/algorithm/string.hpp>
#include <fmt/format.h>

#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

namespace lambent::support {
std::string setting(const char* name) {
    const char* value = std::getenv(name);
    return boost::trim_copy(std::string(value == nullptr ? "" : value), std::locale::classic());
}

std::string word_setting(const char* name) { return boost::to_lower_copy(setting(name), std::locale::classic()); }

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

std::optional<std::int64_t> parse_size(std::string_view given) {
    const std::string text =
        boost::to_lower_copy(boost::trim_copy(std::string(given), std::locale::classic()), std::locale::classic());
    double bytes = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), bytes, std::chars_format::fixed);
    if (error != std::errc{}) return std::nullopt;

    const std::string unit = boost::trim_copy(text.substr(end - text.data()), std::locale::classic());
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
