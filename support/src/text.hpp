#pragma once

#include <string>
#include <string_view>

namespace lambent::support {

/// A user's text with control characters escaped, so that it is safe to show on a terminal.
std::string printable(std::string_view text);

} // namespace lambent::support
