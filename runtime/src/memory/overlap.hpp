#pragma once

#include <lambent/detail/strided.hpp>

namespace lambent::detail {

/// Whether two views of one allocation have a byte in common. Unlike their ranges of addresses, it tells two columns
/// apart. Views so tangled that a short search cannot settle it count as sharing.
bool share_bytes(const Layout& a, const Layout& b);

} // namespace lambent::detail
