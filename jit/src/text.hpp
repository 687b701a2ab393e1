#pragma once

#include "jit/src/ir.hpp"

namespace lambent::jit {

/// The kernel as text. The text is complete and canonical: it is what the cache hashes and stores.
std::string print(const Kernel& kernel);

/// The kernel that `print` gave this text for. Throws Error, with the line, on anything else.
Kernel parse(std::string_view text);

} // namespace lambent::jit
