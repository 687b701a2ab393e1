#pragma once

// The repl's `help`, which is read from the installed headers.

#include <filesystem>
#include <string>
#include <vector>

namespace lambent::tools {

/// The repl's commands, and the library's names by header.
void print_overview(const std::filesystem::path& headers, const std::vector<std::string>& own_names);

/// The comments and declarations of a name, such as `sum`, `Array`, `Array::slice` or `$if`. Gives whether there are
/// any.
bool print_help(const std::filesystem::path& headers, const std::string& name);

} // namespace lambent::tools
