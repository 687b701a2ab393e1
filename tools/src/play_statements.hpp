#pragma once

#include "tools/src/installation.hpp"

#include <optional>
#include <string>

namespace lambent::tools {

/// A program that runs a file of plain statements from top to bottom, and has that file's lines in its messages.
/// Nothing if the file is a program as it stands.
std::optional<std::string> program_of_statements(const std::filesystem::path& file, const Installation& installation);

} // namespace lambent::tools
