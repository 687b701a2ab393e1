#pragma once

#include "cache/src/entry.hpp"
#include "tools/src/commands.hpp"

namespace lambent::tools {

/// An entry's code in a form other than its details. It needs no device, since it compiles the stored IR again.
std::string listing_of(const cache::Entry& entry, Form form);

} // namespace lambent::tools
