#pragma once

#include "tools/src/installation.hpp"

namespace lambent::tools {

/// The file that `play` works on: the one given, or else the current folder's copy of the example of that name, which
/// is made if it is not there. Throws Failure if it is neither.
std::filesystem::path source_to_play(const Installation& installation, const std::string& file_or_example);

} // namespace lambent::tools
