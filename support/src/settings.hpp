#pragma once

// The LAMBENT_* environment variables. Blanks around a value never matter, and an empty value means "not set".

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace lambent::support {

/// A setting as it was typed.
std::string setting(const char* name);

/// A setting in lower case.
std::string word_setting(const char* name);

/// A path, with a leading `~` as the home folder. It is absolute, because the program may change its directory later.
std::string path_setting(const char* name);

/// Whether it is 1, on, true or yes; and whether it is 0, off, false or no.
bool is_switched_on(const char* name);
bool is_switched_off(const char* name);

/// An on-or-off setting, which is off unless set.
bool flag_setting(const char* name);

/// Throws an Error that names the setting, the forms that it takes, and what it holds.
[[noreturn]] void reject_setting(const char* name, std::string_view forms);

/// The bytes in a size such as "2G", "2 GiB", "1.5g", "500mb" or "4096". kB, MB, GB and TB are powers of 1000, and the
/// other units powers of 1024.
std::optional<std::int64_t> parse_size(std::string_view text);

inline constexpr std::string_view size_forms = "a size such as 2G, 2 GiB, 500mb or 0";

/// "812 B", "3.4 KiB"
std::string describe_size(std::int64_t bytes);

/// Prints a line on the standard error stream, after "lambent: ".
void tell(std::string_view message);

} // namespace lambent::support
