#pragma once

#include "backends/src/compiler.hpp"
#include "cache/src/entry.hpp"
#include "tools/src/commands.hpp"

namespace lambent::tools {

/// The one that the entry's figures name, if it is still legal for its IR, and otherwise the first guess.
jit::Schedule schedule_of(const cache::Entry& entry, const backends::Compiler& compiler, const jit::Kernel& kernel);

/// An entry's code in a form other than its details. It needs no device, since it compiles the stored IR again.
std::string listing_of(const cache::Entry& entry, Form form);

} // namespace lambent::tools
